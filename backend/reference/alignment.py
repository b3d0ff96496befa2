"""Temporal alignment of a video to its reference, by content.

There are two candidates. The plain path keeps one offset, and is right for an encode of the whole reference or of
a part of it. The tracked path follows dropped, inserted and resampled frames. Compression noise can mislead tracking,
so the tracked path is used only where it is clearly closer. A frozen picture is no evidence for either, and is
therefore compared with the frames that it failed to show.
"""

from dataclasses import dataclass

import numpy as np

from .distances import BAND_RADIUS, MIN_DISTANCE, Band, compute_bands, compute_novelty
from .thumbnails import FloatArray, IndexArray, Thumbnails

# Costs are per frame, from 0 for the best match to 1 for a clear mismatch.
OFFSET_CHANGE_COST = 4.0
RESAMPLING_COST = 0.05  # of a hypothesis other than frame for frame
ROUNDING_COST = 0.05  # of a resampled frame that is one index from where its hypothesis puts it
CLEAR_DISTANCE_RATIO = 2.0
MIN_CLOSER_FRAMES = 3.0  # that the tracked path must match clearly better than the plain path
MIN_TRACKED_COVERAGE = 0.5  # of the plain path's pair count
MAX_LAG = 3  # frames by which a tracked offset is corrected
MIN_Z_SCORE = 3.0


@dataclass(frozen=True)
class Alignment:
    """Pairs of frame indices. Both arrays are strictly increasing."""

    distorted_indices: IndexArray
    reference_indices: IndexArray
    offset_frames: int  # reference frames before the video's first; negative if the video starts earlier


@dataclass(frozen=True)
class _Path:
    band: Band
    columns: IndexArray  # for each distorted frame, its column of `band.distances`

    @property
    def distances(self) -> FloatArray:
        return self.band.distances[np.arange(len(self.columns)), self.columns]

    def extract_pairs(self) -> Alignment:
        """Pair each reference frame at most once, with the closest of the distorted frames that map to it."""
        distances, offsets = self.distances, self.band.offsets[self.columns]
        reference_indices = self.band.base_indices + offsets
        closest_first = np.argsort(distances, kind="stable")[: np.isfinite(distances).sum()]
        rows = np.sort(closest_first[np.unique(reference_indices[closest_first], return_index=True)[1]])
        rows = rows[reference_indices[rows] == np.maximum.accumulate(reference_indices[rows])]
        return Alignment(rows, reference_indices[rows], int(offsets[rows[0]]) if len(rows) else 0)


def align_frames(distorted: Thumbnails, reference: Thumbnails) -> Alignment:
    bands, weights = compute_bands(distorted, reference), compute_novelty(distorted)
    timing_votes = _compute_timing_votes(bands[0], weights)
    tracked = _track_offsets(bands, weights)
    if not tracked.band.is_resampled:
        tracked = _correct_lag(tracked, timing_votes)
    alignment = tracked.extract_pairs()
    if (plain := _find_plain_path(bands, timing_votes, len(reference))) is None:
        return alignment
    plain_alignment = plain.extract_pairs()
    has_coverage = len(alignment.distorted_indices) >= MIN_TRACKED_COVERAGE * len(plain_alignment.distorted_indices)
    return alignment if has_coverage and _is_clearly_closer(tracked, plain, weights) else plain_alignment


def _is_clearly_closer(tracked: _Path, plain: _Path, weights: FloatArray) -> bool:
    is_comparable = np.isfinite(tracked.distances) & np.isfinite(plain.distances)
    ratios, weights = plain.distances[is_comparable] / tracked.distances[is_comparable], weights[is_comparable]
    margin = weights[ratios > CLEAR_DISTANCE_RATIO].sum() - weights[ratios < 1 / CLEAR_DISTANCE_RATIO].sum()
    return bool(margin >= min(MIN_CLOSER_FRAMES, len(tracked.columns) / 2))


def _find_plain_path(bands: list[Band], timing_votes: FloatArray, reference_count: int) -> _Path | None:
    """Return the best constant offset at which one video contains the other, if the bands include such an offset."""
    frame_count = len(bands[0].base_indices)
    for band in bands:
        tolerance = np.ceil(reference_count / frame_count) if band.is_resampled else 0
        if abs(band.base_indices[-1] + 1 - reference_count) <= tolerance and 0 in band.offsets:
            return _Path(band, np.full(frame_count, -band.offsets[0]))  # the first and the last frames coincide
    band, end_offsets = bands[0], sorted([0, reference_count - frame_count])
    candidates = np.flatnonzero((band.offsets >= end_offsets[0]) & (band.offsets <= end_offsets[1]))
    if not len(candidates):
        return None
    if (column := _find_significant_column(timing_votes, candidates)) is None:
        end_columns = candidates[np.isin(band.offsets[candidates], end_offsets)]  # most cuts keep the start or the end
        candidates = end_columns if len(end_columns) else candidates
        candidates = candidates[np.argsort(np.abs(band.offsets[candidates]), kind="stable")]  # ties go to offset 0
        column = candidates[np.ma.masked_invalid(np.log(band.distances[:, candidates])).mean(axis=0).argmin()]
    return _Path(band, np.full(frame_count, column))


