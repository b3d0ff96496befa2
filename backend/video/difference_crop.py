"""Crops of two videos of one scene, at the moment and position where they differ most."""

import io
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from .media import create_converter, open_media

SAMPLE_COUNT = 5
MAX_SEARCHED_SECONDS = 30  # from the start, which bounds the decoding time
CROP_WIDTH, CROP_HEIGHT = 256, 160
BLOCK_SIZE = 16  # crops are aligned to this grid


@dataclass(frozen=True)
class DifferenceCrop:
    images: tuple[bytes, bytes]  # PNG, which adds no artifacts of its own
    seconds: float
    left: int  # in pixels of the larger video
    top: int


def crop_largest_difference(first_path: Path, second_path: Path) -> DifferenceCrop:
    """Compare `SAMPLE_COUNT` frames at equal times. The smaller video is enlarged, as in the player."""
    paths = (first_path, second_path)
    times = (np.arange(SAMPLE_COUNT) + 0.5) / SAMPLE_COUNT * min(MAX_SEARCHED_SECONDS, *map(_read_duration, paths))
    candidates = []
    for seconds, *images in zip(times, *(_read_images(path, times.tolist()) for path in paths), strict=True):
        size = max((image.size for image in images), key=lambda size: size[0] * size[1])
        first, second = (image.resize(size, Image.Resampling.BICUBIC) for image in images)
        difference, left, top = _find_largest_difference(first, second)
        box = (left, top, min(left + CROP_WIDTH, size[0]), min(top + CROP_HEIGHT, size[1]))
        crops = (_encode_png(first.crop(box)), _encode_png(second.crop(box)))
        candidates.append((difference, DifferenceCrop(crops, float(seconds), left, top)))
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _read_duration(path: Path) -> float:
    with open_media(path) as media:
        return float(media.times[-1])


def _read_images(path: Path, times: list[float]) -> list[Image.Image]:
    with open_media(path) as media:
        indices = (np.searchsorted(media.times[:-1], times, side="right") - 1).clip(0).tolist()
        converter, frames = create_converter(media), enumerate(islice(media.decode_frames(), indices[-1] + 1))
        images = {index: Image.fromarray(converter.convert_frame(frame)) for index, frame in frames if index in indices}
    return [images[index] for index in indices]


def _find_largest_difference(first: Image.Image, second: Image.Image) -> tuple[float, int, int]:
    """Return the largest mean absolute difference of luma over a crop, and that crop's left and top."""
    difference = np.abs(np.asarray(first.convert("L"), np.float32) - np.asarray(second.convert("L"), np.float32))
    blocks = np.asarray(Image.fromarray(difference).reduce(BLOCK_SIZE))
    window = np.minimum((CROP_HEIGHT // BLOCK_SIZE, CROP_WIDTH // BLOCK_SIZE), blocks.shape)
    means = np.lib.stride_tricks.sliding_window_view(blocks, tuple(window)).mean(axis=(2, 3))
    row, column = np.unravel_index(means.argmax(), means.shape)
    return float(means.max()), int(column) * BLOCK_SIZE, int(row) * BLOCK_SIZE


def _encode_png(image: Image.Image) -> bytes:
    image.save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()
