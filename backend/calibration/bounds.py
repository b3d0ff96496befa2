"""Keeping scores within the scale."""

import math

from torch import Tensor

LINEAR_HALF_RANGE = 1.5  # within this distance of the midpoint, 3, a score is unchanged
TAIL_RANGE = 2 - LINEAR_HALF_RANGE


def apply_soft_bounds(latent: Tensor) -> Tensor:
    """Map `latent` into (1, 5). The tails are compressed and not clipped, so extreme videos keep their order."""
    excess = ((latent - 3).abs() - LINEAR_HALF_RANGE).clamp_min(0)
    return latent - (latent - 3).sign() * (excess - excess / (1 + excess / TAIL_RANGE))


def invert_soft_bounds(quality: float) -> float:
    excess = min(max(abs(quality - 3) - LINEAR_HALF_RANGE, 0), 0.999 * TAIL_RANGE)
    return quality + math.copysign(excess / (1 - excess / TAIL_RANGE) - excess, quality - 3)
