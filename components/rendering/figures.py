"""The figures of a leaderboard and of the report, and saving them as SVG files."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path

import numpy as np

from ...backend.files import require_writable, write_atomically
from ...backend.reporting.leaderboard import Leaderboard
from ...backend.reporting.ranking_table import RankingTable
from ...backend.reporting.targets import TagTrend
from ...backend.stats.bd_rate import RateQualityCurve
from .svg_plot import Axis, Plot, Series, create_linear_axis, create_log_axis, shorten_label

ROW_HEIGHT = 26
BINS_PER_TICK = 4
MAX_FILE_NAME_LENGTH = 60  # in characters, each of which may take four bytes


def _get_score_title(unit: str) -> str:
    return f"Score ({unit})" if unit else "Score"


def _join_title(*parts: str | None) -> str:
    return ", ".join(filter(None, parts))


def plot_standings(table: RankingTable) -> Plot:
    rows, series = table.standings, []
    for index, row in enumerate(rows):
        if row.low is not None and row.high is not None:
            series.append(Series("", [row.low, row.high], [-index] * 2, has_markers=False))
        series.append(Series("", [row.score], [-index], has_line=False))
    x_axis = create_linear_axis(
        f"{_get_score_title(table.unit)}, with 95% interval", [x for line in series for x in line.x]
    )
    y_axis = Axis("", 0.4 - len(rows), 0.6, {-index: shorten_label(row.system) for index, row in enumerate(rows)})
    return Plot(_join_title(table.title, table.group), x_axis, y_axis, series, height=ROW_HEIGHT * len(rows) + 10)


def _plot_curves(table: RankingTable, curves: list[RateQualityCurve], subject: str) -> Plot:
    systems = [standing.system for standing in table.standings]
    series = [Series(row.system, row.kilobits, row.scores, systems.index(row.system), row.settings) for row in curves]
    scores = [score for curve in curves for score in curve.scores]
    x_axis = create_log_axis("Video bitrate (kb/s, logarithmic)", [rate for curve in curves for rate in curve.kilobits])
    # The extra span leaves room for the labels of the outermost points.
    y_axis = create_linear_axis(_get_score_title(table.unit), scores, min_span=1.15 * (max(scores) - min(scores)))
    return Plot(_join_title(table.title, table.group, subject), x_axis, y_axis, series)


def plot_mean_curves(table: RankingTable) -> Plot | None:
    return _plot_curves(table, table.curves, "mean of the sources") if table.curves else None


def plot_source_curves(table: RankingTable, max_count: int | None = None) -> list[Plot]:
    curves_by_source = ((source, curves) for source, curves in table.source_curves.items() if curves)
    return [_plot_curves(table, curves, source) for source, curves in islice(curves_by_source, max_count)]


def plot_trend(trend: TagTrend) -> Plot:
    series = [Series(curve.system, curve.values, curve.scores, index) for index, curve in enumerate(trend.curves)]
    x_axis = create_linear_axis(trend.tag, [x for line in series for x in line.x])
    y_axis = create_linear_axis(_get_score_title(trend.unit), [y for line in series for y in line.y])
    return Plot(_join_title(trend.title, trend.group, f"mean score by {trend.tag}"), x_axis, y_axis, series)


def plot_histogram(scores: Sequence[float], unit: str) -> Plot:
    x_axis = create_linear_axis(_get_score_title(unit), scores)
    counts, edges = np.histogram(scores, BINS_PER_TICK * (len(x_axis.ticks) - 1), (x_axis.low, x_axis.high))
    bars = [
        (left, right, float(count))
        for (left, right), count in zip(pairwise(edges.tolist()), counts.tolist(), strict=True)
    ]
    y_axis = create_linear_axis("Videos", [0, max(int(counts.max()), 4)])  # at least 4, so that the ticks are integers
    return Plot("Distribution of the scores", x_axis, y_axis, [], bars, height=160)


def _iterate_plots(leaderboard: Leaderboard) -> Iterator[Plot]:
    for table in leaderboard.boards:
        yield from filter(None, [plot_standings(table), plot_mean_curves(table), *plot_source_curves(table)])
    yield from map(plot_trend, leaderboard.trends)


def make_file_stem(title: str) -> str:
    """Return `title` as a file name that is valid on every platform."""
    return re.sub(r"\W+", "-", title.lower()).strip("-")[:MAX_FILE_NAME_LENGTH]


def save_figures(leaderboards: Sequence[Leaderboard], directory: Path, force: bool = False) -> list[Path]:
    """Write each figure to `directory`. Without `force`, only figures that ClipJury wrote are replaced."""
    plots: dict[Path, Plot] = {}
    for leaderboard in leaderboards:
        for plot in _iterate_plots(leaderboard):
            stem = make_file_stem(f"{leaderboard.question} {plot.title}")
            path = directory / f"{stem}.svg"
            plots[directory / f"{stem}.{len(plots)}.svg" if path in plots else path] = plot
    for path in plots:
        require_writable(path, force, _is_unedited_figure)
    for path, plot in plots.items():
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(plot.render_svg(is_standalone=True), encoding="utf-8")
    return list(plots)


def _is_unedited_figure(path: Path) -> bool:
    """Graphics editors rewrite the opening tag."""
    with path.open("rb") as file:
        first_line = file.readline(400)
    return first_line.startswith(b"<svg xmlns=") and b'class="clipjury-plot"' in first_line
