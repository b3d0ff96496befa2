"""One ranking of systems, in the units of its scores, with its conclusion in words."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations

import pandas as pd

from ..causes import CAUSES
from ..stats.bd_rate import RateQualityCurve, compute_mean_curves, convert_to_curve
from ..stats.scale import Scale
from ..stats.system_ranking import PairedDifference, SystemRanking, SystemScore, rank_systems
from . import ranking_text

PRIOR_DIFFERENCE_STD = 0.3  # in quality or JOD: the assumed variation, between sources, of a difference of systems


@dataclass(frozen=True)
class Measure:
    """One way to score the library's files: the model, people, or another metric."""

    by: str  # "model", "ratings", "votes", or a metric's name
    title: str
    unit: str
    files: pd.DataFrame  # has source, system, kilobits and value, in which higher is better
    scale: Scale = field(default_factory=Scale)  # converts values to the units that are shown
    prior_std: float = PRIOR_DIFFERENCE_STD
    bias_stds: Mapping[str, float] = field(default_factory=dict)  # the model's error on each unrated system
    warning: str | None = None  # why no winner may be named
    notes: tuple[str, ...] = ()

    @property
    def is_bounded(self) -> bool:
        """Whether the ends of `scale` are the ends of the possible scores."""
        return self.by in ("model", "ratings")


@dataclass(frozen=True)
class RankingTable:
    """The field names are JSON keys. Published tables of earlier releases lack the fields that have defaults."""

    by: str
    title: str
    unit: str
    winner: str | None
    headline: str
    notes: list[str]
    standings: list[SystemScore]
    win_rates: list[list[float | None]]
    apart: list[list[bool]]
    curves: list[RateQualityCurve]
    reference: str | None  # the anchor of the BD-rates
    source_curves: dict[str, list[RateQualityCurve]] = field(default_factory=dict)
    differences: list[PairedDifference] = field(default_factory=list)  # all pairs, or each system minus `baseline`
    baseline: str | None = None
    additional_sources_needed: int | None = None
    compares_encodes: bool = True  # whether the files of a source show the same scene
    caveat: str | None = None  # the first of `notes`, if the headline must not be quoted without it
    group: str | None = None  # such as "category=animals"

    @property
    def decimals(self) -> int:
        """The number of decimals to show: more for a metric such as SSIM, whose scores are all below 1."""
        return 4 if self.by != "votes" and all(abs(standing.score) < 1 for standing in self.standings) else 2

    def is_apart(self, system: str, other: str) -> bool:
        """Return whether the two systems are told apart, in either direction, with no correction for other pairs."""
        row, column = map([standing.system for standing in self.standings].index, (system, other))
        return self.apart[row][column] or self.apart[column][row]


def build_ranking_table(measure: Measure, compares_encodes: bool, baseline: str | None = None) -> RankingTable | None:
    """Return None if no two systems share a source. Bitrate is considered only if `compares_encodes`."""
    ranking = rank_systems(
        measure.files, measure.prior_std, anchor=baseline, use_ladders=compares_encodes, bias_stds=measure.bias_stds
    )
    if ranking is None:
        return None
    systems, scale, is_trusted = ranking.systems, measure.scale, measure.warning is None
    baseline = baseline if baseline in systems else None
    differences = {pair: row.multiply_values(scale.unit) for pair, row in ranking.differences.items()}
    pairs = [(system, baseline) for system in systems] if baseline else list(combinations(systems, 2))
    notes = ranking_text.explain_ranking(ranking, differences, measure.prior_std * abs(scale.unit))
    caveat = measure.warning or (ranking_text.describe_bitrate_advantage(ranking) if compares_encodes else None)
    scored_systems = measure.files.dropna(subset=["source", "system", "value"])["system"]
    return RankingTable(
        by=measure.by,
        title=measure.title,
        unit=measure.unit,
        winner=ranking.winner if is_trusted else None,
        headline=ranking_text.write_headline(ranking) if is_trusted else "No winner can be named yet.",
        notes=[
            *filter(None, [caveat]),
            *(notes if is_trusted else []),
            *measure.notes,
            *ranking_text.explain_exclusions(ranking, set(scored_systems)),
        ],
        standings=_convert_standings(ranking, measure),
        win_rates=[[row.win_rate if (row := differences.get((a, b))) else None for b in systems] for a in systems],
        apart=[[is_trusted and ranking.is_above(a, b) for b in systems] for a in systems],
        curves=[_convert_curve(curve, scale) for curve in compute_mean_curves(ranking.ladders, systems)],
        reference=ranking.reference,
        source_curves={
            source: [
                _convert_curve(convert_to_curve(name, ladders[name]), scale) for name in systems if name in ladders
            ]
            for source, ladders in ranking.ladders.items()
        },
        differences=[differences[pair] for pair in pairs if pair in differences],
        baseline=baseline,
        additional_sources_needed=ranking.additional_sources_needed if is_trusted else None,
        compares_encodes=compares_encodes,
        caveat=caveat,
    )


def _convert_curve(curve: RateQualityCurve, scale: Scale) -> RateQualityCurve:
    return replace(curve, scores=[scale.from_quality(score) for score in curve.scores])


def _convert_standings(ranking: SystemRanking, measure: Measure) -> list[SystemScore]:
    scale, standings = measure.scale, []
    details = _summarize_details(measure).T
    for standing in ranking.standings:
        score = scale.from_quality(standing.score)
        if standing.low is not None and standing.high is not None:
            low, high = sorted(scale.from_quality(end) for end in (standing.low, standing.high))
            if measure.is_bounded:
                low, high = max(low, min(scale.low, score)), min(high, max(scale.high, score))
            standing = replace(standing, low=low, high=high)
        means = {str(name): float(mean) for name, mean in details[standing.system].dropna().items()}
        standing = replace(standing, motion=means.pop("motion", None), faulty_fraction=means.pop("has_fault", None))
        causes = {name: points * abs(scale.unit) for name, points in means.items()}
        standings.append(replace(standing, score=score, causes=causes, unrated=standing.system in measure.bias_stds))
    return standings


def _summarize_details(measure: Measure) -> pd.DataFrame:
    """Return each system's mean motion and, for the model, which detects them, its faults and causes."""
    columns = ["motion", *(("has_fault", *CAUSES) if measure.by == "model" else ())]
    return measure.files.reindex(columns=columns).astype(float).groupby(measure.files["system"]).mean()
