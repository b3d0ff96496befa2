"""Extraction on this machine: decoder processes work ahead while the calling thread loads and runs the models."""

import math
import os
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from ..perception.profile import Profile
from ..video.sample import Sample
from ..workspace.feature_cache import FeatureCache
from ..workspace.jobs import Progress, Status
from .inference import ModelRunner, get_model_runner, run_models
from .tasks import (
    ExtractedVideo,
    ExtractionRequest,
    ExtractionResult,
    FileFailure,
    catch_read_errors,
    look_up_request,
    validate_header,
)

MAX_DECODERS = 32  # each decoder, and each sample that waits for the models, holds memory
POLL_INTERVAL_SECONDS = 0.2
LONG_VIDEO_SECONDS = 20  # a longer video has its own progress bar
CPU_QUOTA_PATH = Path("/sys/fs/cgroup/cpu.max")


@dataclass(frozen=True)
class _PendingVideo:
    """A cache miss whose decoding has been queued."""

    request: ExtractionRequest
    key: str
    sample: Future[Sample | FileFailure]


class LocalExecutor:
    def run(
        self, requests: Sequence[ExtractionRequest], profile: Profile, cache: FeatureCache, progress: Progress
    ) -> Iterator[ExtractionResult]:
        runner, core_count = get_model_runner(profile), count_available_cores()
        pool = ThreadPoolExecutor(compute_decoder_count(core_count, has_accelerator=True), "decoder")

        def submit(request: ExtractionRequest) -> ExtractionResult | Future[ExtractionResult | _PendingVideo]:
            if request.key and (features := cache.load(request.key)):  # quicker than a switch of threads
                return ExtractedVideo(request.path, request.key, features)
            return pool.submit(_start_decoding, request, cache, runner, pool)

        submissions = map(submit, requests)
        queue: deque[ExtractionResult | Future[ExtractionResult | _PendingVideo]] = deque()

        def fill_queue() -> None:
            queue.extend(islice(submissions, compute_prefetch_count(core_count, runner.has_accelerator) - len(queue)))

        try:
            fill_queue()
            while queue:
                head = queue.popleft()
                result = _wait_for_result(head, progress) if isinstance(head, Future) else head
                if isinstance(result, _PendingVideo):
                    runner.load(progress)  # while the first video is being decoded
                    sample = _wait_for_sample(result, progress)
                    fill_queue()  # so that the next videos are decoded during inference
                    result = run_models(result.request.path, result.key, sample, runner, cache, progress)
                fill_queue()
                yield result
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for request in requests:
                request.decode_state.is_cancelled = True


def count_available_cores() -> int:
    """Return this process's share of the cores. In a container or a batch job, `os.cpu_count` gives the host's."""
    core_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # the quota is "max" if there is none
        quota, period = map(int, CPU_QUOTA_PATH.read_text().split())
        return min(core_count, math.ceil(quota / period))
    return core_count


def compute_decoder_count(core_count: int, has_accelerator: bool) -> int:
    """With an accelerator, decoding is the bottleneck and gets all cores but one. Without one, the models are."""
    return min(max(core_count - 1 if has_accelerator else core_count // 4, 1), MAX_DECODERS)


def compute_prefetch_count(core_count: int, has_accelerator: bool) -> int:
    """Results are yielded in order, so an accelerator needs a second request per decoder to hide one slow video."""
    return compute_decoder_count(core_count, has_accelerator) * (2 if has_accelerator else 1)


def _start_decoding(
    request: ExtractionRequest, cache: FeatureCache, runner: ModelRunner, pool: ThreadPoolExecutor
) -> ExtractionResult | _PendingVideo:
    key = look_up_request(request, cache)
    if not isinstance(key, str):
        return key
    # A file that is no video must fail before it causes the models to be downloaded and loaded.
    if not runner.is_loaded and (failure := catch_read_errors(request.path, partial(validate_header, request.path))):
        return failure
    return _PendingVideo(request, key, pool.submit(catch_read_errors, request.path, request.read_sample))


def _wait_for_sample(video: _PendingVideo, progress: Progress) -> Sample | FileFailure:
    """Wait for the decoder. A long video's own status replaces the batch's until its result is yielded."""
    batch_status, state, name = progress.status, video.request.decode_state, video.request.path.name
    prefix = f"{batch_status}. " if (batch_status.total_count or 0) > 1 else ""
    start_time, start_position = time.monotonic(), state.decoded_seconds
    while not wait([video.sample], POLL_INTERVAL_SECONDS).done:
        status, position, duration = batch_status, state.decoded_seconds, state.duration_seconds
        if duration > LONG_VIDEO_SECONDS and position > start_position:
            remaining_seconds = (time.monotonic() - start_time) * (duration - position) / (position - start_position)
            status = Status(f"{prefix}Decoding {name}, in seconds", int(position), int(duration), remaining_seconds)
        progress.report(status)
    if state.duration_seconds > LONG_VIDEO_SECONDS:
        progress.report(Status(f"{prefix}Running the models on {name}"))
    return video.sample.result()


def _wait_for_result[Result](future: Future[Result], progress: Progress) -> Result:
    while not wait([future], POLL_INTERVAL_SECONDS).done:
        progress.report(progress.status)  # raises if the job has been cancelled
    return future.result()
