"""The range and direction of a question's answers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

STANDARD_RANGES = ((1, 5), (0, 1), (0, 5), (1, 10), (0, 10), (0, 100), (-1, 1), (-2, 2), (-3, 3))


@dataclass(frozen=True)
class Scale:
    """Converts between labels and quality, the heads' internal scale from 1 (worst) to 5 (best)."""

    low: float = 1
    high: float = 5
    higher_is_better: bool = True

    @property
    def unit(self) -> float:
        """One point of quality in the labels' units. It is negative if lower is better."""
        return (self.high - self.low) / (4 if self.higher_is_better else -4)

    def from_quality[Values: (float, NDArray[np.float64])](self, quality: Values) -> Values:
        return (self.low + self.high) / 2 + (quality - 3) * self.unit

    def to_quality[Values: (float, NDArray[np.float64])](self, labels: Values) -> Values:
        return 3 + (labels - (self.low + self.high) / 2) / self.unit

    def __str__(self) -> str:
        return f"{self.low:g}–{self.high:g}" + ("" if self.higher_is_better else ", lower is better")


def infer_scale_range(min_value: float, max_value: float) -> tuple[float, float]:
    """Return the first of STANDARD_RANGES that contains both values, or else their own range."""
    containing_ranges = ((low, high) for low, high in STANDARD_RANGES if low <= min_value and max_value <= high)
    return next(containing_ranges, (min_value, max(max_value, min_value + 1)))
