"""The bitrate and encoder setting at which each ladder reaches a target quality."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.interpolate import PchipInterpolator

from .bd_rate import Ladder, Ladders

NUMBER_PATTERN = re.compile(r"\d+(?:\.\d+)?")


@dataclass(frozen=True)
class SourceTarget:
    source: str
    status: Literal["reached", "exceeded", "not reached"]  # exceeded: the lowest bitrate is already above the target
    setting: str | None = None  # of the smallest encode that reaches the target
    setting_kilobits: float | None = None  # that encode's bitrate
    kilobits: float | None = None  # interpolated at the target; never extrapolated
    setting_value: float | None = None  # interpolated likewise, if each setting holds one number


@dataclass(frozen=True)
class Spread:
    min: float
    median: float
    max: float


@dataclass(frozen=True)
class SystemTarget:
    system: str
    reached: int  # the number of sources that reach the target, over which the spreads are computed
    exceeded: int  # how many of those are above it at their lowest bitrate, so that fewer bits may be enough
    kilobits: Spread | None
    setting_name: str  # such as "crf"
    setting_value: Spread | None
    sources: list[SourceTarget]


def find_target_settings(ladders: Ladders, target: float) -> list[SystemTarget]:
    """Return each system's results: those that reach `target` on the most sources, at the lowest bitrate, first."""
    results = []
    for system in sorted({system for systems in ladders.values() for system in systems}):
        sources = [
            _invert_ladder(name, systems[system], target) for name, systems in ladders.items() if system in systems
        ]
        reached = [source for source in sources if source.status != "not reached"]
        kilobits = _compute_spread([source.kilobits for source in reached])
        setting_value = _compute_spread([source.setting_value for source in reached])
        setting_name = NUMBER_PATTERN.sub("", reached[0].setting or "").strip(" _-") if setting_value else ""
        exceeded_count = sum(source.status == "exceeded" for source in sources)
        results.append(
            SystemTarget(system, len(reached), exceeded_count, kilobits, setting_name, setting_value, sources)
        )
    return sorted(results, key=lambda result: (-result.reached, result.kilobits.median if result.kilobits else 0))


def _invert_ladder(source: str, ladder: Ladder, target: float) -> SourceTarget:
    ladder = ladder.drop_dominated_points()
    index = int(np.searchsorted(ladder.values, target))
    if index == len(ladder.values):
        return SourceTarget(source, "not reached")

    def interpolate(outputs: list[float]) -> float:
        return float(PchipInterpolator(ladder.values, outputs)(target)) if index else outputs[0]

    numbers = [NUMBER_PATTERN.findall(setting) for setting in ladder.settings]
    is_numeric = all(len(matches) == 1 for matches in numbers)
    return SourceTarget(
        source,
        "exceeded" if ladder.values[0] > target else "reached",
        setting=ladder.settings[index] or None,
        setting_kilobits=float(np.exp(ladder.log_bitrates[index])),
        kilobits=float(np.exp(interpolate(ladder.log_bitrates.tolist()))),
        setting_value=interpolate([float(matches[0]) for matches in numbers]) if is_numeric else None,
    )


def _compute_spread(values: list[float | None]) -> Spread | None:
    known_values = [value for value in values if value is not None]
    return Spread(*np.percentile(known_values, [0, 50, 100]).tolist()) if known_values else None
