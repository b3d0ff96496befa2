"""Detection of unreliable raters. Each `ratings` argument has the columns item, rater and value."""

import numpy as np
import pandas as pd
from scipy import stats

MIN_SCREENING_RATERS = 7
FAMILYWISE_ERROR_RATE = 0.05
# Ratios of a rater's residual standard deviation to the median rater's. Reliable raters differ too, so the test's null
# hypothesis is above 1, and a small excess is tolerated however significant it is.
NULL_NOISE_RATIO, MIN_FLAGGED_NOISE_RATIO = 1.2, 1.6


def screen_raters(ratings: pd.DataFrame) -> "pd.Series[str]":
    """Return the reason for each rater whom ITU-R BT.500 rejects and who is also significantly noisier than the panel.

    BT.500 alone has no significance level, and often rejects a reliable rater by chance.
    """
    counts = _count_outlying_ratings(ratings)
    outlier_counts = counts["above"] + counts["below"]
    asymmetry = (counts["above"] - counts["below"]).abs() / outlier_counts
    rejected = counts[(outlier_counts / counts["total"] > 0.05) & (asymmetry < 0.3) & _detect_noisy_raters(ratings)]
    reasons = {
        rater: f"Of {total} ratings, {above} are far above the others' and {below} far below, which no bias explains."
        for rater, above, below, total in rejected.itertuples()
    }
    return pd.Series(reasons, dtype=str)


def _count_outlying_ratings(ratings: pd.DataFrame) -> pd.DataFrame:
    """Return BT.500's P (`above`), Q (`below`) and N (`total`) by rater. A unanimous item has no outliers."""
    item_values = ratings.groupby("item")["value"]
    residuals = ratings["value"] - item_values.transform("mean")
    variances, fourth_moments = ((residuals**power).groupby(ratings["item"]).transform("mean") for power in (2, 4))
    thresholds = variances**0.5 * np.where((fourth_moments / variances**2).between(2, 4), 2, 20**0.5)
    thresholds = thresholds.where(item_values.transform("max") > item_values.transform("min"), np.inf)
    outliers = pd.DataFrame({"above": residuals >= thresholds, "below": residuals <= -thresholds, "total": 1})
    return outliers.groupby(ratings["rater"]).sum()


def _detect_noisy_raters(ratings: pd.DataFrame) -> "pd.Series[bool]":
    """Test each rater's residual variance against the median rater's, with an F test and Bonferroni's correction."""
    item_values = ratings.groupby("item")["value"]
    item_counts = item_values.transform("count").where(lambda counts: counts > 1)
    residuals = (ratings["value"] - item_values.transform("mean")) * np.sqrt(item_counts / (item_counts - 1))
    rater_residuals = residuals.groupby(ratings["rater"])
    variances, degrees_of_freedom = rater_residuals.var(), rater_residuals.count() - 1
    significance_level = FAMILYWISE_ERROR_RATE / len(variances)
    critical_ratios = stats.f.isf(significance_level, degrees_of_freedom, degrees_of_freedom.sum())
    thresholds = np.maximum(NULL_NOISE_RATIO**2 * critical_ratios, MIN_FLAGGED_NOISE_RATIO**2)
    is_noisy: pd.Series[bool] = variances > variances.median() * thresholds
    return is_noisy
