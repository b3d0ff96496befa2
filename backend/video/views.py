"""The views of a key frame that the models receive."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .sample import Pixels

GRID_SIDE = 7
PATCH_SIDE = 32
VIEW_SIDE = GRID_SIDE * PATCH_SIDE


def resize_whole_frame(picture: Image.Image, side: int) -> Pixels:
    return np.asarray(picture.resize((side, side), Image.Resampling.BICUBIC, reducing_gap=2))


def build_mosaic(picture: Image.Image, screen_lines: int, seed: int) -> Pixels:
    """Return a 7×7 grid of patches, as they appear when `picture` fills a 16:9 screen of `screen_lines`.

    Patches are cut in screen coordinates. A 360p rendition therefore scores below its 1080p source, and every size of
    one video gives patches from the same positions.
    """
    zoom = min(screen_lines * 16 / 9 / max(picture.size), screen_lines / min(picture.size))
    size = np.array(picture.size)
    patch_size = np.minimum(PATCH_SIDE / zoom, size)  # in the picture's own pixels
    corners = np.round(_sample_patch_positions(seed) * (size - patch_size) * zoom) / zoom
    mosaic = Image.new("RGB", (VIEW_SIDE, VIEW_SIDE))
    for index, box in enumerate(np.hstack([corners, np.minimum(corners + patch_size, size)]).tolist()):
        patch = picture.resize((PATCH_SIDE, PATCH_SIDE), Image.Resampling.BICUBIC, box)
        mosaic.paste(patch, (index % GRID_SIDE * PATCH_SIDE, index // GRID_SIDE * PATCH_SIDE))
    return np.asarray(mosaic)


def _sample_patch_positions(seed: int) -> NDArray[np.float64]:
    """Return (49, 2) positions (x, y) from 0 to 1, one in each grid cell.

    They are symmetric about the vertical axis, so a mirrored video gives the mirrored mosaic.
    """
    # RandomState's stream is stable across NumPy releases, as cached features require.
    offsets = np.random.RandomState(seed).rand(GRID_SIDE, GRID_SIDE, 2)
    center = GRID_SIDE // 2
    offsets[:, :center:-1] = offsets[:, :center] * (-1, 1) + (1, 0)
    offsets[:, center, 0] = 0.5
    cells = np.stack(np.meshgrid(range(GRID_SIDE), range(GRID_SIDE)), axis=-1)
    return np.asarray((cells + offsets).reshape(-1, 2) / GRID_SIDE)


def split_patches(mosaics: Pixels) -> Pixels:
    """(screens, 224, 224, 3) → (screens, 49, 32, 32, 3)"""
    grids = mosaics.reshape(-1, GRID_SIDE, PATCH_SIDE, GRID_SIDE, PATCH_SIDE, 3).swapaxes(2, 3)
    return grids.reshape(-1, GRID_SIDE**2, PATCH_SIDE, PATCH_SIDE, 3)
