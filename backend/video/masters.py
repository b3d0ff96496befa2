"""Short lossless cuts of source videos, from which ladders of distortions are made."""

import importlib.util
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np

from .container import to_fraction
from .encode import LOSSLESS, LOSSLESS_RGB, Encoding, make_frame, write_video
from .media import decode_pictures, get_average_fps, open_media
from .sample import Pixels

MAX_CUT_PIXELS = 3 * 10**8  # a cut is held in memory: 36 frames of 4K


@dataclass(frozen=True)
class Clip:
    """Frames in memory, and how they will be stored."""

    frames: list[Pixels]  # each (height, width, 3)
    fps: Fraction
    encoding: Encoding = LOSSLESS

    def write(self, path: Path) -> None:
        timed = (make_frame(float(number / self.fps), pixels) for number, pixels in enumerate(self.frames))
        encoding = self.encoding
        if encoding.codec == "libx265" and len(self.frames) < 3:  # or x265 stamps them with uninitialised times
            encoding = replace(encoding, options={**encoding.options, "bf": "0"})
        write_video(path, timed, self.fps, encoding)


def cut_clip(source: Path, seconds: float, position: float = 0.5) -> Clip:
    """That many seconds of any readable file, from its start (position 0) to its end (1)."""
    with open_media(source) as media:
        total = len(media.times) - 1
        fps = get_average_fps(media)
        length = min(max(round(seconds * fps), 1), total)
        start = round((total - length) * position)
        pictures = decode_pictures(media, start_index=start, stop_index=start + length)
        first = next(pictures)
        max_count = max(MAX_CUT_PIXELS // first[..., 0].size, 1)
        return Clip(list(islice(chain([first], pictures), max_count)), fps)


def write_master(clip: Clip, path: Path) -> None:
    Clip(clip.frames, clip.fps, LOSSLESS_RGB).write(path)


def read_master(path: Path) -> Clip:
    """A master is plain RGB at a constant rate, which decord reads correctly. It has no macOS or Arm build."""
    return read_with_decord(path) if importlib.util.find_spec("decord") else read_with_pyav(path)


def read_with_decord(path: Path) -> Clip:
    import decord  # here, because torch can crash if it is imported after decord

    reader = decord.VideoReader(str(path))
    frames = [reader.next().asnumpy() for _ in range(len(reader))]
    return Clip(frames, Fraction(reader.get_avg_fps()).limit_denominator(1001))


def read_with_pyav(path: Path) -> Clip:
    with av.open(path) as container:
        frames = [np.asarray(frame.to_ndarray(format="rgb24"), np.uint8) for frame in container.decode(video=0)]
        return Clip(frames, to_fraction(container.streams.video[0].average_rate).limit_denominator(1001))
