"""The cluster bootstrap. Whole groups are resampled, because the videos of one source have correlated errors."""

import numpy as np

from .splits import Indices

RESAMPLE_COUNT = 300


def resample_indices(size: int, seed: int) -> Indices:
    """Return indices below `size`, drawn with replacement, with shape (RESAMPLE_COUNT, size)."""
    return np.random.default_rng(seed).integers(size, size=(RESAMPLE_COUNT, size))


def resample_groups(groups: Indices, seed: int) -> list[Indices]:
    """Return the row indices of each bootstrap sample of whole `groups`. A single group gives no samples."""
    order = np.argsort(groups, kind="stable")
    _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    if len(sizes) < 2:
        return []
    samples = []
    for group_indices in resample_indices(len(sizes), seed):
        sample_sizes = sizes[group_indices]
        ends = np.cumsum(sample_sizes)
        offsets = np.repeat(starts[group_indices] - ends + sample_sizes, sample_sizes)
        samples.append(order[np.arange(ends[-1]) + offsets])
    return samples
