"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


class ProfileName(StrEnum):
    compact = "compact"
    fast = "fast"
    paper = "paper"


class BaseName(StrEnum):
    starter = "starter"
    ranker = "ranker"
    verbalizer = "verbalizer"


class HeadName(StrEnum):
    default = "default"
    paper = "paper"


class ExportKind(StrEnum):
    labels = "labels"
    ratings = "ratings"
    votes = "votes"
    mos = "mos"
    scores = "scores"


class ComparatorName(StrEnum):
    light = "light"
    language = "language"


WorkspaceDirectory = Annotated[
    Path | None,
    Option(
        "--workspace", envvar="CLIPJURY_WORKSPACE", help="The directory that holds labels, cached features and heads."
    ),
]
Profile = Annotated[ProfileName, Option(envvar="CLIPJURY_PROFILE", help="The set of frozen models.")]
Prior = Annotated[
    str | None,
    Option(metavar="MODEL", envvar="CLIPJURY_PRIOR", help="The hub id or directory of another multimodal model."),
]
Cluster = Annotated[
    str | None,
    Option(metavar="ADDRESS", envvar="CLIPJURY_CLUSTER", help="A Dask scheduler whose workers extract the features."),
]
Reference = Annotated[
    Path | None,
    Option(metavar="FILE_OR_DIR", help="The source, or a directory of sources. Adds VMAF, PSNR and SSIM."),
]
VmafModelName = Annotated[
    str | None, Option("--vmaf-model", metavar="NAME", help="default, neg, 4k, 4k-neg, v1, v1-phone or v1-4k.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Verbose = Annotated[bool, Option("--verbose", help="Log details to standard error.")]
Force = Annotated[bool, Option("--force", help="Replace the output file even if its data would be lost.")]
Seed = Annotated[int, Option(min=0, max=2**31, help="The random seed for splits and training.")]
Base = Annotated[BaseName | None, Option(help="The score that the calibration corrects. Default: starter.")]
Head = Annotated[HeadName, Option(help="paper: the plain head, trained from scratch.")]
Question = Annotated[str | None, Option(help="The name of the question that the labels answer.")]

ScorerQuestion = Annotated[
    str | None, Option("--question", metavar="NAME", help="Use the latest calibration for this question.")
]
ScorerVersion = Annotated[str | None, Option("--scorer", metavar="VERSION", help="Use this version from `heads list`.")]
Paths = Annotated[list[Path], Argument(help="Files or directories.", readable=False)]
