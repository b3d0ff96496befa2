"""The data that is read from a video for the models. This module imports no decoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]
FaultKind = Literal["black", "frozen", "drop"]

DEFAULT_KEY_FRAME_COUNT = 4
SCREEN_LINES = (540, 1080, 2160)  # the screens that mosaics are cut from
# The entries of `Sample.motion`. All are 0 for a still.
MOTION_STATISTICS = (
    "activity",  # log of how much the picture changes in a quarter of a second
    "frozen",  # 1 if the whole video is one picture
    "hold",  # log of a picture's time on screen over 1/60 s: 0.69 at 30 fps, 3.0 at 3 fps
    "stutter",  # how much that log differs from one picture to the next
    "shake",  # log of how far the whole picture moves back and forth
    "flicker",  # log of how far its brightness does
    "pan",  # log of how fast it moves steadily
    "temporal_information",  # ITU-T P.910's, in levels, between distinct pictures of the scan
)


@dataclass(frozen=True)
class Sampling:
    run_frames: int  # the length of `Segment.run`; 0 keeps none
    whole_side: int  # pixels along each side of the whole-frame view
    key_frame_count: int = DEFAULT_KEY_FRAME_COUNT  # of a video of medium duration; see `key_frames.plan_windows`


@dataclass(frozen=True)
class VideoInfo:
    """The properties of a file. `width` and `height` are as displayed: rotated, with square pixels."""

    container: str
    codec: str
    pixel_format: str
    width: int
    height: int
    frames: int
    seconds: float
    size_bytes: int
    hdr: bool = False
    interlaced: bool = False
    stream_bytes: int | None = None  # the video packets alone; None in records written by 0.2.0

    @property
    def fps(self) -> float | None:
        return self.frames / self.seconds if self.frames > 1 else None

    @property
    def kilobits_per_second(self) -> float | None:
        """The bitrate of the video stream, without audio. None for a still, or if `stream_bytes` is unknown."""
        return self.stream_bytes * 8 / 1000 / self.seconds if self.stream_bytes and self.frames > 1 else None


@dataclass(frozen=True)
class Fault:
    """An interval in which the video is black, frozen, or drops in quality. `start` and `end` are in seconds."""

    kind: FaultKind
    start: float
    end: float


@dataclass(frozen=True)
class Segment:
    """One key frame without its black bars, reduced to what the models and heads read."""

    seconds: float  # a time at which the key frame is on screen
    weight: float  # the fraction of the duration that it represents
    whole: Pixels  # (side, side, 3)
    mosaics: Pixels  # (screens, 224, 224, 3)
    run: Pixels  # (up to run_frames, 224, 224, 3): the pictures that lead up to the key frame, at 30 a second
    detail: Floats  # metrics.compute_detail_spectrum
    metrics: Floats  # metrics.METRICS


@dataclass(frozen=True)
class Sample:
    info: VideoInfo
    # In order of time, with weights that sum to 1. A long video's are loaded from disk at each access.
    segments: Sequence[Segment]
    faults: tuple[Fault, ...]
    motion: Floats  # MOTION_STATISTICS
    thumbnail: Floats  # (28, 28): the time-averaged grey picture, in levels from 0 to 255
    needs_prior: bool = True  # whether extraction runs the language model
