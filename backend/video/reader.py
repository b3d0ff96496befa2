"""From a file to its Sample, in one sequential decode."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from ..files import get_input_size
from .faults import find_faults
from .hdr import is_hdr
from .isolation import compute_decode_timeout, iterate_in_subprocess
from .media import open_media
from .motion import compute_motion_statistics
from .sample import Sample, Sampling, Segment, VideoInfo
from .sampler import Sampler
from .spool import SpooledList
from .structure import find_structure

PROGRESS_INTERVAL_SECONDS = 0.5

type ProgressCallback = Callable[[float, float], None]  # the seconds of video decoded so far, and in total


class _DecodeProgress(NamedTuple):
    decoded_seconds: float
    total_seconds: float


type _Messages = Generator[_DecodeProgress | Segment | Sample]


def read_sample(path: Path, sampling: Sampling, on_progress: ProgressCallback | None = None) -> Sample:
    """Decode `path` in this process. An exception from `on_progress` cancels the decode."""
    return _collect_sample(_generate_messages(path, sampling), on_progress)


def read_sample_in_subprocess(path: Path, sampling: Sampling, on_progress: ProgressCallback | None = None) -> Sample:
    """Like `read_sample`, in a worker process. Each progress report restarts the timeout, so duration is no limit."""
    messages = iterate_in_subprocess(compute_decode_timeout(path), _generate_messages, path, sampling)
    return _collect_sample(messages, on_progress)


def _collect_sample(messages: _Messages, on_progress: ProgressCallback | None) -> Sample:
    segments: SpooledList[Segment] = SpooledList()
    with closing(messages):
        for message in messages:
            if isinstance(message, Segment):
                segments.append(message)
            elif isinstance(message, Sample):
                sample = replace(message, segments=segments)
            elif on_progress:
                on_progress(*message)
    return sample


def _generate_messages(path: Path, sampling: Sampling) -> _Messages:
    """Yield progress, then each segment, then the Sample without its segments, so that no message is large."""
    with open_media(path) as media:
        duration = float(media.times[-1])
        frames = media.decode_frames()
        first_frame = next(frames)
        sampler = Sampler(media, first_frame, sampling)
        report_time = monotonic()
        for index, frame in enumerate(chain([first_frame], frames)):
            sampler.add_frame(frame)
            if monotonic() - report_time >= PROGRESS_INTERVAL_SECONDS:
                yield _DecodeProgress(float(media.times[index + 1]), duration)
                report_time = monotonic()
        signals = sampler.scanner.get_signals()
        structure = find_structure(signals)
        yield from sampler.finish(structure)
    info = VideoInfo(
        container=media.container,
        codec=media.codec,
        pixel_format=first_frame.format.name,
        width=sampler.converter.size[0],
        height=sampler.converter.size[1],
        frames=len(media.times) - 1,
        seconds=duration,
        size_bytes=get_input_size(path),
        hdr=is_hdr(first_frame),
        interlaced=media.interlaced,
        stream_bytes=media.stream_bytes,
    )
    faults = find_faults(structure) if info.frames > 1 else ()
    motion = compute_motion_statistics(signals, structure, faults)
    yield Sample(info, (), faults, motion, sampler.scanner.compute_scene_thumbnail())
