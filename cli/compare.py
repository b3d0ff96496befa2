"""The `compare` and `view` commands."""

import webbrowser
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from ..backend.raw_formats import attach_raw_options, is_collection
from .options import Reference, ScorerQuestion, ScorerVersion, VmafModelName
from .output import print_error, print_lines
from .raw_inputs import Fps, PixelFormat, Size, print_frame_directory_hint
from .results import format_ranking_table
from .runner import EXIT_GATE_FAILED, GlobalOptions
from .score import format_score, print_faults, print_scorer

Side = Annotated[Path, typer.Argument(help="A file, or a directory.", readable=False)]
VideoFile = Annotated[Path, typer.Argument(help="A video file.", dir_okay=False, readable=False)]


class Verdict(StrEnum):
    inferior = "inferior"
    worse = "worse"
    similar = "similar"
    better = "better"
    superior = "superior"


# A condition also matches the stronger verdict in its direction.
STRONGER_VERDICTS = {Verdict.worse: Verdict.inferior, Verdict.better: Verdict.superior}


def run_compare(
    options: GlobalOptions,
    a: Side,
    b: Side,
    fail_if: Annotated[
        list[Verdict] | None,
        typer.Option(help="Exit with status 3 if A gets this verdict; worse includes inferior. Repeatable."),
    ] = None,
    pattern: Annotated[
        str | None, typer.Option(help="For directories: read each file's source from its path, as in '{source}_*'.")
    ] = None,
    reference: Reference = None,
    vmaf_model: VmafModelName = None,
    fps: Fps = None,
    size: Size = None,
    pixel_format: PixelFormat = None,
    question: ScorerQuestion = None,
    scorer: ScorerVersion = None,
) -> None:
    """Compare two videos, or two directories whose files are paired by name."""
    arguments = {"question": question, "scorer": scorer, "reference": reference, "vmaf_model": vmaf_model}
    arguments |= {"fps": fps, "size": size, "pixel_format": pixel_format}
    print_frame_directory_hint([a, b], fps)
    if all(is_collection(attach_raw_options(side, {"fps": fps})) for side in (a, b)):
        verdict = _compare_directories(options, a, b, pattern, arguments)
    elif pattern:
        raise typer.BadParameter("--pattern needs two directories.")
    else:
        verdict = _compare_files(options, a, b, arguments)
    for condition in fail_if or ():
        if verdict in (condition, STRONGER_VERDICTS.get(condition)):
            print_error(f"The verdict on A is {verdict}, which fails --fail-if {condition}.")
            raise typer.Exit(EXIT_GATE_FAILED)


def _compare_files(options: GlobalOptions, a: Path, b: Path, arguments: dict[str, Any]) -> str:
    result, warnings = options.run(
        lambda client: (
            comparison := client.compare(a, b, **arguments),
            client.list_score_warnings(2, comparison.a.unfamiliar + comparison.b.unfamiliar),
        )
    )
    options.print_result(result, [result.summary, f"A  {format_score(result.a)}", f"B  {format_score(result.b)}"])
    if not options.as_json:
        print_scorer(result.a)
        print_faults(result.a)
        print_faults(result.b)
    for warning in warnings:
        print_error(warning)
    return result.verdict


def _compare_directories(
    options: GlobalOptions, a: Path, b: Path, pattern: str | None, arguments: dict[str, Any]
) -> str:
    result = options.run(lambda client: client.compare_directories(a, b, pattern=pattern, **arguments))
    lines = [f"A {pair.a.score:.2f}  B {pair.b.score:.2f}  A is {pair.verdict:8}  {pair.name}" for pair in result.pairs]
    if result.unpaired:
        print_error(f"{len(result.unpaired)} files are in only one of the directories, such as {result.unpaired[0]}.")
    lines += ["", result.verdict_summary, *format_ranking_table(result.leaderboard)]
    lines += [line for table in result.metric_leaderboards for line in ("", *format_ranking_table(table))]
    lines += ["", "Next: clipjury add on both directories, then clipjury report FILE.html"]
    options.print_result(result, lines, result.failures)
    return result.verdict


def run_view(
    options: GlobalOptions,
    a: VideoFile,
    b: VideoFile,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: the first free port from 7860.")] = None,
    browser: Annotated[bool, typer.Option(help="Whether to open the default browser.")] = True,
) -> None:
    """Open two videos in the player. They are added to the library, and stay where they are."""
    from ..components.application import launch_app

    query = options.run(lambda client: client.create_player_query(a, b))
    app, _ = launch_app(options.open_workspace(), "127.0.0.1", port)
    print_lines(f"ClipJury is at {app.local_url}{query}", "Ctrl+C stops it.")
    if browser:
        webbrowser.open(f"{app.local_url}{query}")
    app.block_thread()
