"""The seven of LMM-PVQA's nine low-level metrics that describe one picture, and its detail at each screen size.

The paper names the nine without formulas, so these are the usual ones. Levels run from 0 to 255.
"""

import numpy as np

from .sample import SCREEN_LINES, Floats, Pixels
from .views import PATCH_SIDE, split_patches

METRICS = (
    "blockiness",
    "blur",
    "contrast",
    "noise",
    "colourfulness",
    "luminance",
    "spatial_information",
)
LUMA_WEIGHTS = np.array([0.2126, 0.7152, 0.0722], np.float32)
BAND_EDGES = (1, 2, 4, 6, 8, 12, 17)  # cycles per patch
EPSILON = 1e-3


def compute_luma(pixels: Pixels) -> Floats:
    return (pixels.reshape(-1, 3).astype(np.float32) @ LUMA_WEIGHTS).reshape(pixels.shape[:-1])


def compute_metrics(picture: Pixels, whole: Pixels, mosaics: Pixels) -> Floats:
    """METRICS of one segment. Those that depend on scale are taken on the 1080-line screen."""
    patches, overview = compute_luma(split_patches(mosaics)[SCREEN_LINES.index(1080)]), compute_luma(whole)
    values = {
        "blockiness": compute_blockiness(picture),
        "blur": compute_blur(patches),
        "contrast": overview.std(),
        "noise": compute_noise(patches),
        "colourfulness": compute_colourfulness(whole),
        "luminance": overview.mean(),
        "spatial_information": compute_spatial_information(patches),
    }
    return np.array([values[name] for name in METRICS], np.float32)


def compute_blockiness(picture: Pixels) -> float:
    """How far the steps along an 8-pixel grid exceed the typical step; 0 without blocks."""
    excess = []
    for green in (picture[..., 1], picture[..., 1].T):
        lines = green[:: max(len(green) // 128, 1)].astype(np.float32)
        steps = np.abs(np.diff(lines)).mean(axis=0)
        by_phase = steps[: len(steps) // 8 * 8].reshape(-1, 8).mean(axis=0) + EPSILON
        excess.append(by_phase.max() / np.median(by_phase) - 1)
    return float(np.mean(excess))


def compute_blur(patches: Floats) -> float:
    """Crété-Roffet et al. (2007): the share of pixel-to-pixel variation that survives a 9-pixel box blur."""
    shares = []
    for lines in (patches, patches.swapaxes(1, 2)):
        sharp = np.abs(np.diff(lines))[..., 4:-4]
        blurred = np.abs(lines[..., 9:] - lines[..., :-9]) / 9
        shares.append((np.minimum(sharp, blurred).sum() + EPSILON) / (sharp.sum() + EPSILON))
    return float(max(shares))


def compute_noise(patches: Floats) -> float:
    """Immerkær (1996): the noise's standard deviation, from a filter that cancels smooth structure."""
    residual = np.diff(np.diff(patches, n=2, axis=1), n=2, axis=2)
    return float(np.sqrt(np.pi / 2) / 6 * np.abs(residual).mean())


def compute_colourfulness(pixels: Pixels) -> float:
    """Hasler and Süsstrunk (2003)."""
    red, green, blue = np.moveaxis(pixels[::2, ::2].astype(np.float32), -1, 0)
    rg, yb = red - green, (red + green) / 2 - blue
    return float(np.hypot(rg.std(), yb.std()) + 0.3 * np.hypot(rg.mean(), yb.mean()))


def compute_spatial_information(patches: Floats) -> float:
    """ITU-T P.910: the standard deviation of the Sobel magnitude."""
    across, down = patches[:, :, 2:] - patches[:, :, :-2], patches[:, 2:] - patches[:, :-2]
    across = across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:]
    down = down[:, :, :-2] + 2 * down[:, :, 1:-1] + down[:, :, 2:]
    return float(np.hypot(across, down).std())


def compute_detail_spectrum(mosaics: Pixels) -> Floats:
    """(screens × bands,): log amplitude by spatial frequency. On the largest screen it tells 4K from 1080p."""
    patches = compute_luma(split_patches(mosaics))
    window = np.outer(np.hanning(PATCH_SIDE), np.hanning(PATCH_SIDE)).astype(np.float32)
    centred = patches - patches.mean(axis=(2, 3), keepdims=True)
    power = np.abs(np.fft.rfft2(centred * window)) ** 2 / (window**2).sum()
    cycles = np.hypot(
        *np.meshgrid(np.fft.rfftfreq(PATCH_SIDE, 1 / PATCH_SIDE), np.fft.fftfreq(PATCH_SIDE, 1 / PATCH_SIDE))
    )
    band = np.digitize(cycles, BAND_EDGES)
    by_band = np.stack([power[..., band == index].mean(axis=-1) for index in range(1, len(BAND_EDGES))], axis=-1)
    # The floor is about the power of 8-bit rounding, which nobody can see.
    return np.asarray(0.5 * np.log(by_band + 0.5).mean(axis=1).ravel(), np.float32)
