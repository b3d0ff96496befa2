"""The state of one pass over a video: its scan, the frames that may become key frames, and the finished segments."""

import heapq
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np
from av.video.frame import VideoFrame

from .bars import crop_bars
from .display import DisplayConverter
from .drops import DAMAGE_DEPTH, MAX_DROP_SECONDS, MIN_EDGE_SIMILARITY, MIN_TEXTURE_STEP, find_drops
from .faults import find_faults
from .key_frames import compute_weights, plan_windows, select_key_times
from .media import Media
from .quantizer import read_quantizer
from .sample import Pixels, Sampling, Segment
from .scan import STRIP_SIZE, THUMBNAIL_SIDE, Scanner
from .segments import build_segment
from .spool import SpooledList
from .structure import MAX_BLACK_LEVEL, Structure, find_structure
from .views import VIEW_SIDE

CONTEXT_SECONDS = MAX_DROP_SECONDS  # scanned on both sides of a window before its key frames are chosen
MAX_DROP_CANDIDATES = 6
SEGMENT_THREAD_COUNT = 2  # about half of the work holds the GIL
RUN_FPS = 29.9  # off the usual frame grids


@dataclass(frozen=True, order=True)
class _Candidate:
    seconds: float
    frame: VideoFrame = field(compare=False)
    run: tuple[Pixels, ...] = field(compare=False)  # the small pictures that lead up to `frame`


