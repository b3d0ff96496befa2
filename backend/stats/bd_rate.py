"""Rate–quality curves, and the Bjøntegaard delta rate between them (VCEG-M33, with piecewise cubic interpolation)."""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.interpolate import PchipInterpolator

from .correlation import Array
from .paired_difference import PairedTest

# Several videos of one system and source are a bitrate ladder if their bitrates are far apart and quality mostly
# increases with bitrate. Otherwise they are repetitions, such as a generator's seeds.
MIN_LOG_BITRATE_SPAN, MIN_INCREASING_FRACTION = np.log(1.4), 0.75
MAX_SOURCES = 500  # beyond this count, an evenly spaced sample of the sources is used
# The quality range that two curves share, as a fraction of the shorter curve's range and of their combined range.
MIN_OVERLAP_OF_SHORTER, MIN_OVERLAP_OF_UNION = 1 / 3, 0.1
MAX_LOG_RATIO = 10  # keeps the interval of two almost flat curves finite


@dataclass(frozen=True)
class Ladder:
    """The encodes of one source by one system, by increasing bitrate."""

    log_bitrates: Array
    values: Array
    settings: list[str]

    def drop_dominated_points(self) -> "Ladder":
        """Return the points that score higher than every lower bitrate, so that the curve can be inverted."""
        indices = np.flatnonzero(np.append(True, self.values[1:] > np.maximum.accumulate(self.values)[:-1]))
        return Ladder(self.log_bitrates[indices], self.values[indices], [self.settings[index] for index in indices])


type Ladders = dict[str, dict[str, Ladder]]  # by source, then by system


@dataclass(frozen=True)
class RateQualityCurve:
    system: str
    kilobits: list[float]
    scores: list[float]
    settings: list[str] = field(default_factory=list)  # of each point; empty text where it is unknown


@dataclass(frozen=True)
class BdRate:
    """The relative change in bitrate at equal quality: −0.3 saves 30%."""

    mean: float | None = None  # geometric, over `by_source`
    low: float | None = None
    high: float | None = None
    by_source: dict[str, float] = field(default_factory=dict)  # only the sources whose curves overlap enough


def build_ladders(videos: pd.DataFrame) -> Ladders:
    """Group `videos`, which has the columns source, system, kilobits, value and optionally setting."""
    videos = videos[videos["kilobits"] > 0].assign(setting=videos.get("setting", ""))
    points = videos.groupby(["source", "system", "kilobits"], as_index=False).agg({"value": "mean", "setting": "first"})
    log_bitrates, values = np.log(points["kilobits"].to_numpy(float)), points["value"].to_numpy(float)
    keys, settings = points[["source", "system"]].to_numpy(), points["setting"].to_numpy()
    ladders: Ladders = defaultdict(dict)
    for rows in points.groupby(["source", "system"]).indices.values():
        source, system = keys[rows[0]]
        ladders[source][system] = Ladder(log_bitrates[rows], values[rows], settings[rows].tolist())
    return dict(ladders)


