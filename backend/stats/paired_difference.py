"""A paired t test over sources, with a prior on the variance and Bonferroni's correction."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from .correlation import Array

SIGNIFICANCE_LEVEL = 0.05
MAX_PROJECTED_SOURCES = 1000


@dataclass(frozen=True)
class PairedTest:
    """The assumptions under which per-source differences are tested."""

    prior_std: float  # of the difference between sources; it counts as one more source
    bias_std: float = 0  # of an error that is common to all sources, which more sources do not reduce

    def compute_interval(self, differences: Array, pair_count: int = 1) -> tuple[float, float] | tuple[None, None]:
        """Return the interval for the mean of two or more `differences`. `pair_count` such intervals hold at 95%."""
        if len(differences) < 2:
            return None, None
        (margin,) = self._project_margins(differences.var(ddof=1), np.array([len(differences)], float), pair_count)
        return float(differences.mean() - margin), float(differences.mean() + margin)

    def count_additional_sources(self, differences: Array) -> int | None:
        """Return how many more sources like these would put the interval above 0, or None if too many would."""
        if not len(differences):
            return None
        variance = differences.var(ddof=1) if len(differences) > 1 else self.prior_std**2
        additional_counts = np.arange(1, MAX_PROJECTED_SOURCES + 1, dtype=np.float64)
        is_decided = differences.mean() > self._project_margins(variance, len(differences) + additional_counts)
        return int(additional_counts[is_decided][0]) if is_decided.any() else None

    def _project_margins(self, sample_variance: float, source_counts: Array, pair_count: int = 1) -> Array:
        variances = (self.prior_std**2 + (source_counts - 1) * sample_variance) / source_counts
        critical_values = stats.t.isf(SIGNIFICANCE_LEVEL / 2 / pair_count, source_counts)
        return np.asarray(critical_values * np.sqrt(variances / source_counts + self.bias_std**2))
