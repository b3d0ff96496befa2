"""Whether two aligned videos have the same content."""

import numpy as np

from .alignment import Alignment
from .thumbnails import THUMBNAIL_HEIGHT, THUMBNAIL_WIDTH, FloatArray, Thumbnails, sample_indices

SAMPLE_COUNT = 128
# Added to the variances of a correlation, so that two signals with no energy agree.
EDGE_NOISE_VARIANCE, MOTION_NOISE_VARIANCE = 1e-3, 2e-3
MIN_SIMILARITY = 0.4
MIN_OVERLAP = 0.5  # of the frames of the video that has fewer


def compute_similarity(distorted: Thumbnails, reference: Thumbnails, alignment: Alignment) -> float:
    """Return the lower of the correlations of edges and of motion, at most 1, or 0 if the videos barely overlap.

    Edges tell scenes apart. Motion tells apart two recordings from one fixed camera.
    """
    pair_count = len(alignment.distorted_indices)
    if pair_count < MIN_OVERLAP * min(len(distorted), len(reference)):
        return 0.0
    sample = sample_indices(pair_count, SAMPLE_COUNT)
    frames = distorted.load_standardized(alignment.distorted_indices[sample])
    reference_frames = reference.load_standardized(alignment.reference_indices[sample])
    edges = _correlate_rows(_compute_gradients(frames), _compute_gradients(reference_frames), EDGE_NOISE_VARIANCE)
    motion = _correlate_rows(_remove_background(frames), _remove_background(reference_frames), MOTION_NOISE_VARIANCE)
    return float(min(np.median(edges), np.median(motion)))


def _compute_gradients(frames: FloatArray) -> FloatArray:
    """Halve the size first, since heavy compression removes the finest edges."""
    images = frames.reshape(-1, THUMBNAIL_HEIGHT // 2, 2, THUMBNAIL_WIDTH // 2, 2).mean(axis=(2, 4))
    return np.hstack([np.diff(images, axis=axis).reshape(len(frames), -1) for axis in (1, 2)])


def _remove_background(frames: FloatArray) -> FloatArray:
    return np.asarray(frames - np.median(frames, axis=0))


def _correlate_rows(first: FloatArray, second: FloatArray, noise_variance: float) -> FloatArray:
    variances = [np.square(rows).mean(axis=1) + noise_variance for rows in (first, second)]
    return np.asarray(((first * second).mean(axis=1) + noise_variance) / np.sqrt(variances[0] * variances[1]))
