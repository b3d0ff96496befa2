"""Whether a study has enough raters to order its systems, and about how many more it needs."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from .pairwise import scale_votes

SIGNIFICANCE_LEVEL = 0.05
POWER = 0.8
MIN_RATERS, MAX_ADDITIONAL_RATERS = 3, 200
# The standard deviation, between raters, of a difference between two systems. It counts as one observation, so that a
# few raters who agree by chance are not significant.
PRIOR_RATING_STD, PRIOR_VOTE_STD = 0.5, 0.2


@dataclass(frozen=True)
class SystemComparison:
    better: str
    worse: str
    rater_count: int
    additional_raters: int | None  # 0 if the difference is significant; None above MAX_ADDITIONAL_RATERS


@dataclass(frozen=True)
class SampleSizeEstimate:
    comparisons: list[SystemComparison]  # of adjacent systems, from the best to the worst

    @property
    def is_sufficient(self) -> bool:
        return all(comparison.additional_raters == 0 for comparison in self.comparisons)

    @property
    def summary(self) -> str:
        if self.is_sufficient:
            order = " > ".join([self.comparisons[0].better, *(comparison.worse for comparison in self.comparisons)])
            return f"There are enough answers to tell the systems apart on these videos: {order}."
        sentences = []
        for comparison in self.comparisons:
            systems, count = f"{comparison.better} and {comparison.worse}", comparison.additional_raters
            if count is None:
                sentences.append(f"So far {systems} are too close for {MAX_ADDITIONAL_RATERS} more raters to separate.")
            elif count:
                sentences.append(f"Telling {systems} apart needs about {count} more rater{'s' * (count > 1)}.")
        return " ".join(sentences)

    def to_dict(self) -> dict[str, Any]:
        comparisons = [
            {
                "better": pair.better,
                "worse": pair.worse,
                "raters": pair.rater_count,
                "more_raters": pair.additional_raters,
            }
            for pair in self.comparisons
        ]
        return {"enough": self.is_sufficient, "summary": self.summary, "comparisons": comparisons}


def estimate_sample_size(answers: pd.DataFrame, tags: pd.DataFrame) -> SampleSizeEstimate | None:
    """Test each two adjacent systems, with raters as the observations; return None if there are no two to compare.

    `answers` has item, rater and value, and also `other` if it holds votes. `tags` has source and system by item.
    """
    is_votes = "other" in answers
    order, differences = (_compute_vote_differences if is_votes else _compute_rating_differences)(answers, tags)
    if len(order) < 2:
        return None
    # The order was chosen from the data, so Bonferroni's correction covers all pairs, not only the adjacent ones.
    significance_level = SIGNIFICANCE_LEVEL / (len(order) * (len(order) - 1) / 2)
    comparisons = []
    for (better, worse), values in zip(pairwise(order), differences, strict=True):
        count = _count_additional_raters(values, PRIOR_VOTE_STD if is_votes else PRIOR_RATING_STD, significance_level)
        comparisons.append(SystemComparison(better, worse, len(values), count))
    return SampleSizeEstimate(comparisons)


def _compute_rating_differences(
    ratings: pd.DataFrame, tags: pd.DataFrame
) -> tuple[list[str], list["pd.Series[float]"]]:
    """Return the systems, best first, and for each adjacent two the difference by rater, net of the sources' means."""
    ratings = ratings.join(tags, on="item").dropna(subset=["source", "system"])
    ratings = ratings[ratings.groupby("source")["system"].transform("nunique") > 1]
    source_means = ratings.groupby(["source", "system"])["value"].mean().groupby("source").mean()
    residuals = ratings["value"] - ratings["source"].map(source_means)
    rater_means = residuals.groupby([ratings["rater"], ratings["system"]]).mean().unstack("system")
    order = rater_means.mean().sort_values(ascending=False).index.tolist()
    return order, [(rater_means[better] - rater_means[worse]).dropna() for better, worse in pairwise(order)]


def _compute_vote_differences(votes: pd.DataFrame, tags: pd.DataFrame) -> tuple[list[str], list["pd.Series[float]"]]:
    """Return the systems, best first, and for each adjacent two the mean margin of their direct votes by rater."""
    votes = votes.assign(item=votes["item"].map(tags["system"]), other=votes["other"].map(tags["system"]))
    votes = votes[votes["item"].notna() & votes["other"].notna() & (votes["item"] != votes["other"])]
    if votes.empty:
        return [], []
    order = scale_votes(votes, intervals=False)["score"].sort_values(ascending=False).index.tolist()
    differences = []
    for pair in pairwise(order):
        direct = votes[votes["item"].isin(pair) & votes["other"].isin(pair)]
        margins = (direct["value"] - 0.5).where(direct["item"] == pair[0], 0.5 - direct["value"])
        differences.append(margins.groupby(direct["rater"]).mean())
    return order, differences


def _count_additional_raters(
    differences: "pd.Series[float]", prior_std: float, significance_level: float
) -> int | None:
    """Return 0 if a t test finds `differences` above 0, and otherwise the extra count at which it would have POWER."""
    if (rater_count := len(differences)) < MIN_RATERS:
        return MIN_RATERS - rater_count
    std = np.sqrt((prior_std**2 + (rater_count - 1) * differences.var()) / rater_count)
    counts = rater_count + np.arange(MAX_ADDITIONAL_RATERS + 1)
    thresholds = stats.t.isf(significance_level / 2, counts) + stats.norm.ppf(POWER) * (counts > rater_count)
    sufficient = np.flatnonzero(differences.mean() / std * np.sqrt(counts) > thresholds)
    return int(sufficient[0]) if len(sufficient) else None
