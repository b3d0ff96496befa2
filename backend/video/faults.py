"""Detection of the intervals in which a video is black, frozen, or drops in quality."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from .drops import find_drops
from .sample import Fault
from .structure import Mask, Structure, find_runs

NEIGHBOR_COUNT = 4  # pictures on each side of an interval that show what is normal there

MIN_BLACK_SECONDS, MIN_EDGE_BLACK_SECONDS = 0.06, 0.2  # inside the video, and at its start or end
MIN_LIT_LEVEL = 24  # a picture next to a black fault is at least this bright; a dark scene is not

MIN_FREEZE_SECONDS = 0.28
MIN_FREEZE_RATIO = 3.5  # to the duration of the neighboring pictures
MIN_MOTION_CHANGE = 0.25
MIN_MOTION_SPREAD = 0.17  # RMS over L4 norm of the difference; a pointer or a caret changes too few pixels to reach it
MIN_SLIDE_COUNT, MIN_SLIDE_FRACTION = 3, 0.5  # that many holds, for that much of the time, are a presentation


def find_faults(structure: Structure) -> tuple[Fault, ...]:
    """Return the faults in order of their start."""
    drops = find_drops(structure)
    # A starved encoder also skips frames. That is part of the drop, not a second fault.
    freezes = [
        freeze for freeze in _find_freezes(structure) if not any(_is_overlapping(freeze, drop) for drop in drops)
    ]
    return tuple(sorted([*_find_black_intervals(structure), *freezes, *drops], key=lambda fault: fault.start))


def mark_faults(faults: Iterable[Fault], seconds: NDArray[np.float64]) -> Mask:
    """Mark the entries of `seconds`, which is sorted, that lie in one of `faults`."""
    mask = np.zeros(len(seconds), bool)
    for fault in faults:
        mask[slice(*np.searchsorted(seconds, [fault.start, fault.end]))] = True
    return mask


def _find_black_intervals(structure: Structure) -> Iterator[Fault]:
    """Yield the black intervals that start and end abruptly. One that a fade leads into or out of is an edit."""
    pictures = structure.signals
    for start, stop in find_runs(structure.is_black):
        adjacent = [index for index in (start - 1, stop) if 0 <= index < len(structure.is_black)]
        is_abrupt = not structure.is_fade[adjacent].any() and (pictures.peak_level[adjacent] >= MIN_LIT_LEVEL).all()
        fault = structure.create_fault("black", start, stop)
        if is_abrupt and fault.end - fault.start >= (
            MIN_BLACK_SECONDS if len(adjacent) == 2 else MIN_EDGE_BLACK_SECONDS
        ):
            yield fault


def _find_freezes(structure: Structure) -> list[Fault]:
    """Return the long holds that interrupt continuous motion."""
    durations = structure.signals.duration
    is_long = (durations >= MIN_FREEZE_SECONDS) & ~structure.is_black
    if is_long.sum() >= MIN_SLIDE_COUNT and durations[is_long].sum() > MIN_SLIDE_FRACTION * durations.sum():
        return []
    return [
        structure.create_fault("frozen", index, index + 1)
        for index in np.flatnonzero(is_long).tolist()
        if _interrupts_motion(structure, index)
    ]


def _interrupts_motion(structure: Structure, index: int) -> bool:
    pictures = structure.signals
    # A picture that a cut or a fade leads to is a slide or a title.
    entry = slice(max(index, 1) - 1, max(index, 1) + 1)  # the first picture is judged by what follows it
    if structure.is_cut[entry][-1] or structure.is_fade[entry].any():
        return False
    sides = _get_sides(index, index + 1, len(structure.is_cut))
    return any(side.stop - side.start == NEIGHBOR_COUNT for side in sides) and all(
        pictures.duration[index] >= MIN_FREEZE_RATIO * np.median(pictures.duration[side])
        and np.median(pictures.change[side]) >= MIN_MOTION_CHANGE
        and np.median(pictures.difference_std[side]) >= MIN_MOTION_SPREAD * np.median(pictures.change[side])
        for side in sides
    )


def _get_sides(start: int, stop: int, picture_count: int) -> list[slice]:
    """Return the non-empty ranges of up to NEIGHBOR_COUNT pictures before `start` and from `stop`."""
    sides = slice(max(start - NEIGHBOR_COUNT, 0), start), slice(stop, min(stop + NEIGHBOR_COUNT, picture_count))
    return [side for side in sides if side.stop > side.start]


def _is_overlapping(a: Fault, b: Fault) -> bool:
    return a.start < b.end and b.start < a.end
