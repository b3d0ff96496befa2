"""Global translation between two square grey images, by phase correlation."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from .sample import Floats

MAGNITUDE_FLOOR = 1e4  # frequencies with less cross power than this are mostly noise, and keep a low weight
MIN_PEAK_FRACTION = 0.15  # of the peak of two identical images; a lower peak is no match


def compute_spectrum(centered_image: Floats) -> NDArray[np.complex64]:
    return np.asarray(np.fft.rfft2(centered_image * _build_window(len(centered_image))), np.complex64)


def estimate_shift(spectrum: NDArray[np.complex64], previous_spectrum: NDArray[np.complex64]) -> tuple[float, float]:
    """Return how far the image moved down and right in pixels, or zeros if the images do not match."""
    side = len(spectrum)
    cross_power = spectrum * previous_spectrum.conj()
    surface = np.fft.irfft2(cross_power * (_build_damping(side) / (np.abs(cross_power) + MAGNITUDE_FLOOR)))
    row, column = divmod(int(surface.argmax()), side)
    if surface[row, column] < MIN_PEAK_FRACTION:
        return 0.0, 0.0
    return _interpolate_peak(surface[:, column], row), _interpolate_peak(surface[row], column)


def _interpolate_peak(line: NDArray[np.floating], index: int) -> float:
    """Return the signed position of the Gaussian through the three samples around `index` of a periodic `line`."""
    side = len(line)
    before, peak, after = (math.log(max(line[(index + offset) % side], 1e-9)) for offset in (-1, 0, 1))
    return (index + side // 2) % side - side // 2 + (after - before) / (4 * peak - 2 * (before + after) + 1e-9)


@cache
def _build_window(side: int) -> Floats:
    return np.outer(np.hanning(side), np.hanning(side)).astype(np.float32)


@cache
def _build_damping(side: int) -> Floats:
    """Return the low-pass weights that turn a perfect match into a Gaussian of height 1."""
    weights = np.exp(-20 * (np.fft.fftfreq(side)[:, None] ** 2 + np.fft.rfftfreq(side) ** 2))
    return np.asarray(weights / np.fft.irfft2(weights)[0, 0], np.float32)
