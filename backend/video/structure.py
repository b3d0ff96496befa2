"""The temporal structure of a video: its distinct pictures, cuts, fades and black frames."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .sample import Fault, FaultKind, Floats
from .scan import FrameSignals

type Mask = NDArray[np.bool_]
type Indices = NDArray[np.intp]

# A lossy encoder keeps refining a repeated picture, so a repeat is small relative to the changes around it.
MAX_REPEAT_RATIO, MAX_REPEAT_CHANGE, MIN_PICTURE_CHANGE = 0.3, 2.0, 0.02
MAX_BLACK_LEVEL = 8
MAX_CUT_SIMILARITY, MIN_CUT_DIFFERENCE, MIN_CUT_RATIO = 0.6, 8, 2.5
MAX_FADE_SECONDS, MAX_FADE_STEP_SECONDS = 4, 0.55
MAX_FADE_START_FRACTION = 0.35  # of the contrast at its other end
MAX_FADE_STEP_FRACTION = 0.6  # of its whole change in contrast; a larger single step is a cut


@dataclass(frozen=True)
class Structure:
    """Arrays of shape (picture_count,). A picture is a frame together with the frames that repeat it."""

    signals: FrameSignals  # of each picture's first frame, except that `end` is that of its last
    is_cut: Mask  # the picture starts a new shot
    is_black: Mask
    is_fade: Mask

    @property
    def shot_indices(self) -> Indices:
        return np.cumsum(self.is_cut)

    def find_pictures(self, seconds: NDArray[np.float64]) -> Indices:
        """Return the index of the picture that is on screen at each of `seconds`."""
        return np.maximum(np.searchsorted(self.signals.start, seconds, side="right") - 1, 0)

    def create_fault(self, kind: FaultKind, start: int, stop: int) -> Fault:
        """Return the fault that covers the pictures from index `start` up to `stop`."""
        return Fault(kind, float(self.signals.start[start]), float(self.signals.end[stop - 1]))


def find_structure(frames: FrameSignals) -> Structure:
    first_frames = np.flatnonzero(~_find_repeats(frames.change))
    arrays = {name: values[first_frames] for name, values in vars(frames).items()}
    pictures = FrameSignals(**arrays | {"end": np.append(arrays["start"][1:], frames.end[-1])})
    is_fade = _find_fades(pictures)
    return Structure(pictures, _find_cuts(pictures) & ~is_fade, pictures.peak_level <= MAX_BLACK_LEVEL, is_fade)


def find_runs(mask: Mask) -> list[tuple[int, int]]:
    """Return the start and stop index of each run of True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def compute_local_median(values: Floats, radius: int) -> Floats:
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(values, radius, "reflect"), 2 * radius + 1)
    return np.asarray(np.median(windows, axis=1), np.float32)


def _find_repeats(changes: Floats) -> Mask:
    """Mark the frames whose change is small beside those of both the previous and the next distinct picture."""
    # Each direction starts from where the other ends, so that a hold at either end of the video is found too.
    _, last_change = _follow_pictures(changes, 0.0)
    backward, first_change = _follow_pictures(changes[::-1], last_change)
    forward, _ = _follow_pictures(changes, first_change)
    is_repeat = forward & backward[::-1]
    is_repeat[0] = False
    return is_repeat


def _follow_pictures(changes: Floats, picture_change: float) -> tuple[Mask, float]:
    """Mark the changes that are small beside the latest picture's, and return the last picture's change."""
    is_small = np.ones(len(changes), bool)
    for index, change in enumerate(changes.tolist()):
        if change > max(min(MAX_REPEAT_RATIO * picture_change, MAX_REPEAT_CHANGE), MIN_PICTURE_CHANGE):
            is_small[index], picture_change = False, change
    return is_small, picture_change


def _find_cuts(pictures: FrameSignals) -> Mask:
    threshold = np.maximum(MIN_CUT_RATIO * compute_local_median(pictures.difference_std, 3), MIN_CUT_DIFFERENCE)
    return np.asarray((pictures.similarity < MAX_CUT_SIMILARITY) & (pictures.difference_std > threshold))


def _find_fades(pictures: FrameSignals) -> Mask:
    """Mark the ramps of contrast from or to a nearly uniform picture, of any colour."""
    fade_in = _find_rising_ramps(pictures.contrast, np.diff(pictures.start))
    fade_out = _find_rising_ramps(pictures.contrast[::-1], np.diff(pictures.start)[::-1])
    return fade_in | fade_out[::-1]


def _find_rising_ramps(contrast: Floats, step_seconds: NDArray[np.float64]) -> Mask:
    is_ramp = np.zeros(len(contrast), bool)
    steps = np.diff(contrast)
    is_rising = (steps * MAX_FADE_SECONDS > contrast[1:] * step_seconds) & (step_seconds <= MAX_FADE_STEP_SECONDS)
    for start, stop in find_runs(is_rising):
        is_gradual = steps[start:stop].max() < MAX_FADE_STEP_FRACTION * (contrast[stop] - contrast[start])
        is_ramp[start:stop] = is_gradual and contrast[start] < MAX_FADE_START_FRACTION * contrast[stop]
    return is_ramp
