"""The `filter` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import Force, ScorerQuestion, ScorerVersion
from .runner import GlobalOptions

if TYPE_CHECKING:
    from ..backend.reporting.threshold import ThresholdSplit

MAX_BAR_LENGTH = 50
BINS_PER_LINE = 2
LIST_HELP = "Write {} to a .csv table, or to a .txt file with one path per line."


def run_filter(
    options: GlobalOptions,
    threshold: Annotated[
        float | None, typer.Option(help="Keep the files that score at least this well. Default: the median.")
    ] = None,
    kept: Annotated[Path | None, typer.Option(help=LIST_HELP.format("the kept files"))] = None,
    dropped: Annotated[Path | None, typer.Option(help=LIST_HELP.format("the dropped files"))] = None,
    table: Annotated[Path | None, typer.Option(help=LIST_HELP.format("all files"))] = None,
    search: Annotated[str, typer.Option(help="Only the files that match these words or tags.")] = "",
    drop_stills: Annotated[bool, typer.Option("--drop-stills", help="Drop still images.")] = False,
    drop_thumbnails: Annotated[
        bool, typer.Option("--drop-thumbnails", help="Drop files under 256 pixels on their longer side.")
    ] = False,
    question: ScorerQuestion = None,
    scorer: ScorerVersion = None,
    force: Force = False,
) -> None:
    """Split the library into kept and dropped files at a score."""
    split = options.run(
        lambda client: client.filter_videos(
            threshold,
            search=search,
            drop_stills=drop_stills,
            drop_thumbnails=drop_thumbnails,
            question=question,
            scorer=scorer,
            kept_path=kept,
            dropped_path=dropped,
            table_path=table,
            force=force,
        )
    )
    lines = [*_format_histogram(split), split.summary, f"Question: {split.question}. Scorer: {split.version}."]
    for decision in ("kept", "dropped"):
        lines += [
            f"Just {decision}: {row['score']:.2f}  {row['file']}" for row in split.list_borderline_files(decision)
        ]
    next_step = "Write the lists with --kept FILE and --dropped FILE."
    lines += [f"Wrote {path}." for path in (kept, dropped, table) if path] or [next_step]
    options.print_result(split, lines if len(split.table) else ["No file matches. Add videos with `clipjury add DIR`."])


def _format_histogram(split: "ThresholdSplit") -> list[str]:
    """Draw dropped files as - and kept files as #."""
    bins = split.compute_histogram()
    groups = [bins[start : start + BINS_PER_LINE] for start in range(0, len(bins), BINS_PER_LINE)]
    counts = [(sum(item.dropped for item in group), sum(item.kept for item in group)) for group in groups]
    files_per_character = max(-(-max(map(sum, counts)) // MAX_BAR_LENGTH), 1)
    return [
        f"{group[0].low:6.4g} {dropped_count + kept_count:7,}  "
        f"{'-' * -(-dropped_count // files_per_character)}{'#' * -(-kept_count // files_per_character)}".rstrip()
        for group, (dropped_count, kept_count) in zip(groups, counts, strict=True)
    ]
