"""One interface to the frames of every supported kind of input."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Protocol

import av
import numpy as np
from av.video.frame import VideoFrame
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from ..errors import UnreadableVideoError
from ..raw_formats import resolve_raw_format
from . import limits
from .container import open_video
from .decode import VideoFile
from .display import DisplayConverter, Size
from .frame_directory import FrameDirectory
from .images import FORMATS, ImageFile
from .sample import Pixels


class Media(Protocol):
    container: str
    codec: str
    pixel_aspect: Fraction
    times: NDArray[np.float64]  # (frame_count + 1,): the start of each frame in seconds, then the end of the last
    stream_bytes: int  # the video stream alone, without audio or container overhead
    interlaced: bool  # known once the frames are decoded

    def decode_frames(self) -> Iterator[VideoFrame]:
        """Yield `len(times) - 1` progressive, opaque frames in display order."""

    def find_largest_frame(self) -> VideoFrame:
        """Return the first frame of the largest size, which is the size that the video is displayed at."""


@contextmanager
def open_media(path: Path) -> Iterator[Media]:
    """Open `path`. Decoding errors in the block become an `UnreadableVideoError`, whose message omits the file name."""
    try:
        yield _create_media(path)
    except (av.FFmpegError, OSError, EOFError, SyntaxError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UnreadableVideoError(f"is damaged or incomplete ({cause}). Copy or export it again.") from error


def _create_media(path: Path) -> Media:
    raw_format = resolve_raw_format(path)
    if raw_format and raw_format.fps and path.is_dir():
        return FrameDirectory(path, raw_format.fps)
    if not raw_format:
        with suppress(UnidentifiedImageError):
            return ImageFile(path)
    return VideoFile(path)


def check_header(path: Path) -> None:
    """Refuse a file that is not a video, or that exceeds a limit, by reading only its header."""
    if path.is_dir():
        return  # each frame is checked as it is decoded
    with suppress(UnidentifiedImageError), Image.open(path, formats=FORMATS) as image:
        limits.check_size(*image.size)
        return
    with open_video(path):
        pass


def count_stream_bytes(path: Path) -> int:
    """Return the size of the video stream's packets, without decoding them."""
    with open_media(path) as media:
        return media.stream_bytes


def get_average_fps(media: Media) -> Fraction:
    return Fraction((len(media.times) - 1) / media.times[-1]).limit_denominator(1001)


def create_converter(media: Media) -> DisplayConverter:
    return DisplayConverter(media.find_largest_frame(), media.pixel_aspect)


def decode_pictures(
    media: Media, size: Size | None = None, start_index: int = 0, stop_index: int | None = None
) -> Iterator[Pixels]:
    """Yield the displayed RGB pictures from `start_index` up to `stop_index`, at full size or resized to `size`."""
    converter = create_converter(media)
    return (converter.convert_frame(frame, size) for frame in islice(media.decode_frames(), start_index, stop_index))
