"""Source selection: the videos whose low-level metrics are spread most like a target."""

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse

Array = NDArray[np.floating]
BIN_COUNT = 5
SOLVER_TIMEOUT_SECONDS = 20


def select_sources(metrics: Array, count: int, reference: Array | None = None) -> list[int]:
    """Rows of `metrics` (videos, 9) whose histograms are nearest the reference's, or flat without one.

    The mixed-integer program has a binary for each video, and minimizes the summed differences over metrics and bins.
    """
    if count >= len(metrics):
        return list(range(len(metrics)))
    low, high = np.quantile(metrics if reference is None else reference, [0.02, 0.98], axis=0)

    def compute_bin_membership(values: Array) -> Array:
        """(metrics × bins, videos)"""
        bins = np.clip((values - low) / np.maximum(high - low, 1e-9) * BIN_COUNT, 0, BIN_COUNT - 1).astype(int)
        return np.asarray((bins.T[:, None] == np.arange(BIN_COUNT)[:, None]).reshape(-1, len(values)), float)

    membership = sparse.csr_array(compute_bin_membership(metrics))
    cell_count, video_count = membership.shape
    target = count * (
        np.full(cell_count, 1 / BIN_COUNT) if reference is None else compute_bin_membership(reference).mean(axis=1)
    )
    slack = sparse.eye_array(cell_count)
    is_video = np.r_[np.ones(video_count, int), np.zeros(cell_count, int)]
    result = optimize.milp(
        c=1 - is_video,
        integrality=is_video,
        bounds=optimize.Bounds(0, np.where(is_video, 1, np.inf)),
        constraints=[
            optimize.LinearConstraint(sparse.hstack([membership, -slack], format="csr"), ub=target),
            optimize.LinearConstraint(sparse.hstack([membership, slack], format="csr"), lb=target),
            optimize.LinearConstraint(is_video[None], count, count),
        ],
        options={"time_limit": SOLVER_TIMEOUT_SECONDS, "mip_rel_gap": 0.01},
    )
    assert result.x is not None  # any `count` videos are a solution
    return sorted(np.argsort(-result.x[:video_count])[:count].tolist())
