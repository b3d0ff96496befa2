"""The settings that reach a target score, and the trend of scores over a numeric tag."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import UserError
from ..stats.bd_rate import build_ladders
from ..stats.target_quality import SystemTarget, find_target_settings
from .file_selection import get_tag_column
from .ranking_table import Measure

UNNAMED_SYSTEM = "all videos"


@dataclass(frozen=True)
class TargetTable:
    """The field names are JSON keys."""

    by: str
    title: str
    target: float
    systems: list[SystemTarget]
    group: str | None


@dataclass(frozen=True)
class TrendCurve:
    system: str
    values: list[float]  # of the tag
    scores: list[float]  # the mean at each value


@dataclass(frozen=True)
class TagTrend:
    """The field names are JSON keys."""

    by: str
    title: str
    unit: str
    tag: str
    curves: list[TrendCurve]
    group: str | None


def build_target_table(measure: Measure, target: float, group: str | None) -> TargetTable | None:
    """Return None if `target` is not on the scale of `measure`, as 3.5 is not on VMAF's. One system is enough."""
    files, quality = _select_scored_files(measure).dropna(subset="source"), measure.scale.to_quality(target)
    low, high = (1, 5) if measure.is_bounded else (files["value"].min(), files["value"].max())
    if measure.by == "votes" or not low <= quality <= high:  # a JOD has no absolute level
        return None
    systems = find_target_settings(build_ladders(files), quality)
    return TargetTable(measure.by, measure.title, target, systems, group) if systems else None


def build_tag_trend(measure: Measure, tag: str, group: str | None) -> TagTrend | None:
    tag_values = pd.to_numeric(get_tag_column(measure.files, tag), errors="coerce").where(np.isfinite)
    if not tag_values.count():
        raise UserError(f"The tag {tag} has no numeric values to plot. Rank or group by it instead.")
    files = _select_scored_files(measure)
    curves = []
    for system, rows in files.groupby("system"):
        if len(means := rows["value"].groupby(tag_values).mean()):
            scores = measure.scale.from_quality(means.to_numpy(float)).tolist()
            curves.append(TrendCurve(str(system), means.index.astype(float).tolist(), scores))
    return TagTrend(measure.by, measure.title, measure.unit, tag, curves, group) if curves else None


def _select_scored_files(measure: Measure) -> pd.DataFrame:
    files = measure.files.dropna(subset="value")
    return files.dropna(subset="system") if files["system"].count() else files.assign(system=UNNAMED_SYSTEM)