class Sampler:
    """Takes every frame of `media` in order. The frames that it retains are bounded, whatever the duration."""

    def __init__(self, media: Media, first_frame: VideoFrame, sampling: Sampling) -> None:
        self._media, self._sampling = media, sampling
        self._is_still = len(media.times) == 2
        self.converter = DisplayConverter(first_frame, media.pixel_aspect)
        self.scanner = Scanner(media.times, self.converter.size[0] / self.converter.size[1])
        self._max_pixel_count = first_frame.width * first_frame.height
        windows = [np.zeros((1, 3))] if self._is_still else plan_windows(media.times[-1], sampling.key_frame_count)
        self._windows = deque(windows)
        self._candidate_times = deque(np.concatenate(self._windows).ravel().tolist())
        self._candidates: dict[float, _Candidate] = {}
        self._drop_candidates: list[tuple[float, _Candidate]] = []  # a min-heap by the size of the texture step
        self._damage_end = 0.0
        self._previous: _Candidate | None = None
        self._run: deque[Pixels] = deque(maxlen=sampling.run_frames)
        self._key_times: list[float] = []
        self._segments: SpooledList[Segment] = SpooledList()

    def add_frame(self, frame: VideoFrame) -> None:
        start, end = self._media.times[self.scanner.frame_count :][:2].tolist()
        if frame.width * frame.height > self._max_pixel_count:
            self._max_pixel_count = frame.width * frame.height
            self.converter = DisplayConverter(frame, self._media.pixel_aspect)
        strip_size = min(STRIP_SIZE[0], self.converter.size[0]), STRIP_SIZE[1]
        if frame.is_corrupt:
            self._damage_end = start + MAX_DROP_SECONDS
        elif frame.key_frame:  # an error propagates through prediction until the next keyframe
            self._damage_end = start
        self.scanner.add_frame(
            self.converter.convert_to_grey(frame, (THUMBNAIL_SIDE, THUMBNAIL_SIDE), "area"),
            self.converter.convert_to_grey(frame, strip_size, "neighbor"),
            is_damaged=start < self._damage_end,
            quantizer=read_quantizer(frame),
        )
        self._extend_run(frame, start, end)
        current = _Candidate(start, frame, tuple(self._run))
        self._retain_drop_candidate(current)
        while self._candidate_times and self._candidate_times[0] < end:
            seconds = self._candidate_times.popleft()
            self._candidates[seconds] = replace(current, seconds=seconds)
            self._close_windows(seconds)
        self._close_windows(start)

    def finish(self, structure: Structure) -> Iterator[Segment]:
        """Yield the segments in order of time, with weights that sum to 1. `structure` is that of the whole video."""
        self._close_windows(np.inf)
        weights = compute_weights(np.array(self._key_times), structure)
        drop_segments = self._build_drop_segments(structure)
        weights *= 1 - sum(segment.weight for segment in drop_segments)
        segments = (replace(segment, weight=float(w)) for segment, w in zip(self._segments, weights, strict=True))
        return heapq.merge(segments, drop_segments, key=lambda segment: segment.seconds)

    def _extend_run(self, frame: VideoFrame, start: float, end: float) -> None:
        """Sample the run by time, so that it does not depend on the frame rate."""
        tick_count = min(int(np.ceil(end * RUN_FPS) - np.ceil(start * RUN_FPS)), self._sampling.run_frames)
        if tick_count:
            self._run.extend([self.converter.convert_frame(frame, (VIEW_SIDE, VIEW_SIDE))] * tick_count)

    def _retain_drop_candidate(self, current: _Candidate) -> None:
        """Keep the worse frame of each of the largest texture steps. A drop is known only after it has ended."""
        previous, self._previous = self._previous, current
        if previous is None:
            return
        signals = self.scanner.get_signals(self.scanner.frame_count - 2)
        step = float(signals.texture[1] - signals.texture[0])
        is_continuous = signals.similarity[1] >= MIN_EDGE_SIMILARITY and min(signals.peak_level) > MAX_BLACK_LEVEL
        if current.frame.is_corrupt:
            step, is_continuous = -DAMAGE_DEPTH, True
        if is_continuous and abs(step) >= MIN_TEXTURE_STEP:
            heapq.heappush(self._drop_candidates, (abs(step), previous if step > 0 else current))
            if len(self._drop_candidates) > MAX_DROP_CANDIDATES:
                heapq.heappop(self._drop_candidates)

    def _close_windows(self, seconds: float) -> None:
        """Build the segments of each window that ended CONTEXT_SECONDS before `seconds`, and release its frames."""
        while self._windows and self._windows[0][-1, -1] + CONTEXT_SECONDS < seconds:
            window = self._windows.popleft()
            first_index = np.searchsorted(self._media.times, window[0, 0] - CONTEXT_SECONDS, side="right") - 1
            structure = find_structure(self.scanner.get_signals(max(int(first_index), 0)))
            previous_key_time = self._key_times[-1] if self._key_times else 0.0
            key_times = select_key_times(
                window, structure, find_faults(structure), self._media.times[-1], previous_key_time
            )
            for segment in self._build_segments([self._candidates[time] for time in key_times]):
                self._segments.append(segment)
            self._key_times += key_times
            self._candidates = {time: value for time, value in self._candidates.items() if time > window[-1, -1]}

    def _build_drop_segments(self, structure: Structure) -> list[Segment]:
        """Return one segment in the worst drop that has a candidate, weighted by the duration of all drops."""
        drops = find_drops(structure)
        candidates = [candidate for _, candidate in self._drop_candidates]
        for drop in drops:
            if matches := [candidate for candidate in candidates if drop.start <= candidate.seconds < drop.end]:
                (segment,) = self._build_segments([max(matches)])
                return [replace(segment, weight=sum(d.end - d.start for d in drops) / float(self._media.times[-1]))]
        return []

    def _build_segments(self, candidates: Sequence[_Candidate]) -> list[Segment]:
        # Only the frames of a video can be an RGB copy of 4:2:0 material.
        convert = self.converter.convert_frame if self._is_still else self.converter.convert_key_frame
        pictures = self._crop([convert(candidate.frame) for candidate in candidates])
        with ThreadPoolExecutor(SEGMENT_THREAD_COUNT) as pool:
            futures = [
                pool.submit(build_segment, picture, self._sampling, seed, candidate.seconds, self._crop(candidate.run))
                for seed, picture, candidate in zip(count(len(self._key_times)), pictures, candidates)
            ]
        return [future.result() for future in futures]

    def _crop(self, pictures: Sequence[Pixels]) -> list[Pixels]:
        return crop_bars(pictures, self.scanner.bars, THUMBNAIL_SIDE) if pictures else []
