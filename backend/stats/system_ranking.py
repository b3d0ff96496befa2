"""Ranking systems, paired by source."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations, pairwise
from typing import Self

import numpy as np
import pandas as pd
from scipy import stats

from ..errors import UserError
from . import bd_rate
from .bd_rate import BdRate, Ladders
from .bootstrap import resample_indices
from .correlation import Array
from .paired_difference import PairedTest

MAX_SYSTEMS = 60
SOURCE_SHRINKAGE = 0.01  # makes the least-squares problem well posed when some systems share no source
Z_95 = float(stats.norm.ppf(0.975))


@dataclass(frozen=True)
class SystemScore:
    """The field names are JSON keys."""

    system: str
    score: float
    low: float | None  # the 95% interval, relative to the other systems on the same sources
    high: float | None
    sources: int
    kilobits: float | None  # the geometric mean
    bd_rate: float | None  # against the reference system
    bd_rate_low: float | None = None
    bd_rate_high: float | None = None
    bd_rate_sources: int = 0  # the number of sources whose curves overlap enough to count
    bd_rate_by_source: dict[str, float] = field(default_factory=dict)
    # Filled in by the report layer, which knows the videos:
    motion: float | None = None
    causes: dict[str, float] = field(default_factory=dict)  # the mean points lost to each cause
    faulty_fraction: float | None = None  # of its videos
    unrated: bool = False  # the model was calibrated on other systems only


@dataclass(frozen=True)
class PairedDifference:
    """`system` minus `other`, on the sources that they share. The field names are JSON keys."""

    system: str
    other: str
    difference: float
    low: float | None  # the 95% interval, corrected for the number of pairs
    high: float | None
    uncorrected_low: float | None  # the 95% interval of this pair alone
    uncorrected_high: float | None
    sources: int
    wins: int
    losses: int

    @property
    def is_significant(self) -> bool:
        """Whether the corrected interval excludes 0."""
        return self.low is not None and self.high is not None and self.low * self.high > 0

    @property
    def win_rate(self) -> float:
        """The fraction of sources on which `system` is better. A tie counts as half."""
        return (1 + (self.wins - self.losses) / self.sources) / 2

    def multiply_values(self, factor: float) -> Self:
        ends = (self.low, self.high, self.uncorrected_low, self.uncorrected_high)
        a, b, c, d = (None if end is None else end * factor for end in ends)
        low, high, uncorrected_low, uncorrected_high = (a, b, c, d) if factor > 0 else (b, a, d, c)
        return replace(
            self,
            difference=self.difference * factor,
            low=low,
            high=high,
            uncorrected_low=uncorrected_low,
            uncorrected_high=uncorrected_high,
        )

    def swap_systems(self) -> Self:
        return replace(
            self.multiply_values(-1), system=self.other, other=self.system, wins=self.losses, losses=self.wins
        )


@dataclass(frozen=True)
class SystemRanking:
    standings: list[SystemScore]  # best first
    differences: dict[tuple[str, str], PairedDifference]  # both orders of each pair that shares a source
    ladders: Ladders  # empty unless most systems have several bitrates of most sources
    is_equal_bitrate: bool  # whether the scores are means over common bitrates
    reference: str | None  # the anchor of the BD-rates
    additional_sources_needed: int | None  # to separate the leader from all others, if the differences hold

    @property
    def systems(self) -> list[str]:
        return [standing.system for standing in self.standings]

    @property
    def rivals(self) -> list[str]:
        """The systems that are not significantly below the leader."""
        return [system for system in self.systems[1:] if not self.is_above(self.systems[0], system)]

    @property
    def winner(self) -> str | None:
        """A winner must pass the test against every other system, which needs no correction (intersection–union)."""
        return None if self.rivals else self.systems[0]

    @property
    def inseparable_neighbors(self) -> list[tuple[str, str]]:
        return [pair for pair in pairwise(self.systems) if not self.is_above(*pair)]

    def is_above(self, system: str, other: str) -> bool:
        """Return whether `system` is significantly better than `other`, with no correction for other pairs."""
        return _is_positive(self.differences.get((system, other)))


def rank_systems(
    videos: pd.DataFrame,
    prior_std: float,
    *,
    anchor: str | None = None,
    use_ladders: bool = True,
    bias_stds: Mapping[str, float] | None = None,
) -> SystemRanking | None:
    """Rank the systems in `videos`, or return None if no two of them share a source.

    `videos` has the columns source, system, value (higher is better) and kilobits. `prior_std` is the assumed
    standard deviation of a difference between sources. `bias_stds` are errors common to all of a system's values.
    With an `anchor`, BD-rates are relative to it, and intervals are corrected only for the pairs that include it.
    """
    videos = videos.dropna(subset=["source", "system", "value"]).astype({"kilobits": float})
    videos = videos[videos.groupby("source")["system"].transform("nunique") > 1]
    if videos.empty:
        return None
    if (system_count := videos["system"].nunique()) > MAX_SYSTEMS:
        raise UserError(f"There are {system_count} systems; the limit is {MAX_SYSTEMS}. Are source and system swapped?")
    ladders = bd_rate.find_bitrate_ladders(videos) if use_ladders else {}
    cell_values = bd_rate.compute_equal_bitrate_scores(ladders)
    if not (is_equal_bitrate := not cell_values.empty):
        cell_values = videos.groupby(["source", "system"])["value"].mean()
    cells = cell_values.unstack("system")
    cells = cells.iloc[:, np.argsort(-_fit_system_scores(cells.to_numpy(), np.ones(len(cells))), kind="stable")]
    systems = [str(system) for system in cells.columns]
    biases = {system: (bias_stds or {}).get(system, 0) for system in systems}

    def create_test(a: str, b: str) -> PairedTest:
        return PairedTest(prior_std, float(np.hypot(biases[a], biases[b])))

    reference = None if not ladders else anchor if anchor in systems else min(systems)
    bd_rates = {
        system: bd_rate.compute_bd_rate(ladders, system, reference, create_test(system, reference))
        for system in systems
        if reference
    }
    gaps = {(a, b): (cells[a] - cells[b]).dropna().to_numpy(float) for a, b in combinations(systems, 2)}
    pair_count = len(systems) - 1 if anchor in systems else len(gaps)
    differences = {
        pair: _summarize_gaps(*pair, gaps[pair], create_test(*pair), pair_count) for pair in gaps if len(gaps[pair])
    }
    undecided = [pair for pair in gaps if pair[0] == systems[0] and not _is_positive(differences.get(pair))]
    counts = [create_test(*pair).count_additional_sources(gaps[pair]) for pair in undecided]
    return SystemRanking(
        standings=_build_standings(videos, cells, prior_std, biases, bd_rates),
        differences=differences | {(b, a): difference.swap_systems() for (a, b), difference in differences.items()},
        ladders=ladders,
        is_equal_bitrate=is_equal_bitrate,
        reference=reference,
        additional_sources_needed=None if None in counts else max(filter(None, counts), default=None),
    )


def _is_positive(difference: PairedDifference | None) -> bool:
    return bool(difference and difference.uncorrected_low is not None and difference.uncorrected_low > 0)


def _summarize_gaps(system: str, other: str, gaps: Array, test: PairedTest, pair_count: int) -> PairedDifference:
    low, high = test.compute_interval(gaps, pair_count)
    uncorrected_low, uncorrected_high = test.compute_interval(gaps)
    wins, losses = int((gaps > 0).sum()), int((gaps < 0).sum())
    return PairedDifference(
        system, other, float(gaps.mean()), low, high, uncorrected_low, uncorrected_high, len(gaps), wins, losses
    )


def _build_standings(
    videos: pd.DataFrame, cells: pd.DataFrame, prior_std: float, biases: dict[str, float], bd_rates: dict[str, BdRate]
) -> list[SystemScore]:
    scores = _fit_system_scores(cells.to_numpy(), np.ones(len(cells)))
    margins = np.hypot(_bootstrap_margins(cells.to_numpy(), scores, prior_std), Z_95 * np.array(list(biases.values())))
    mean_log_bitrates = videos["kilobits"].where(videos["kilobits"] > 0).apply(np.log).groupby(videos["system"]).mean()
    standings = []
    for system, score, (below, above) in zip(biases, scores, margins.T, strict=True):
        rate = bd_rates.get(system, BdRate())
        standings.append(
            SystemScore(
                system=system,
                score=float(score),
                low=_replace_nan(score - below),
                high=_replace_nan(score + above),
                sources=int(cells[system].count()),
                kilobits=_replace_nan(np.exp(mean_log_bitrates[system])),
                bd_rate=rate.mean,
                bd_rate_low=rate.low,
                bd_rate_high=rate.high,
                bd_rate_sources=len(rate.by_source),
                bd_rate_by_source=rate.by_source,
            )
        )
    return standings


def _replace_nan(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def _fit_system_scores(cells: Array, source_weights: Array) -> Array:
    """Fit cell = system + source by least squares, so that no system gains by omitting the hard sources.

    `cells` has the shape (sources, systems), with NaN for a missing cell. With none missing, this is the mean.
    """
    is_present, values = ~np.isnan(cells) * 1.0, np.nan_to_num(cells)
    source_terms = is_present.T * (source_weights / (is_present.sum(axis=1) + SOURCE_SHRINKAGE))
    normal_matrix = np.diag(source_weights @ is_present + 1e-12) - source_terms @ is_present
    scores = np.linalg.solve(normal_matrix, source_weights @ values - source_terms @ values.sum(axis=1))
    return np.where(source_weights @ is_present > 0, scores, np.nan)


def _bootstrap_margins(cells: Array, scores: Array, prior_std: float) -> Array:
    """Return the distances, shape (2, systems), from each score down and up to the ends of its 95% interval.

    Sources are resampled. A shift that is common to all systems does not affect their order, and is subtracted.
    """
    weights = (
        np.bincount(indices, minlength=len(cells)).astype(np.float64) for indices in resample_indices(len(cells), 0)
    )
    shifts = np.stack([_fit_system_scores(cells, source_weights) for source_weights in weights]) - scores
    below, above = np.nanpercentile(shifts - np.nanmean(shifts, axis=1, keepdims=True), [2.5, 97.5], axis=0)
    # On few sources the bootstrap is too narrow: widen it by Student's t, and at least to what the prior implies.
    source_counts = (~np.isnan(cells)).sum(axis=0)
    counts = np.where(source_counts > 1, source_counts, np.nan)
    widening = stats.t.ppf(0.975, counts - 1) / Z_95 * np.sqrt(counts / (counts - 1))
    min_margin = stats.t.ppf(0.975, counts) * prior_std / counts / 2
    return np.asarray(np.maximum(np.stack([-below, above]) * widening, min_margin))
