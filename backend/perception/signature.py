"""Detecting that two videos show the same scene, at any size or quality."""

from collections.abc import Iterator

import numpy as np

from ..video.sample import Floats

# Versions of one scene correlate above the first of these, and different scenes below the second.
SAME_SCENE_CORRELATION, DIFFERENT_SCENE_CORRELATION = 0.8, 0.5


def compute_scene_signature(thumbnail: Floats) -> Floats:
    """Return the edges of the time-averaged `thumbnail`, as a unit vector."""
    # The border is excluded, since vignettes and overlays there are common to unrelated videos.
    inner = thumbnail[4:-4, 4:-4]
    edges = np.concatenate([np.diff(inner, axis=0).ravel(), np.diff(inner, axis=1).ravel()])
    edges = np.sign(edges) * np.sqrt(np.abs(edges))  # so that no single strong edge decides
    return np.asarray(edges / (np.linalg.norm(edges) + 1e-6), np.float32)


def compute_scene_similarity(a: Floats, b: Floats) -> float:
    """From 0, different scenes, to 1, the same."""
    return float(
        np.clip((a @ b - DIFFERENT_SCENE_CORRELATION) / (SAME_SCENE_CORRELATION - DIFFERENT_SCENE_CORRELATION), 0, 1)
    )


def find_same_scene_pairs(signatures: Floats, batch_size: int = 1024) -> Iterator[tuple[int, int]]:
    """The pairs of rows that show the same scene."""
    for start in range(0, len(signatures), batch_size):
        rows, columns = np.nonzero(
            np.triu(signatures[start : start + batch_size] @ signatures[start:].T > SAME_SCENE_CORRELATION, 1)
        )
        yield from zip((rows + start).tolist(), (columns + start).tolist(), strict=True)
