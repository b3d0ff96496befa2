"""A directory of numbered images, read as one clip."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from av.video.frame import VideoFrame
from PIL import Image

from ..errors import UnreadableVideoError
from ..raw_formats import FRAME_DIRECTORY_CONTAINER, list_frame_files
from . import limits
from .images import FORMATS, convert_image


class FrameDirectory:
    """A `Media` that shows each image for 1 / `fps` seconds. Gaps in the numbering are closed."""

    container = FRAME_DIRECTORY_CONTAINER
    pixel_aspect = Fraction(1)
    interlaced = False

    def __init__(self, directory: Path, fps: Fraction) -> None:
        self._paths = list_frame_files(directory)
        self.codec = self._paths[0].suffix.lower().removeprefix(".")
        self.times = np.arange(len(self._paths) + 1) / float(fps)
        self.stream_bytes = sum(path.stat().st_size for path in self._paths)
        limits.check_duration(self.times[-1])

    def decode_frames(self) -> Iterator[VideoFrame]:
        first_size = None
        for path in self._paths:
            frame = _decode_image(path)
            first_size = first_size or (frame.width, frame.height)
            if (frame.width, frame.height) != first_size:
                raise UnreadableVideoError(
                    f"has frames of different sizes: {path.name} is {frame.width}×{frame.height}, and "
                    f"{self._paths[0].name} is {first_size[0]}×{first_size[1]}. Leave out fps to score them as stills."
                )
            yield frame

    def find_largest_frame(self) -> VideoFrame:
        return next(self.decode_frames())


def _decode_image(path: Path) -> VideoFrame:
    try:
        with Image.open(path, formats=FORMATS) as image:
            limits.check_size(*image.size)
            return convert_image(image)
    except (OSError, SyntaxError) as error:
        raise UnreadableVideoError(f"has a damaged frame, {path.name}. Copy or export it again.") from error
