"""Stills and animated images, through Pillow: FFmpeg reads no animated WebP, and does not report a truncated JPEG."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from av.video.frame import VideoFrame
from PIL import Image, ImageOps, ImageSequence

from . import limits
from .alpha import composite_on_black

FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
ANIMATED_FORMATS = {"PNG", "WEBP", "GIF", "AVIF"}  # further pages of the others are previews or depth maps
# Browsers show a frame for 100 ms if its duration is 10 ms or less.
MIN_DURATION_MS, DEFAULT_DURATION_MS = 10, 100
# A float or 32-bit image does not state its white level. Filters overshoot, so a level covers twice its value.
WHITE_LEVELS = (1, 2**8 - 1, 2**16 - 1, 2**31 - 1)

Image.MAX_IMAGE_PIXELS = None  # limits.check_size refuses an image before any pixel is decoded


class ImageFile:
    """A `Media` that Pillow decodes. Raises `PIL.UnidentifiedImageError` for any other file."""

    pixel_aspect = Fraction(1)
    interlaced = False

    def __init__(self, path: Path) -> None:
        self._path = path
        self.stream_bytes = path.stat().st_size
        with Image.open(path, formats=FORMATS) as image:
            limits.check_size(*image.size)
            self.container = self.codec = str(image.format).lower()
            self.times = np.cumsum([0.0, *map(_get_frame_duration, _iterate_pages(image))])
        limits.check_duration(self.times[-1])

    def decode_frames(self) -> Iterator[VideoFrame]:
        with Image.open(self._path, formats=FORMATS) as image:
            yield from map(convert_image, _iterate_pages(image))

    def find_largest_frame(self) -> VideoFrame:
        return next(self.decode_frames())


def convert_image(image: Image.Image) -> VideoFrame:
    """Convert `image` to an upright, opaque frame of 8 bits per channel."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # Pillow would clip these grey modes to 0–255 without scaling
        image = _scale_to_8_bits(image)
    if image.has_transparency_data:
        return composite_on_black(VideoFrame.from_ndarray(np.asarray(image.convert("RGBA")), format="rgba"))
    return VideoFrame.from_ndarray(np.asarray(image.convert("RGB")), format="rgb24")


def _iterate_pages(image: Image.Image) -> Iterator[Image.Image]:
    return ImageSequence.Iterator(image) if image.format in ANIMATED_FORMATS else iter([image])


def _get_frame_duration(page: Image.Image) -> float:
    page.load()
    milliseconds = float(page.info.get("duration", 0))
    return (milliseconds if milliseconds > MIN_DURATION_MS else DEFAULT_DURATION_MS) / 1000


def _scale_to_8_bits(image: Image.Image) -> Image.Image:
    values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
    peak = float(values.max())
    inferred_level = next((level for level in WHITE_LEVELS if peak <= 2 * level), peak)
    white_level = 2**16 - 1 if image.mode.startswith("I;16") else inferred_level
    return Image.fromarray(np.clip(values * (255 / white_level), 0, 255).round().astype(np.uint8))
