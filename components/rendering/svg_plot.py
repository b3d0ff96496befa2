"""Self-contained SVG plots, with round ticks and axis titles. They need no script and no stylesheet."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count, takewhile

from markupsafe import Markup

from .environment import render_template

SERIES_COLORS = ("#6366f1", "#ea7c0c", "#0d9488", "#db2777", "#0284c7", "#65a30d", "#9333ea", "#78716c")
MAX_TICK_INTERVALS = 6
WIDTH, PLOT_TOP, PLOT_HEIGHT, PLOT_RIGHT = 480, 34, 220, 456
AXIS_HEIGHT, LEGEND_LINE_HEIGHT, CHARACTER_WIDTH, MAX_LABEL_LENGTH = 44, 18, 7, 24


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: dict[float, str]
    is_logarithmic: bool = False

    def project(self, value: float, start: float, stop: float) -> float:
        """Return the pixel coordinate of `value` on an axis that is drawn from `start` to `stop`."""
        value, low, high = map(math.log if self.is_logarithmic else float, (value, self.low, self.high))
        return round(start + (stop - start) * (value - low) / (high - low), 1)


@dataclass(frozen=True)
class Series:
    """Points that are joined by a line. One with a name is listed in the legend."""

    name: str
    x: Sequence[float]
    y: Sequence[float]
    color_index: int = 0
    labels: Sequence[str] = ()
    has_line: bool = True
    has_markers: bool = True


@dataclass(frozen=True)
class Plot:
    title: str
    x_axis: Axis
    y_axis: Axis
    series: list[Series]
    bars: list[tuple[float, float, float]] = field(default_factory=list)  # left, right and height
    height: int = PLOT_HEIGHT  # of the area between the axes

    def render_svg(self, is_standalone: bool = False) -> Markup:
        """Return an `<svg>` element, or with `is_standalone` the contents of a file, on a white background."""
        left = 30 + CHARACTER_WIDTH * max(map(len, self.y_axis.ticks.values()))
        bottom = PLOT_TOP + self.height
        legend = _lay_out_legend([series for series in self.series if series.name], left, bottom + AXIS_HEIGHT + 12)
        svg = render_template(
            "plot",
            plot=self,
            is_standalone=is_standalone,
            width=WIDTH,
            height=legend[-1][2] + 10 if legend else bottom + AXIS_HEIGHT,
            area={"left": left, "right": PLOT_RIGHT, "top": PLOT_TOP, "bottom": bottom},
            project_x=lambda value: self.x_axis.project(value, left, PLOT_RIGHT),
            project_y=lambda value: self.y_axis.project(value, bottom, PLOT_TOP),
            legend=legend,
            get_color=lambda series: SERIES_COLORS[series.color_index % len(SERIES_COLORS)],
            shorten=shorten_label,
        )
        return Markup(svg)


def shorten_label(text: str, max_length: int = MAX_LABEL_LENGTH) -> str:
    """Replace the middle of a long `text` with an ellipsis, and control characters, which XML forbids, with spaces."""
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= max_length else f"{text[: max_length // 2]}…{text[1 - max_length // 2 :]}"


def _lay_out_legend(all_series: list[Series], left: int, top: int) -> list[tuple[Series, int, int]]:
    entries, x, y = [], left, top
    for series in all_series:
        width = 28 + CHARACTER_WIDTH * len(shorten_label(series.name))
        if x + width > WIDTH:
            x, y = left, y + LEGEND_LINE_HEIGHT
        entries.append((series, x, y))
        x += width
    return entries


def create_linear_axis(title: str, values: Sequence[float], min_span: float = 0) -> Axis:
    """Return an axis that covers `values` and ends on ticks, which are 1, 2 or 5 times a power of ten apart."""
    low, high = min(values), max(values)
    padding = max(min_span - (high - low), 0) / 2 or (0 if high > low else 0.5)
    low, high = low - padding, high + padding
    min_step = (high - low) / MAX_TICK_INTERVALS
    magnitude = 10 ** math.floor(math.log10(min_step))
    step = next(factor * magnitude for factor in (1, 2, 5, 10) if factor * magnitude >= min_step)
    decimals = max(-math.floor(math.log10(step)), 0)
    ticks = [index * step for index in range(math.floor(low / step), math.ceil(high / step) + 1)]
    return Axis(title, ticks[0], ticks[-1], {tick: f"{tick:z,.{decimals}f}".replace("-", "−") for tick in ticks})


def create_log_axis(title: str, values: Sequence[float]) -> Axis:
    """Return a logarithmic axis that covers the positive `values`, with the densest round ticks that fit."""
    low, high = min(values) / 1.15, max(values) * 1.15
    magnitudes = list(
        takewhile(lambda value: value <= high, (10.0**power for power in count(math.floor(math.log10(low)))))
    )
    for factors in ((1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8), (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1,)):
        ticks = [factor * size for size in magnitudes for factor in factors if low <= factor * size <= high]
        if len(ticks) <= MAX_TICK_INTERVALS + 1:
            break
    return Axis(title, low, high, {tick: f"{tick:,.10g}" for tick in ticks}, is_logarithmic=True)