def find_bitrate_ladders(videos: pd.DataFrame) -> Ladders:
    """Return the ladders in `videos`, or none unless most systems have several bitrates of most sources."""
    sources = videos["source"].unique()
    candidates = build_ladders(videos[videos["source"].isin(sources[:: len(sources) // MAX_SOURCES + 1])])
    ladders = {
        source: {
            name: ladder for name, ladder in systems.items() if np.ptp(ladder.log_bitrates) >= MIN_LOG_BITRATE_SPAN
        }
        for source, systems in candidates.items()
    }
    is_increasing = [
        ladder.values[-1] > ladder.values[0] for systems in ladders.values() for ladder in systems.values()
    ]
    if 2 * len(is_increasing) <= sum(map(len, candidates.values())) or np.mean(is_increasing) < MIN_INCREASING_FRACTION:
        return {}
    return {source: systems for source, systems in ladders.items() if systems}


def _compute_interval_mean(x: Array, y: Array, start: float, stop: float) -> float:
    return float(PchipInterpolator(x, y).integrate(start, stop) / (stop - start))


def compute_equal_bitrate_scores(ladders: Ladders) -> "pd.Series[float]":
    """Return, by source and system, the mean value over the bitrates that all of the source's systems cover."""
    rows = []
    for source, systems in ladders.items():
        start = max(ladder.log_bitrates[0] for ladder in systems.values())
        stop = min(ladder.log_bitrates[-1] for ladder in systems.values())
        if start < stop and len(systems) > 1:
            for system, ladder in systems.items():
                rows.append((source, system, _compute_interval_mean(ladder.log_bitrates, ladder.values, start, stop)))
    return pd.DataFrame(rows, columns=["source", "system", "value"]).set_index(["source", "system"])["value"]


def compute_bd_rate(ladders: Ladders, system: str, anchor: str, test: PairedTest) -> BdRate:
    """Return the BD-rate of `system` against `anchor`.

    The interval makes the assumptions of `test`, converted from quality to log bitrate by the curves' mean slope.
    """
    log_ratios, slopes = {}, []
    for source, systems in ladders.items():
        if system in systems and anchor in systems:
            pair = [systems[name].drop_dominated_points() for name in (system, anchor)]
            if overlap := _find_overlap(*pair):
                system_mean, anchor_mean = (
                    _compute_interval_mean(ladder.values, ladder.log_bitrates, *overlap) for ladder in pair
                )
                log_ratios[source] = system_mean - anchor_mean
                slopes += [np.ptp(ladder.values) / np.ptp(ladder.log_bitrates) for ladder in pair]
    if not log_ratios:
        return BdRate()
    values, slope = np.array(list(log_ratios.values())), float(np.mean(slopes))
    result = BdRate(
        float(np.expm1(values.mean())), by_source=dict(zip(log_ratios, np.expm1(values).tolist(), strict=True))
    )
    interval = PairedTest(test.prior_std / slope, test.bias_std / slope).compute_interval(values)
    if None in interval or system == anchor:
        return result
    low, high = np.expm1(np.array(interval).clip(max=MAX_LOG_RATIO)).tolist()
    return replace(result, low=low, high=high)


def _find_overlap(a: Ladder, b: Ladder) -> tuple[float, float] | None:
    """Return the range of values that two increasing ladders share, if it is wide enough to integrate over."""
    start, stop = max(a.values[0], b.values[0]), min(a.values[-1], b.values[-1])
    spans = np.ptp(a.values), np.ptp(b.values)
    min_overlap = max(MIN_OVERLAP_OF_SHORTER * min(spans), MIN_OVERLAP_OF_UNION * (sum(spans) - (stop - start)))
    return (start, stop) if stop - start > min_overlap else None


def convert_to_curve(system: str, ladder: Ladder) -> RateQualityCurve:
    return RateQualityCurve(system, np.exp(ladder.log_bitrates).tolist(), ladder.values.tolist(), ladder.settings)


def compute_mean_curves(ladders: Ladders, systems: list[str]) -> list[RateQualityCurve]:
    """Average each system's ladders point by point. A point keeps its setting if all sources have the same ones."""
    curves = []
    for system in systems:
        if system_ladders := [by_system[system] for by_system in ladders.values() if system in by_system]:
            point_count = int(np.median([len(ladder.values) for ladder in system_ladders]))
            log_bitrates = np.mean([_resample(ladder.log_bitrates, point_count) for ladder in system_ladders], axis=0)
            values = np.mean([_resample(ladder.values, point_count) for ladder in system_ladders], axis=0)
            has_same_settings = all(ladder.settings == system_ladders[0].settings for ladder in system_ladders)
            settings = system_ladders[0].settings if has_same_settings else [""] * point_count
            curves.append(convert_to_curve(system, Ladder(log_bitrates, values, settings)))
    return curves


def _resample(values: Array, point_count: int) -> Array:
    return np.asarray(np.interp(np.linspace(0, 1, point_count), np.linspace(0, 1, len(values)), values))
