"""Which moments of a video the models see, chosen by time on screen.

The video is decoded once, so the choice is among candidates at times that are fixed beforehand. Each slot of the
duration has three candidates and gets one key frame. Slots are grouped in windows, which bound the frames in memory.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .faults import mark_faults
from .sample import Fault
from .structure import Structure

type Times = NDArray[np.float64]

# Off the usual frame grids, so that a container's rounding cannot move a clip across either limit.
SHORT_SECONDS, LONG_SECONDS = 2.27, 40.13
DURATION_STEP = 1.1  # durations within this ratio share their candidates, so the last frame's length does not matter
LONG_SLOT_SECONDS = 8.0
MAX_GAP_SECONDS = 10.0
MAX_WINDOW_SLOTS = 4
CANDIDATE_POSITIONS = np.array([1, 3, 5]) / 6  # within a slot; the middle one is preferred
GOLDEN_RATIO = (5**0.5 - 1) / 2
WEIGHT_SAMPLES_PER_KEY = 256


def plan_windows(duration: float, key_frame_count: int) -> list[Times]:
    """Return the candidate times of each window, shape (slot_count, 3).

    `key_frame_count` applies to a `duration` from SHORT_SECONDS to LONG_SECONDS.
    """
    if duration < LONG_SECONDS:
        slot_count = 2 if duration < SHORT_SECONDS else key_frame_count
        exponent = math.floor(math.log(duration / SHORT_SECONDS, DURATION_STEP)) + 0.5
        slot_seconds = SHORT_SECONDS * DURATION_STEP**exponent / slot_count
    else:
        slot_count, slot_seconds = math.ceil(duration / LONG_SLOT_SECONDS - 0.3), LONG_SLOT_SECONDS
    slots = np.arange(slot_count)[:, None]
    # Uneven offsets keep the key frames from all landing on an encoder's I-frames.
    offsets = 0.1 * ((slots + 1) * GOLDEN_RATIO % 1 - 0.5)
    times = np.minimum((slots + offsets + CANDIDATE_POSITIONS) * slot_seconds, duration * (1 - 1e-6))
    return np.array_split(times, math.ceil(slot_count / MAX_WINDOW_SLOTS))


def select_key_times(
    window: Times, structure: Structure, faults: Sequence[Fault], duration: float, previous_key_time: float
) -> list[float]:
    """Choose up to one candidate per slot of `window`: outside fades, black frames and drops, and spread by shot."""
    times = window.ravel()
    pictures = structure.find_pictures(times)
    is_in_drop = mark_faults((fault for fault in faults if fault.kind == "drop"), times)
    is_usable = ~((structure.is_black | structure.is_fade)[pictures] | is_in_drop)
    usable = np.flatnonzero(is_usable).tolist() or list(range(len(times)))
    max_gap = MAX_GAP_SECONDS if duration >= LONG_SECONDS else np.inf

    def count_gaps(indices: list[int]) -> int:
        return int((np.diff([previous_key_time, *np.sort(times[indices])]) > max_gap).sum())

    selected: list[int] = []
    for middle in range(1, len(times), len(CANDIDATE_POSITIONS)):
        costs = {index: (count_gaps([*selected, index]), abs(index - middle)) for index in usable}
        selected += sorted(costs.keys() - selected, key=lambda index: (costs[index], index))[:1]

    # A shot without a key frame takes the nearest one from a shot that has several.
    shots = structure.shot_indices[pictures].tolist()
    for index in usable:
        selected_shots = [shots[key] for key in selected]
        spare_keys = [key for key in selected if selected_shots.count(shots[key]) > 1]
        if spare_keys and shots[index] not in selected_shots:
            nearest = spare_keys[int(np.abs(np.subtract(spare_keys, index)).argmin())]
            alternative = [index if key == nearest else key for key in selected]
            selected = alternative if count_gaps(alternative) <= count_gaps(selected) else selected
    return sorted(times[selected].tolist())


def compute_weights(key_times: Times, structure: Structure) -> Times:
    """Return the fraction of the duration that each of the sorted `key_times` represents.

    A moment is represented by the nearer of the key frames around it, unless only the other is in its shot.
    """
    sample_count = WEIGHT_SAMPLES_PER_KEY * len(key_times)
    moments = (np.arange(sample_count) + 0.5) / sample_count * structure.signals.end[-1]
    following = np.searchsorted(key_times, moments)
    neighbors = np.clip([following - 1, following], 0, len(key_times) - 1)
    shots = structure.shot_indices
    is_other_shot = shots[structure.find_pictures(key_times)][neighbors] != shots[structure.find_pictures(moments)]
    distances = np.abs(key_times[neighbors] - moments) + is_other_shot * moments[-1]
    nearest = neighbors[distances.argmin(axis=0), np.arange(sample_count)]
    return np.bincount(nearest, minlength=len(key_times)) / sample_count
