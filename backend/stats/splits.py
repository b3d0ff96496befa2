"""Train and test splits that never put one source on both sides."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

Indices = NDArray[np.int64]
Split = tuple[Indices, Indices]  # train indices, test indices


def group_by_source(sources: Sequence[str | None], near_duplicates: Iterable[tuple[int, int]]) -> Indices:
    """Return a group index per video. Videos with one source tag, and pairs in `near_duplicates`, share a group."""
    first_indices: dict[str, int] = {}
    edges = [(index, first_indices.setdefault(source, index)) for index, source in enumerate(sources) if source]
    rows, columns = np.array([*edges, *near_duplicates], np.int64).reshape(-1, 2).T
    return label_connected_components(len(sources), rows, columns)


def label_connected_components(node_count: int, a_indices: Indices, b_indices: Indices) -> Indices:
    """Return a component index per node of the graph with an edge between each `a_indices[i]` and `b_indices[i]`."""
    graph = coo_array((np.ones(len(a_indices)), (a_indices, b_indices)), shape=(node_count, node_count))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def split_group_folds(groups: Indices, fold_count: int, seed: int) -> list[Split]:
    """Return folds of similar size that test each group once: at most one fold per group, and none for one group."""
    _, group_indices, group_sizes = np.unique(groups, return_inverse=True, return_counts=True)
    fold_count = min(fold_count, len(group_sizes))
    if fold_count < 2:
        return []
    fold_sizes, group_folds = np.zeros(fold_count), np.zeros(len(group_sizes), np.int64)
    permutation = np.random.default_rng(seed).permutation(len(group_sizes))
    for group in permutation[np.argsort(-group_sizes[permutation], kind="stable")]:
        group_folds[group] = fold_sizes.argmin()
        fold_sizes[group_folds[group]] += group_sizes[group]
    row_folds = group_folds[group_indices]
    return [(np.flatnonzero(row_folds != fold), np.flatnonzero(row_folds == fold)) for fold in range(fold_count)]


def split_few_shot(groups: Indices, train_size: int, seed: int) -> Split:
    """Return `train_size` training rows. The remainder of a partly used group is in neither set."""
    group_ranks = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    train_indices = np.argsort(group_ranks, kind="stable")[:train_size]
    return train_indices, np.flatnonzero(~np.isin(groups, groups[train_indices]))
