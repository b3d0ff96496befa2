"""Thumbnail distances between a video's frames and the reference frames that they may correspond to.

A hypothesis maps each frame to a reference index, up to an offset: frame for frame, at the frame rate that the
timestamps claim, or at the rate that the content shows. Only a band of offsets around the likeliest one is computed.
"""

from dataclasses import dataclass

import numpy as np

from .thumbnails import FloatArray, IndexArray, Thumbnails, sample_indices

PROBE_COUNT = 48  # frames that are compared with the whole reference
BAND_RADIUS = 60  # frames by which the offset may drift from its dominant value
BLOCK_SIZE = 128  # frames whose thumbnails are in memory at once
MIN_DISTANCE = 1e-6  # smaller differences between thumbnails are rounding errors
MIN_RATE_DIFFERENCE = 0.02  # below this, the content is no evidence of another frame rate
REPEAT_THRESHOLD = 0.1  # of the typical change between frames


@dataclass(frozen=True)
class Band:
    base_indices: IndexArray  # shape (frame_count,): each frame's reference index at offset 0
    offsets: IndexArray  # shape (offset_count,), consecutive
    distances: FloatArray  # shape (frame_count, offset_count); infinite outside the reference
    is_resampled: bool


def compute_bands(distorted: Thumbnails, reference: Thumbnails) -> list[Band]:
    """Return one band for each distinct hypothesis. The first is frame for frame."""
    probe_indices = sample_indices(len(distorted), PROBE_COUNT)
    probes = distorted.load_standardized(probe_indices)
    probe_distances = np.hstack(
        [_compute_distances(probes, reference.load_standardized(block)) for block in _split_blocks(len(reference))]
    )
    hypotheses = _propose_hypotheses(distorted, reference, probe_indices, probe_distances.argmin(axis=1))
    bands: list[Band] = []
    for base_indices in hypotheses:
        dominant_offset = _find_dominant_offset(base_indices[probe_indices], probe_distances)
        offsets = dominant_offset + np.arange(-BAND_RADIUS, BAND_RADIUS + 1)
        distances = _compute_band_distances(distorted, reference, base_indices, offsets)
        bands.append(Band(base_indices, offsets, distances, is_resampled=bool(bands)))
    return bands


def compute_novelty(thumbnails: Thumbnails) -> FloatArray:
    """Return 1 for a frame that changes, down to 0 for one that repeats its predecessor and so carries no timing."""
    blocks = (thumbnails.load_standardized(slice(b.start, b.stop + 1)) for b in _split_blocks(len(thumbnails)))
    changes = np.concatenate([np.square(np.diff(block, axis=0)).mean(axis=1) for block in blocks])
    typical_change = np.quantile(changes, 0.75) if len(changes) else 0
    return np.append(1, np.minimum(changes / (REPEAT_THRESHOLD * typical_change + MIN_DISTANCE), 1))


def _split_blocks(frame_count: int) -> list[slice]:
    return [slice(start, start + BLOCK_SIZE) for start in range(0, frame_count, BLOCK_SIZE)]


def _compute_distances(rows: FloatArray, columns: FloatArray) -> FloatArray:
    """Return the mean squared difference between each thumbnail of `rows` and each of `columns`."""
    squared_sums = (rows**2).sum(axis=1)[:, None] + (columns**2).sum(axis=1)
    return np.asarray(np.maximum((squared_sums - 2 * rows @ columns.T) / rows.shape[1], 0) + MIN_DISTANCE)


def _propose_hypotheses(
    distorted: Thumbnails, reference: Thumbnails, probe_indices: IndexArray, probe_matches: IndexArray
) -> list[IndexArray]:
    frame_indices = np.arange(len(distorted))
    hypotheses = [frame_indices]
    if len(distorted) == 1 or reference.start_seconds[-1] <= 0:
        return hypotheses
    # Beyond the reference's end, its timestamps are extrapolated at their mean rate.
    overrun = np.maximum(distorted.start_seconds / reference.start_seconds[-1] - 1, 0) * (len(reference) - 1)
    candidates = [np.interp(distorted.start_seconds, reference.start_seconds, np.arange(len(reference))) + overrun]
    first, second = np.triu_indices(len(probe_indices), max(len(probe_indices) // 4, 1))
    slopes = (probe_matches[second] - probe_matches[first]) / (probe_indices[second] - probe_indices[first])
    if (rate := np.median(slopes)) > 0 and abs(rate - 1) > MIN_RATE_DIFFERENCE:  # the Theil-Sen estimator
        candidates.append(frame_indices * rate)
    for positions in candidates:
        if all(np.abs(positions - base_indices).max() >= 1 for base_indices in hypotheses):
            hypotheses.append(np.floor(positions + 0.49).astype(np.int64))  # a position halfway rounds down
    return hypotheses


def _find_dominant_offset(probe_base_indices: IndexArray, probe_distances: FloatArray) -> int:
    """Return the offset that most probes vote for. Of equally good offsets, the one nearest to 0 wins."""
    reference_count = probe_distances.shape[1]
    offsets = np.arange(-probe_base_indices.max(), reference_count)
    votes = -1e-4 * np.abs(offsets)
    for base_index, distances in zip(probe_base_indices, probe_distances, strict=True):
        start = -base_index - offsets[0]
        votes[start : start + reference_count] += distances.min() / distances
    return int(offsets[votes.argmax()])


def _compute_band_distances(
    distorted: Thumbnails, reference: Thumbnails, base_indices: IndexArray, offsets: IndexArray
) -> FloatArray:
    distances = np.full((len(distorted), len(offsets)), np.inf)
    for block in _split_blocks(len(distorted)):
        indices = base_indices[block, None] + offsets
        rows, columns = np.nonzero((indices >= 0) & (indices < len(reference)))
        reference_indices, positions = np.unique(indices[rows, columns], return_inverse=True)
        if len(reference_indices):
            frames, reference_frames = (
                distorted.load_standardized(block),
                reference.load_standardized(reference_indices),
            )
            distances[block][rows, columns] = _compute_distances(frames, reference_frames)[rows, positions]
    return distances
