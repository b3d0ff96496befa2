"""Encoding of video files, always with colour tags."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import cast

import av
from av.video.frame import VideoFrame
from av.video.stream import VideoStream

from .filters import ACCURATE_SCALE_FLAGS, apply_filters
from .sample import Pixels

TIME_BASE = Fraction(1, 60_000)
BT709, LIMITED_RANGE = 1, 1


@dataclass(frozen=True)
class Encoding:
    codec: str
    options: Mapping[str, str] = field(default_factory=dict)
    pixel_format: str = "yuv420p"


LOSSLESS = Encoding("libx264", {"qp": "0", "preset": "ultrafast"})
LOSSLESS_RGB = Encoding("libx264rgb", LOSSLESS.options, "rgb24")


def make_h264_encoding(crf: float, preset: str = "veryfast") -> Encoding:
    return Encoding("libx264", {"crf": str(crf), "preset": preset})


def make_frame(seconds: float, pixels: Pixels) -> VideoFrame:
    frame = VideoFrame.from_ndarray(pixels, format="rgb24")
    frame.pts, frame.time_base = round(seconds / TIME_BASE), TIME_BASE
    return frame


def write_video(path: Path, frames: Iterable[VideoFrame], fps: Fraction, encoding: Encoding) -> None:
    """Encode RGB `frames` from `make_frame` into the container that the suffix of `path` selects."""
    is_yuv = encoding.pixel_format.startswith("yuv")
    yuv_filters = [
        "crop=trunc(iw/2)*2:trunc(ih/2)*2:0:0",
        f"scale=out_color_matrix=bt709:out_range=tv:flags=bicubic+{ACCURATE_SCALE_FLAGS}",
    ]
    converted_frames = apply_filters(frames, [*(yuv_filters if is_yuv else []), f"format={encoding.pixel_format}"])
    first_frame = next(converted_frames)
    with av.open(path, "w", container_options={"movflags": "faststart"} if path.suffix == ".mp4" else {}) as container:
        stream = cast(VideoStream, container.add_stream(encoding.codec, fps, dict(encoding.options)))
        encoder = stream.cctx
        encoder.width, encoder.height, encoder.pix_fmt = first_frame.width, first_frame.height, encoding.pixel_format
        encoder.time_base, encoder.thread_type = TIME_BASE, "AUTO"
        if is_yuv:
            encoder.colorspace = encoder.color_primaries = encoder.color_trc = BT709
            encoder.color_range = LIMITED_RANGE
        for frame in chain([first_frame], converted_frames, [None]):
            container.mux(stream.encode(frame))
