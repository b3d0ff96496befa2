"""BRISQUE's 36 statistics (Mittal, Moorthy and Bovik, 2012), as a baseline that needs no neural network."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage, special

from ..backend.video.masters import cut_clip

Array = NDArray[np.float64]
SHAPES = np.arange(0.2, 10, 0.001)
RATIOS = special.gamma(2 / SHAPES) ** 2 / (special.gamma(1 / SHAPES) * special.gamma(3 / SHAPES))


def _fit_asymmetric_gaussian(values: Array) -> list[float]:
    """Shape, mean, and left and right variance of an asymmetric generalised Gaussian, by its moments."""
    left, right = (
        np.sqrt((side**2).sum() / max(side.size, 1)) + 1e-6 for side in (values[values < 0], values[values > 0])
    )
    skew = left / right
    ratio = np.abs(values).mean() ** 2 / ((values**2).mean() + 1e-12) * (skew**3 + 1) * (skew + 1) / (skew**2 + 1) ** 2
    nearest = np.abs(RATIOS - ratio).argmin()
    return [SHAPES[nearest], (right - left) * np.sqrt(RATIOS[nearest]), left**2, right**2]


def _compute_scale_statistics(grey: Array) -> list[float]:
    mean = ndimage.gaussian_filter(grey, 7 / 6, radius=3)
    normalized = (grey - mean) / (np.sqrt(np.abs(ndimage.gaussian_filter(grey**2, 7 / 6, radius=3) - mean**2)) + 1)
    products = (normalized * np.roll(normalized, shift, (0, 1)) for shift in ((0, 1), (1, 0), (1, 1), (1, -1)))
    statistics = [_fit_asymmetric_gaussian(normalized)[0], float(normalized.var())]
    return statistics + [statistic for product in products for statistic in _fit_asymmetric_gaussian(product)]


def compute_brisque_features(path: Path) -> list[float]:
    """Of the middle frame."""
    picture = Image.fromarray(cut_clip(path, 0).frames[0]).convert("F")
    half = picture.resize((picture.width // 2, picture.height // 2))
    return _compute_scale_statistics(np.asarray(picture, float)) + _compute_scale_statistics(np.asarray(half, float))
