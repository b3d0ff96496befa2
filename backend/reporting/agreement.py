"""How often each metric orders a pair of videos as people did."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from ..library.human_scores import compute_pair_preferences
from .ranking_table import Measure

MAX_RATED_PAIR_DISTANCE = 40  # in rank within a source, which bounds the number of pairs of rated videos


@dataclass(frozen=True)
class MetricAgreement:
    """The field names are JSON keys."""

    by: str
    agreement: float  # the fraction of pairs in people's order; a tie of the metric counts as half
    low: float  # the 95% Wilson interval
    high: float
    pairs: int


def compute_agreement(
    measures: Sequence[Measure], qualities: Mapping[int, float], votes: pd.DataFrame
) -> list[MetricAgreement]:
    """Return the agreement of each of `measures`, best first, or nothing unless two of them can be compared.

    All are evaluated on the same pairs: those on which people had a preference, and that every measure has scored.
    """
    if len(measures) < 2:
        return []
    preferences = compute_pair_preferences(measures[0].files, qualities, votes, MAX_RATED_PAIR_DISTANCE)
    preferences = preferences[(preferences["a"] < preferences["b"]) & (preferences["preference"] != 0)]
    credits = pd.DataFrame(index=preferences.index)
    for measure in measures:
        values = measure.files.groupby("id")["value"].first()
        differences = preferences["a"].map(values) - preferences["b"].map(values)
        credits[measure.by] = (np.sign(differences * preferences["preference"]) + 1) / 2
    credits = credits.dropna(axis="columns", how="all").dropna()
    if credits.empty or len(credits.columns) < 2:
        return []
    results = []
    for name, total in credits.sum().items():
        interval = stats.binomtest(round(total), len(credits)).proportion_ci(method="wilson")
        results.append(
            MetricAgreement(str(name), total / len(credits), float(interval.low), float(interval.high), len(credits))
        )
    return sorted(results, key=lambda result: -result.agreement)
