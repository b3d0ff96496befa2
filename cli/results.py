"""The leaderboard and report commands."""

from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..backend.workspace.roles import Role
from .options import Force
from .output import format_number, format_table, print_error
from .runner import GlobalOptions, run_job

if TYPE_CHECKING:
    from ..backend.reporting.display_tables import DisplayTable
    from ..backend.reporting.leaderboard import Leaderboard
    from ..backend.reporting.ranking_table import RankingTable


class TableFormat(StrEnum):
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


Baseline = Annotated[
    str | None,
    typer.Option("--baseline", "--anchor", metavar="SYSTEM", help="Give differences and BD-rates against this system."),
]
Target = Annotated[float | None, typer.Option(help="Find the setting and bitrate that reach this score or VMAF.")]
Metric = Annotated[str | None, typer.Option(help="Only this ranking: model, ratings, votes, or a name such as vmaf.")]
Where = Annotated[list[str] | None, typer.Option(metavar="TAG=VALUE", help="Only videos with this tag. Repeatable.")]
GroupBy = Annotated[str | None, typer.Option(metavar="TAG", help="Rank separately for each value of this tag.")]
RankBy = Annotated[str | None, typer.Option(metavar="TAG", help="Rank the values of this tag as systems.")]
PlotBy = Annotated[str | None, typer.Option(metavar="TAG", help="Plot the scores against this numeric tag.")]


def run_leaderboard(
    options: GlobalOptions,
    question: Annotated[str | None, typer.Option(help="The question to rank by.")] = None,
    scorer: Annotated[str | None, typer.Option(metavar="VERSION", help="Rank with this scorer version.")] = None,
    baseline: Baseline = None,
    target: Target = None,
    metric: Metric = None,
    where: Where = None,
    group_by: GroupBy = None,
    rank_by: RankBy = None,
    plot_by: PlotBy = None,
    table_format: Annotated[
        TableFormat | None, typer.Option("--format", help="Print one table of all questions, for a paper.")
    ] = None,
    figures: Annotated[Path | None, typer.Option(metavar="DIR", help="Save the figures here as SVG files.")] = None,
    force: Force = False,
) -> None:
    """Rank the library's systems, by the model, by people and by other metrics."""
    if table_format and (options.as_json or target is not None):
        raise typer.BadParameter("--format can't be combined with --json or --target.")
    from ..backend.library.name_patterns import parse_tag_assignments
    from ..backend.reporting.leaderboard import build_all_leaderboards, build_leaderboard
    from ..backend.reporting.options import LeaderboardOptions
    from ..backend.reporting.table_formats import format_leaderboards
    from ..components.rendering.figures import save_figures

    workspace, required_tags = options.open_workspace(), parse_tag_assignments(where or [])
    selection = LeaderboardOptions(baseline, target, metric, required_tags, group_by, rank_by, plot_by, scorer)
    if table_format and not question:
        leaderboards = run_job(lambda progress: build_all_leaderboards(workspace, Role.OWNER, selection, progress))
    else:
        leaderboards = [
            run_job(lambda progress: build_leaderboard(workspace, Role.OWNER, question, selection, progress))
        ]
    if figures:
        print_error(f"Saved {len(save_figures(leaderboards, figures, force))} figures in {figures}.")
    if table_format:
        options.print_result(None, format_leaderboards(leaderboards, table_format).splitlines())
        for note in leaderboards[0].notes:
            print_error(note)
    else:
        options.print_result(leaderboards[0], _format_leaderboard(leaderboards[0]))


def _format_leaderboard(leaderboard: "Leaderboard") -> Iterator[str]:
    from ..backend.reporting import display_tables

    other_questions = f" (--question picks another: {'; '.join(leaderboard.questions)})"
    yield f"For {leaderboard.question}{other_questions if len(leaderboard.questions) > 1 else ''}"
    if leaderboard.version:
        yield f"The model is {leaderboard.scorer}, version {leaderboard.version}."
    yield from leaderboard.notes
    for board in leaderboard.boards:
        yield from ("", *format_ranking_table(board))
    tables = [table for targets in leaderboard.targets for table in display_tables.tabulate_targets(targets)]
    tables += map(display_tables.tabulate_trend, leaderboard.trends)
    tables += [display_tables.tabulate_agreement(leaderboard.agreement)] if leaderboard.agreement else []
    for table in tables:
        yield from _format_display_table(table)
    yield from ("", f"Next: {_suggest_next_step(leaderboard)}")


def format_ranking_table(board: "RankingTable") -> list[str]:
    from ..backend.reporting import display_tables

    standings = display_tables.tabulate_standings(board)
    header = [*standings.header, *(f"beats {standing.system}" for standing in board.standings)]
    rows = (
        [*row, *(format_number(rate, ".0%") for rate in rates)]
        for row, rates in zip(standings.rows, board.win_rates, strict=True)
    )
    title = f"{board.title}, {board.group}" if board.group else board.title
    lines = [
        f"{title}: {board.headline}",
        *board.notes,
        *format_table(header, *rows),
        *filter(None, [standings.caption]),
    ]
    return lines + [line for table in display_tables.tabulate_details(board) for line in _format_display_table(table)]


def _format_display_table(table: "DisplayTable") -> list[str]:
    return ["", table.title, *format_table(table.header, *table.rows), *filter(None, [table.caption])]


def _suggest_next_step(leaderboard: "Leaderboard") -> str:
    if not (leaderboard.boards or leaderboard.targets or leaderboard.trends):
        return "clipjury add DIR --pattern '{system}_{source}'"
    if any(board.curves for board in leaderboard.boards) and not leaderboard.targets:
        return (
            "clipjury leaderboard --target SCORE gives each system's setting; clipjury report FILE.html has the curves"
        )
    if len(leaderboard.boards) == 1 and not leaderboard.boards[0].compares_encodes:
        return "run clipjury, rate 20 clips or more on the Rate tab, then run clipjury calibrate"
    return "clipjury report FILE.html, or clipjury leaderboard --format latex --figures DIR"


def run_report(
    options: GlobalOptions,
    file: Annotated[Path, typer.Argument(help="An .html file.")],
    title: Annotated[str | None, typer.Option(help="The report's title.")] = None,
    note: Annotated[str | None, typer.Option(help="Your own text, shown below the title.")] = None,
    baseline: Baseline = None,
    target: Target = None,
    where: Where = None,
    group_by: GroupBy = None,
    rank_by: RankBy = None,
    plot_by: PlotBy = None,
    force: Force = False,
) -> None:
    """Write the results, with pictures, as one self-contained page."""
    from ..backend.library.name_patterns import parse_tag_assignments
    from ..backend.reporting.options import LeaderboardOptions
    from ..components.rendering.report import write_report

    workspace, required_tags = options.open_workspace(), parse_tag_assignments(where or [])
    selection = LeaderboardOptions(baseline, target, None, required_tags, group_by, rank_by, plot_by)
    run_job(
        lambda progress: write_report(
            workspace, Role.OWNER, file, progress, title=title, note=note, options=selection, force=force
        )
    )
    options.print_result({"file": str(file)}, [f"Wrote {file}. Open it in a browser, or send it as it is."])
