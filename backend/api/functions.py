"""The top-level functions of the Python API."""

__lazy_modules__ = [
    "clipjury.backend.label_formats.table",
    "clipjury.backend.labels.analysis",
    "clipjury.backend.labels.analyze",
    "clipjury.backend.scoring.compare",
    "pandas",
]

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Unpack

import pandas as pd

from ..errors import translate_os_errors
from ..label_formats.table import TableOptions
from ..labels.analysis import Analysis
from ..labels.analyze import analyze_labels as analyze_label_file
from ..raw_formats import RawOptions
from ..scoring.compare import ComparisonResult
from ..scoring.notices import take_notices
from ..scoring.results import VideoScore
from ..training.upgrade import prepare_workspace
from ..workspace.jobs import Progress, Status
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from ..workspace.workspace import open_workspace as open_storage
from .client import WorkspaceClient
from .frames import StrPath, VideoInput
from .scoring_client import PathsInput
from .tables import LabelOptions, TableInput, open_as_table_file


@translate_os_errors()
def open_workspace(
    directory: StrPath | None = None,
    *,
    profile: str | None = None,
    prior: str | None = None,
    cluster: str | None = None,
    on_progress: Callable[[Status], object] | None = None,
) -> WorkspaceClient:
    """Open or create a workspace. Each default is the command line's, including its environment variable.

    `on_progress` receives a printable status whenever an operation advances. A workspace of an earlier release is
    upgraded first, with a warning if its scores move.
    """
    progress = Progress(on_progress)
    workspace = open_prepared_workspace(directory, progress, profile=profile, prior=prior, cluster=cluster)
    return WorkspaceClient(workspace, Role.OWNER, progress)


def open_prepared_workspace(
    directory: StrPath | None,
    progress: Progress,
    *,
    profile: str | None = None,
    prior: str | None = None,
    cluster: str | None = None,
    include_library: bool = False,
) -> Workspace:
    """Open a workspace with the environment's defaults, finish any pending upgrade, and warn of its notices."""
    directory = directory or os.environ.get("CLIPJURY_WORKSPACE")
    workspace = open_storage(
        Path(directory) if directory else None,
        profile or os.environ.get("CLIPJURY_PROFILE") or "compact",
        prior or os.environ.get("CLIPJURY_PRIOR") or None,
        cluster or os.environ.get("CLIPJURY_CLUSTER") or None,
    )
    prepare_workspace(workspace, progress, include_library=include_library)
    for notice in take_notices(workspace):
        warnings.warn(notice, skip_file_prefixes=(str(Path(__file__).parents[2]),), stacklevel=2)
    return workspace


def score(
    video: VideoInput,
    fps: float | None = None,
    *,
    size: str | tuple[int, int] | None = None,
    pixel_format: str | None = None,
    question: str | None = None,
    scorer: str | None = None,
    reference: StrPath | None = None,
    vmaf_model: str | None = None,
    workspace: StrPath | None = None,
    profile: str | None = None,
) -> VideoScore:
    """Score a file, or an array or tensor of RGB frames with shape (frames, height, width, 3).

    `fps`, `size` and `pixel_format` describe a raw .yuv file, and `fps` makes a directory of frames one clip.
    Frames are uint8, or floats from 0 to 1, and play at `fps` (30 by default). `workspace` supplies the scorer and
    the feature cache; the video is not added to its library. With `reference`, the result also has VMAF, PSNR and SSIM.
    """
    with open_workspace(workspace, profile=profile) as client:
        return client.score(
            video,
            fps=fps,
            size=size,
            pixel_format=pixel_format,
            question=question,
            scorer=scorer,
            reference=reference,
            vmaf_model=vmaf_model,
        )


def score_table(
    paths: PathsInput,
    *,
    question: str | None = None,
    scorer: str | None = None,
    reference: StrPath | None = None,
    vmaf_model: str | None = None,
    workspace: StrPath | None = None,
    profile: str | None = None,
    **raw_options: Unpack[RawOptions],
) -> pd.DataFrame:
    """Return one row for every file in `paths`, with the columns of `clipjury score --csv`."""
    with open_workspace(workspace, profile=profile) as client:
        return client.score_table(
            paths, question=question, scorer=scorer, reference=reference, vmaf_model=vmaf_model, **raw_options
        )


def compare(
    a: VideoInput,
    b: VideoInput,
    fps: float | None = None,
    *,
    size: str | tuple[int, int] | None = None,
    pixel_format: str | None = None,
    question: str | None = None,
    scorer: str | None = None,
    reference: StrPath | None = None,
    vmaf_model: str | None = None,
    workspace: StrPath | None = None,
    profile: str | None = None,
) -> ComparisonResult:
    """Return how `a` looks beside `b`. Each is a file or frames, as in `score`."""
    with open_workspace(workspace, profile=profile) as client:
        return client.compare(
            a,
            b,
            fps=fps,
            size=size,
            pixel_format=pixel_format,
            question=question,
            scorer=scorer,
            reference=reference,
            vmaf_model=vmaf_model,
        )


@translate_os_errors()
def analyze_labels(table: TableInput, **options: Unpack[LabelOptions]) -> Analysis:
    """Return the statistics of a file or a DataFrame of ratings or votes. This needs no video and no model."""
    with open_as_table_file(table) as path:
        return analyze_label_file(Role.OWNER, path, TableOptions(**options))
