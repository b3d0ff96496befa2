"""The low-resolution pass over every frame, which reduces each frame to a few signals."""

from collections import deque
from dataclasses import dataclass, fields
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from .bars import Bars, find_bars
from .phase_correlation import compute_spectrum, estimate_shift
from .sample import Floats, Pixels

THUMBNAIL_SIDE = 128
STRIP_SIZE = (960, 24)  # unfiltered rows from the whole height, which keep the fine detail that a thumbnail lacks
GRID_SIDE = 64  # a thumbnail without its bars is resampled to this size
SCENE_SIDE = 28
DRIFT_SECONDS = 0.241  # off the usual frame grids
GAIN_OFFSET = 16  # keeps the brightness ratio of dark pixels stable


@dataclass(frozen=True)
class FrameSignals:
    """Arrays of shape (frame_count,). Levels run from 0 to 255, and differences are from the previous frame."""

    start: NDArray[np.float64]  # seconds
    end: NDArray[np.float64]
    peak_level: Floats
    contrast: Floats  # standard deviation
    damage: Floats  # 1 where the frame shows a decoding error, or is predicted from one that does
    quantizer: Floats  # the mean QP of an H.264 frame, and 0 for other codecs
    texture: Floats  # falls when an encoder quantizes detail into flat areas
    change: Floats  # the L4 norm of the difference, in which a small moving object outweighs noise
    difference_std: Floats
    similarity: Floats  # correlation coefficient
    gain: Floats  # the log of the median brightness ratio
    shift_x: Floats  # global translation, as a fraction of the picture's mean side
    shift_y: Floats
    drift: Floats  # mean absolute difference from the frame DRIFT_SECONDS earlier
    residual: Floats  # the peak difference from a reference frame, apart from brightness and contrast

    @property
    def duration(self) -> NDArray[np.float64]:
        return self.end - self.start


@dataclass(frozen=True)
class _Grid:
    """A thumbnail without its bars, and what more than one signal needs of it."""

    seconds: float
    thumbnail: Pixels
    levels: Floats  # (GRID_SIDE, GRID_SIDE)
    centered: Floats  # `levels` minus their mean
    contrast: float
    spectrum: NDArray[np.complex64]


