"""The options for raw video and frame directories, which several commands share."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from ..backend.raw_formats import list_frame_files
from .output import print_error

Fps = Annotated[
    str | None, Option(metavar="RATE", help="The frame rate of raw video. Reads a directory of frames as one clip.")
]
Size = Annotated[str | None, Option(metavar="WxH", help="The frame size of raw .yuv video.")]
PixelFormat = Annotated[
    str | None, Option("--pixel-format", "--pix-fmt", metavar="NAME", help="That of raw .yuv video. Default: yuv420p.")
]


def print_frame_directory_hint(paths: Iterable[Path], fps: str | None) -> None:
    """Say how to read numbered images as a clip, if one of `paths` holds some and `fps` is not given."""
    if fps is not None:
        return
    for path in paths:
        with suppress(OSError):
            if frame_count := len(list_frame_files(path)):
                print_error(f"{path} holds {frame_count} numbered images, read as stills. Pass --fps for one clip.")
                return