def _track_offsets(bands: list[Band], weights: FloatArray) -> _Path:
    """Return the cheapest path of any band."""
    best_distances = np.asarray(np.min([band.distances.min(axis=1) for band in bands], axis=0), np.float64)
    # A frame that resembles nothing, such as a title card or a corrupted frame, must mismatch at every offset.
    best_distances = np.minimum(best_distances, 8 * np.median(best_distances[np.isfinite(best_distances)]) + 1e-3)
    results = [_run_viterbi(_compute_costs(band, best_distances, weights)) for band in bands]
    band, (_, columns) = min(zip(bands, results, strict=True), key=lambda candidate: candidate[1][0])
    return _choose_closest_neighbors(_Path(band, columns)) if band.is_resampled else _Path(band, columns)


def _choose_closest_neighbors(path: _Path) -> _Path:
    """Let each resampled frame deviate by up to two frame intervals, as the first frames of FFmpeg's -r option do."""
    band, rows = path.band, np.arange(len(path.columns))
    radius = min(2 * int(np.diff(band.base_indices).max(initial=1)), BAND_RADIUS)
    steps = np.arange(-radius, radius + 1)
    neighbors = np.clip(path.columns[:, None] + steps, 0, len(band.offsets) - 1)
    distances = band.distances[rows[:, None], neighbors] * (1 + ROUNDING_COST * np.abs(steps))
    return _Path(band, neighbors[rows, distances.argmin(axis=1)])


def _compute_costs(band: Band, best_distances: FloatArray, weights: FloatArray) -> FloatArray:
    mismatch = np.clip((band.distances / best_distances[:, None] - 1) / (CLEAR_DISTANCE_RATIO - 1), 0, 1)
    if band.is_resampled:  # frame rate converters round differently
        padded = np.pad(mismatch, ((0, 0), (1, 1)), constant_values=1)
        mismatch = np.minimum(mismatch, np.minimum(padded[:, :-2], padded[:, 2:]) + ROUNDING_COST) + RESAMPLING_COST
    return np.asarray(weights[:, None] * mismatch)


def _run_viterbi(costs: FloatArray) -> tuple[float, IndexArray]:
    """Return the least total of `costs` and OFFSET_CHANGE_COST, and the column that it takes in each row."""
    totals = np.zeros(costs.shape[1])
    is_change, cheapest_columns = np.zeros(costs.shape, bool), np.zeros(len(costs), np.int64)
    for row, row_costs in enumerate(costs):
        cheapest_columns[row] = totals.argmin()
        change_total = totals[cheapest_columns[row]] + OFFSET_CHANGE_COST
        is_change[row] = change_total < totals
        totals = np.minimum(totals, change_total) + row_costs
    columns, column = np.zeros(len(costs), np.int64), int(totals.argmin())
    for row in reversed(range(len(costs))):
        columns[row] = column
        column = int(cheapest_columns[row]) if is_change[row, column] else column
    return float(totals.min()), columns


def _compute_timing_votes(band: Band, weights: FloatArray) -> FloatArray:
    """Return, from -1 to 1, how well each frame's second temporal difference matches the reference's at each offset.

    At a low bitrate an encoder updates the picture late, so its frames are closest to earlier reference frames.
    Its changes still coincide with the reference's.
    """
    products = np.where(np.isfinite(band.distances), -band.distances, np.nan)
    for _ in range(2):  # a mixed difference of squared distances is an inner product of temporal differences
        padded = np.pad(products, ((1, 0), (1, 1)), constant_values=np.nan)
        products = padded[1:, 1:-1] - padded[:-1, 2:] - padded[1:, :-2] + padded[:-1, 1:-1]
    products = np.nan_to_num(products)
    return np.asarray(weights[:, None] * products / (np.abs(products).max(axis=1, keepdims=True) + MIN_DISTANCE))


def _find_significant_column(timing_votes: FloatArray, candidates: IndexArray) -> int | None:
    column = int(candidates[timing_votes[:, candidates].sum(axis=0).argmax()])
    votes = timing_votes[:, column]
    return column if votes.sum() > MIN_Z_SCORE * np.linalg.norm(votes) else None


def _correct_lag(path: _Path, timing_votes: FloatArray) -> _Path:
    """Move each run of one offset to the nearby offset with significantly matching changes, if there is one."""
    columns = path.columns.copy()
    for rows in np.split(np.arange(len(columns)), np.flatnonzero(np.diff(columns)) + 1):
        candidates = np.clip(columns[rows[0]] + np.arange(-MAX_LAG, MAX_LAG + 1), 0, len(path.band.offsets) - 1)
        if (column := _find_significant_column(timing_votes[rows], candidates)) is not None:
            columns[rows] = column
    return _Path(path.band, columns)
