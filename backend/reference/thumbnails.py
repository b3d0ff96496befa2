"""Small luma images of every frame, on which videos are aligned. They stay on disk, so memory use is bounded."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..video.filters import apply_filters
from ..video.media import open_media
from .frames import decode_upright_frames

THUMBNAIL_WIDTH, THUMBNAIL_HEIGHT = 64, 36
LEVELS_PER_STEP = 257  # 16-bit values for each 8-bit level; the extra precision separates nearly static frames
NOISE_STD = 4  # in 8-bit levels; keeps standardisation from amplifying a flat frame's noise
RETAINED_MEAN_FRACTION = 0.05  # enough to order the frames of a fade

type FloatArray = NDArray[np.float64]
type IndexArray = NDArray[np.int64]


@dataclass(frozen=True)
class Thumbnails:
    pixels_path: Path  # raw uint16, shape (frame_count, THUMBNAIL_HEIGHT × THUMBNAIL_WIDTH)
    start_seconds: FloatArray  # of each frame, according to the file's timestamps

    def __len__(self) -> int:
        return len(self.start_seconds)

    def load_standardized(self, indices: slice | IndexArray) -> FloatArray:
        """Return one row per frame, scaled to unit variance, so that range and brightness barely matter."""
        pixels = np.memmap(self.pixels_path, "<u2", "r").reshape(len(self), -1)[indices] / LEVELS_PER_STEP
        offsets = (1 - RETAINED_MEAN_FRACTION) * pixels.mean(axis=1, keepdims=True)
        return np.asarray((pixels - offsets) / np.sqrt(pixels.var(axis=1, keepdims=True) + NOISE_STD**2))


def sample_indices(total_count: int, max_count: int) -> IndexArray:
    return np.unique(np.linspace(0, total_count - 1, max_count).round().astype(np.int64))


def write_thumbnails(video_path: Path, pixels_path: Path) -> Thumbnails:
    scale_filters = [f"scale={THUMBNAIL_WIDTH}:{THUMBNAIL_HEIGHT}:flags=area", "format=gray16le"]
    with open_media(video_path) as media, pixels_path.open("wb") as file:
        for thumbnail in apply_filters(decode_upright_frames(media), scale_filters):
            file.write(thumbnail.to_ndarray().tobytes())
        return Thumbnails(pixels_path, media.times[:-1])