class Scanner:
    """Accumulates `FrameSignals` in one pass. It keeps only the thumbnails of the last DRIFT_SECONDS."""

    def __init__(self, times: NDArray[np.float64], aspect_ratio: float) -> None:
        self.bars = Bars()  # of the frames so far
        self.frame_count = 0
        self._times, self._aspect_ratio = times, aspect_ratio
        self._signals = {field.name: np.zeros(len(times) - 1, np.float32) for field in fields(FrameSignals)[2:]}
        self._peak_thumbnail = np.zeros((THUMBNAIL_SIDE, THUMBNAIL_SIDE), np.uint8)
        self._weighted_sum = np.zeros((THUMBNAIL_SIDE, THUMBNAIL_SIDE), np.float32)
        self._history: deque[_Grid] = deque()
        self._reference: _Grid | None = None

    def add_frame(self, thumbnail: Pixels, strip: Pixels, is_damaged: bool, quantizer: float) -> None:
        """Scan the next frame, given in grey at THUMBNAIL_SIDE squared and at up to STRIP_SIZE."""
        start, end = self._times[self.frame_count : self.frame_count + 2].tolist()
        self._update_bars(thumbnail)
        self._weighted_sum += thumbnail * np.float32(end - start)
        grid = self._build_grid(start, thumbnail)
        while len(self._history) > 1 and self._history[1].seconds <= start - DRIFT_SECONDS:
            self._history.popleft()
        earlier, previous = (self._history[0], self._history[-1]) if self._history else (grid, grid)
        self._history.append(grid)
        # A frame from the start of a fade-in has too little contrast to be the reference.
        reference = self._reference or grid
        self._reference = grid if grid.contrast > 1.1 * reference.contrast else reference
        values: dict[str, float] = self._compare_grids(grid, previous) | {
            "peak_level": float(grid.levels.max()),
            "contrast": grid.contrast,
            "damage": is_damaged,
            "quantizer": quantizer,
            "texture": _compute_texture(self._crop(thumbnail), self._crop(strip)),
            "drift": float(np.abs(_halve(grid.centered - earlier.centered)).mean()),
            "residual": _compute_residual(grid, reference),
        }
        for name, value in values.items():
            self._signals[name][self.frame_count] = value
        self.frame_count += 1

    def get_signals(self, start_index: int = 0) -> FrameSignals:
        """Return the signals from frame `start_index` to the latest frame."""
        frames = slice(start_index, self.frame_count)
        arrays = {name: values[frames] for name, values in self._signals.items()}
        return FrameSignals(self._times[frames], self._times[1:][frames], **arrays)

    def compute_scene_thumbnail(self) -> Floats:
        """Return the time-averaged grey picture without its bars, shape (SCENE_SIDE, SCENE_SIDE)."""
        return _resample(self._crop(self._weighted_sum), SCENE_SIDE) / np.float32(self._times[self.frame_count])

    def _update_bars(self, thumbnail: Pixels) -> None:
        np.maximum(self._peak_thumbnail, thumbnail, out=self._peak_thumbnail)
        bars = find_bars(self._peak_thumbnail)
        if bars != self.bars:
            self.bars = bars
            self._history = deque(self._build_grid(grid.seconds, grid.thumbnail) for grid in self._history)
            self._reference = self._reference and self._build_grid(0, self._reference.thumbnail)

    def _crop[Image: np.ndarray](self, image: Image) -> Image:
        """Remove the bars from `image` of any size, with the line that is partly bar."""
        if not any(self.bars):
            return image
        height, width = image.shape
        top, bottom, left, right = (
            -(-(line_count + 1) * side // THUMBNAIL_SIDE) if line_count else 0
            for line_count, side in zip(self.bars, (height, height, width, width), strict=True)
        )
        return image[top : height - bottom, left : width - right]  # type: ignore[return-value]

    def _build_grid(self, seconds: float, thumbnail: Pixels) -> _Grid:
        levels = _resample(self._crop(thumbnail).astype(np.float32), GRID_SIDE)
        centered = levels - levels.mean()
        return _Grid(seconds, thumbnail, levels, centered, _compute_rms(centered), compute_spectrum(centered))

    def _compare_grids(self, grid: _Grid, previous: _Grid) -> dict[str, float]:
        difference = grid.centered - previous.centered
        covariance = float(np.vdot(grid.centered, previous.centered)) / difference.size
        ratios = (grid.levels[1::3, 1::3] + GAIN_OFFSET) / (previous.levels[1::3, 1::3] + GAIN_OFFSET)
        shift_y, shift_x = estimate_shift(grid.spectrum, previous.spectrum)
        top, bottom, left, right = self.bars
        aspect_ratio = self._aspect_ratio * (THUMBNAIL_SIDE - left - right) / (THUMBNAIL_SIDE - top - bottom)
        return {
            "change": _compute_rms(np.square(grid.levels - previous.levels)) ** 0.5,
            "difference_std": _compute_rms(difference),
            "similarity": (covariance + 1) / (grid.contrast * previous.contrast + 1),
            "gain": np.log(np.sort(ratios, axis=None)[ratios.size // 4 : -(ratios.size // 4)].mean()),
            "shift_x": shift_x / GRID_SIDE * aspect_ratio**0.5,
            "shift_y": shift_y / GRID_SIDE / aspect_ratio**0.5,
        }


def _compute_texture(thumbnail: Pixels, strip: Pixels) -> float:
    """Combine the log-odds that nearby pixels differ at all, which coarse quantization makes rare.

    The log-odds of a difference above 2 levels are subtracted, because they follow the content and its motion blur.
    """
    levels = thumbnail.astype(np.int16)
    steps = np.abs(np.concatenate([np.diff(levels, axis=0), np.diff(levels, axis=1)], axis=None))
    coarse_texture = _compute_log_odds(steps > 0) - 0.8 * _compute_log_odds(steps > 2)
    return 0.85 * _compute_log_odds(strip[:, 4:] != strip[:, :-4]) + 1.25 * coarse_texture


def _compute_log_odds(mask: NDArray[np.bool_]) -> float:
    fraction = np.count_nonzero(mask) / max(mask.size, 1)
    return float(np.log((fraction + 0.02) / (1.02 - fraction)))


def _compute_residual(grid: _Grid, reference: _Grid) -> float:
    """Return the peak error of the best linear fit of `reference` to `grid`."""
    slope = float(np.vdot(grid.centered, reference.centered)) / (reference.centered.size * reference.contrast**2 + 1)
    errors = _halve(grid.centered - slope * reference.centered)
    return float(np.abs(errors).max())


def _compute_rms(values: Floats) -> float:
    return float(np.sqrt(float(np.vdot(values, values)) / values.size))


def _halve(image: Floats) -> Floats:
    rows = image[::2] + image[1::2]
    return np.asarray((rows[:, ::2] + rows[:, 1::2]) / 4, np.float32)


def _resample(image: Floats, side: int) -> Floats:
    return _build_area_weights(side, image.shape[0]) @ image @ _build_area_weights(side, image.shape[1]).T


@lru_cache(maxsize=32)
def _build_area_weights(output_size: int, input_size: int) -> Floats:
    """Return the (output_size, input_size) matrix that averages the input pixels that each output pixel covers."""
    edges = np.linspace(0, input_size, output_size + 1)[:, None]
    coverage = np.diff(np.clip(edges - np.arange(input_size), 0, 1), axis=0)
    return np.asarray(coverage * output_size / input_size, np.float32)
