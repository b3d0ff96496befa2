"""Statistics of single ratings. Each `ratings` argument has the columns item, rater and value."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import stats

from .correlation import Array
from .scale import Scale
from .splits import Indices

MIN_DEGREES_OF_FREEDOM = 4
TYPICAL_RATING_STD = 0.8  # in steps of a five-point scale
# Below either count, P.910 Annex E gives one rater nearly all the weight.
MIN_LARGE_PANEL_RATERS, MIN_RATINGS_PER_RATER = 12, 20
VARIANCE_PRIOR_COUNT, BIAS_PRIOR_COUNT = 60, 2  # the weights of a small panel's priors, in ratings


def compute_mos(ratings: pd.DataFrame, scale: Scale) -> pd.DataFrame:
    """Return `n`, `score` (the MOS), `low` and `high` (its 95% interval, NaN for one rating), indexed by item.

    The interval is clipped to `scale`.
    """
    return _summarize_items(ratings, abs(scale.unit), scale.low, scale.high)


def compute_dmos(ratings: pd.DataFrame, references: Mapping[int, int]) -> pd.DataFrame:
    """Return ITU-T P.910's DMOS in the format of `compute_mos`, for five-point `ratings` with hidden `references`.

    Each rating becomes rating − the same rater's rating of the item's reference + 5, so it exceeds 5 if the rater
    preferred the item. The reference's MOS is used for a rater who did not rate the reference.
    """
    ratings = ratings.assign(reference=ratings["item"].map(references))
    rater_values = ratings.groupby(["item", "rater"])["value"].mean().rename("reference_value")
    ratings = ratings[ratings["reference"].notna() & (ratings["reference"] != ratings["item"])]
    ratings = ratings.astype({"reference": int}).join(rater_values, on=["reference", "rater"])
    reference_values = ratings["reference_value"].fillna(ratings["reference"].map(rater_values.groupby("item").mean()))
    differences = ratings.assign(value=ratings["value"] - reference_values + 5).dropna(subset="value")
    return _summarize_items(differences, step=1, min_value=1, max_value=9)


def _summarize_items(ratings: pd.DataFrame, step: float, min_value: float, max_value: float) -> pd.DataFrame:
    """Return each item's mean with Student's interval. `step` is one point of a five-point scale, in rating units.

    Degrees of freedom below MIN_DEGREES_OF_FREEDOM come from TYPICAL_RATING_STD, and the variance is at least that of
    a panel in which one rating differs by one `step`.
    """
    item_values = ratings.groupby("item", sort=False)["value"]
    counts, means = item_values.count(), item_values.mean()
    prior_counts = (MIN_DEGREES_OF_FREEDOM - (counts - 1)).clip(lower=0)
    degrees_of_freedom = counts - 1 + prior_counts
    squared_errors = (counts - 1) * item_values.var() + prior_counts * (TYPICAL_RATING_STD * step) ** 2
    variances = np.maximum(squared_errors / degrees_of_freedom, step**2 / counts)
    margins = stats.t.ppf(0.975, degrees_of_freedom) * np.sqrt(variances / counts)
    low, high = (means - margins).clip(lower=min_value), (means + margins).clip(upper=max_value)
    return pd.DataFrame({"n": counts, "score": means, "low": low, "high": high})


def _compute_group_means(groups: Indices, values: Array, weights: Array | None = None) -> Array:
    weights = np.ones(len(values)) if weights is None else weights
    return np.asarray(np.bincount(groups, weights * values) / np.bincount(groups, weights), np.float64)


def fit_subject_model(ratings: pd.DataFrame) -> tuple["pd.Series[float]", pd.DataFrame]:
    """Fit ITU-T P.910 Annex E: rating = quality + rater bias + noise whose standard deviation is the inconsistency.

    Return the quality by item, and `n`, `bias` and `inconsistency` by rater. On a small panel both rater parameters
    are shrunk toward the panel's average, and the variances include the uncertainty of the quality.
    """
    (item_indices, items), (rater_indices, raters) = (pd.factorize(ratings[column]) for column in ("item", "rater"))
    values, counts = ratings["value"].to_numpy(float), np.bincount(rater_indices)
    is_small = np.median(np.bincount(item_indices)) < MIN_LARGE_PANEL_RATERS or counts.min() < MIN_RATINGS_PER_RATER
    min_variance = 1e-4 * values.var() + 1e-12
    quality, variances = _compute_group_means(item_indices, values), np.full(len(raters), values.var() + min_variance)
    for iteration in range(1000):
        biases = np.bincount(rater_indices, values - quality[item_indices]) / (counts + is_small * BIAS_PRIOR_COUNT)
        squared_errors = (values - quality[item_indices] - biases[rater_indices]) ** 2
        if is_small:
            squared_errors += 1 / np.bincount(item_indices, 1 / variances[rater_indices])[item_indices]
            totals = np.bincount(rater_indices, squared_errors) + VARIANCE_PRIOR_COUNT * squared_errors.mean()
            variances = totals / (counts + VARIANCE_PRIOR_COUNT)
        else:
            variances = _compute_group_means(rater_indices, squared_errors)
        variances = variances.clip(min_variance)
        previous_quality, unbiased_values = quality, values - biases[rater_indices] + biases.mean()
        quality = _compute_group_means(item_indices, unbiased_values, 1 / variances[rater_indices])
        if np.abs(quality - previous_quality).max() < 1e-8 and iteration > 20:  # the variances converge later
            break
    rater_table = pd.DataFrame({"n": counts, "bias": biases - biases.mean(), "inconsistency": variances**0.5}, raters)
    return pd.Series(quality, items), rater_table
