"""The `score` command."""

import csv
import math
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import Cluster, Reference, ScorerQuestion, ScorerVersion, VmafModelName
from .output import print_error, print_json, print_lines
from .raw_inputs import Fps, PixelFormat, Size, print_frame_directory_hint
from .runner import EXIT_FAILURE, EXIT_GATE_FAILED, GlobalOptions

if TYPE_CHECKING:
    from ..backend.api import FileFailure, VideoScore
    from ..backend.api.command_client import CommandClient
    from ..backend.api.scoring_client import ScoreOptions
    from ..backend.scoring.inventory import InventoryRow

STDIN_PATH = Path("-")
FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet evaluates a cell that starts with one of these


@dataclass
class ScoreCounts:
    failed: int = 0
    scored: int = 0
    unfamiliar: int = 0
    below_threshold: int = 0


def run_score(
    options: GlobalOptions,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Files or directories. With - or none, paths are read from stdin.", readable=False),
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a CSV row for every input file.")] = False,
    min_score: Annotated[float | None, typer.Option(help="Exit with status 3 if any video scores worse.")] = None,
    reference: Reference = None,
    vmaf_model: VmafModelName = None,
    fps: Fps = None,
    size: Size = None,
    pixel_format: PixelFormat = None,
    question: ScorerQuestion = None,
    scorer: ScorerVersion = None,
    cluster: Cluster = None,
) -> None:
    """Score videos, each with its 90% interval."""
    if as_csv and options.as_json:
        raise typer.BadParameter("it cannot be combined with --json", param_hint="--csv")
    if min_score is not None and not math.isfinite(min_score):
        raise typer.BadParameter(f"expected a finite number, got {min_score}", param_hint="--min-score")
    input_paths = _resolve_input_paths(paths or [])
    print_frame_directory_hint(input_paths, fps)

    def score_paths(client: "CommandClient") -> ScoreCounts:
        from ..backend.api import FileFailure

        gate = None if min_score is None else client.create_score_gate(min_score, question=question, scorer=scorer)
        arguments: ScoreOptions = {
            "question": question,
            "scorer": scorer,
            "reference": reference,
            "vmaf_model": vmaf_model,
            "size": size,
            "pixel_format": pixel_format,
        }
        results = (
            _print_csv(client.score_rows(input_paths, fps=fps, **arguments))
            if as_csv
            else _print_results(client.score_videos(input_paths, fps=fps, **arguments), options.as_json)
        )
        counts = ScoreCounts()
        for result in results:
            if isinstance(result, FileFailure) or result.score is None:
                counts.failed += 1
                continue
            counts.scored += 1
            counts.unfamiliar += bool(result.unfamiliar)
            if gate and not gate(result.score):
                counts.below_threshold += 1
                print_error(f"{result.file} scores {result.score:.3f}, which fails --min-score {min_score:g}.")
        for warning in client.list_score_warnings(counts.scored, counts.unfamiliar):
            print_error(warning)
        return counts

    counts = options.run(score_paths, cluster)
    if counts.failed or counts.below_threshold:
        raise typer.Exit(EXIT_FAILURE if counts.failed else EXIT_GATE_FAILED)


def format_score(score: "VideoScore") -> str:
    metrics = ""
    if score.reference:
        metrics = f"VMAF {score.vmaf:.2f}  PSNR {score.psnr:.2f}  SSIM {score.ssim:.4f}  offset {score.offset_frames}  "
    return f"{score.score:.2f}  ({score.low:.2f} to {score.high:.2f})  {metrics}{score.file}"


def print_scorer(score: "VideoScore") -> None:
    print_error(f"Question: {score.question}. Scorer: {score.version}.")


def print_faults(score: "VideoScore") -> None:
    from ..backend.scoring.inventory import format_faults

    if score.faults:
        print_error(f"Faults in {score.file}: {format_faults(score)}")


def _resolve_input_paths(paths: list[Path]) -> list[Path]:
    if paths:
        input_paths = [entry for path in paths for entry in (_read_stdin_paths() if path == STDIN_PATH else [path])]
        if not input_paths:
            print_error("The list on stdin is empty, so nothing was scored.")
        return input_paths
    if sys.stdin and not sys.stdin.isatty() and (stdin_paths := _read_stdin_paths()):
        return stdin_paths
    raise typer.BadParameter("name a file or a directory, or pipe in a list of paths", param_hint="PATHS")


def _read_stdin_paths() -> list[Path]:
    """Read one path per line, or NUL-separated paths as `find -print0` writes them."""
    data = sys.stdin.buffer.read()
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):  # Windows PowerShell redirects output as UTF-16
        text = data.decode("utf-16", errors="replace")
    else:
        text = os.fsdecode(data).removeprefix("\ufeff")
    entries = text.split("\0") if "\0" in text else (line.removesuffix("\r") for line in text.split("\n"))
    return [Path(entry) for entry in entries if entry.strip()]


def _print_results(
    results: "Iterator[VideoScore | FileFailure]", as_json: bool
) -> "Iterator[VideoScore | FileFailure]":
    """Print each result as it arrives, and pass it on."""
    from ..backend.api import FileFailure

    is_scorer_printed = False
    for result in results:
        if as_json:
            print_json(result)
        if isinstance(result, FileFailure):
            print_error(result.error)
        elif not as_json:
            if not is_scorer_printed:
                print_scorer(result)
                is_scorer_printed = True
            print_lines(format_score(result))
            print_faults(result)
        yield result


def _print_csv(rows: "Iterator[InventoryRow]") -> "Iterator[InventoryRow]":
    """Print each row as it arrives, and pass it on."""
    from ..backend.scoring.inventory import INVENTORY_COLUMNS

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(INVENTORY_COLUMNS)
    for row in rows:
        writer.writerow(_escape_cell(column, value) for column, value in vars(row).items())
        sys.stdout.flush()
        if row.error:
            print_error(row.error)
        yield row


def _escape_cell(column: str, value: object) -> object:
    """Keep text from being evaluated as a formula. A path is prefixed with ./, so that it still names its file."""
    if isinstance(value, str) and value.startswith(FORMULA_PREFIXES):
        return ("./" if column in ("file", "duplicate_of") else "'") + value
    return value
