"""Krippendorff's alpha for interval data: 1 for perfect agreement between raters, and 0 for chance agreement."""

import pandas as pd


def compute_rating_agreement(ratings: pd.DataFrame) -> float | None:
    """Return alpha for the columns item, rater and value, or None if no shared item's values vary at all."""
    values = _select_shared_values(ratings)
    return _compute_alpha(values, float(values.to_numpy().var(ddof=1))) if values.nunique() > 1 else None


def compute_vote_agreement(votes: pd.DataFrame) -> float | None:
    """Return alpha for the columns item, other, rater and value, with each unordered pair as one unit.

    A pair has no natural first side, so chance disagreement is measured around a tie, not around the mean vote.
    """
    is_reversed = votes["item"] > votes["other"]
    sides = [votes["item"].mask(is_reversed, votes["other"]), votes["other"].mask(is_reversed, votes["item"])]
    margins = (votes["value"] - 0.5).mask(is_reversed, 0.5 - votes["value"])
    values = _select_shared_values(votes.assign(item=pd.MultiIndex.from_arrays(sides).factorize()[0], value=margins))
    return _compute_alpha(values, float((values**2).mean())) if values.any() else None


def _select_shared_values(ratings: pd.DataFrame) -> "pd.Series[float]":
    """Return each rater's mean value for each item that has at least two raters."""
    values = ratings.groupby(["item", "rater"])["value"].mean()
    return values[values.groupby("item").transform("count") > 1]


def _compute_alpha(values: "pd.Series[float]", chance_variance: float) -> float:
    return float(1 - values.groupby("item").transform("var").mean() / chance_variance)
