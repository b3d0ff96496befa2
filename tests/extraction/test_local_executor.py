"""The scheduling of decoding and inference. The models are replaced, since only the order of events matters here."""

import threading
import time
from functools import partial

import pytest

from clipjury.backend.errors import UnreadableVideoError
from clipjury.backend.extraction import local_executor
from clipjury.backend.extraction.local_executor import LocalExecutor, count_available_cores
from clipjury.backend.extraction.tasks import DecodeState, ExtractionRequest, FileFailure, create_file_request
from clipjury.backend.library.demo import DEMO_DIRECTORY
from clipjury.backend.perception.profile import COMPACT
from clipjury.backend.workspace.feature_cache import FeatureCache
from clipjury.backend.workspace.jobs import JobCancelledError, Progress
from tests.support.workspaces import load_demo_features

TIMEOUT_SECONDS = 60


class FakeRunner:
    is_loaded = has_accelerator = False

    def load(self, _progress):
        self.is_loaded = True

    def run(self, _sample, _progress):
        return next(iter(load_demo_features().values()))


@pytest.fixture
def runner(monkeypatch):
    runner = FakeRunner()
    monkeypatch.setattr(local_executor, "get_model_runner", lambda _: runner)
    return runner


def make_requests(*decoders):
    return [ExtractionRequest(DEMO_DIRECTORY / "toy_106p.mp4", f"key{i}", decode) for i, decode in enumerate(decoders)]


def run_requests(requests, directory, progress=None):
    return list(LocalExecutor().run(requests, COMPACT, FeatureCache(directory), progress or Progress()))


def test_decoding_overlaps_loading_the_models_and_inference(runner, tmp_path):
    during_load, during_inference = (threading.Barrier(2, timeout=TIMEOUT_SECONDS) for _ in range(2))
    features = runner.run(None, None)

    def load_models(_progress):
        if not runner.is_loaded:
            during_load.wait()
        runner.is_loaded = True

    def run_models(sample, _progress):
        if sample is during_load:
            during_inference.wait()
        return features

    def decode(barrier):
        barrier.wait()
        return barrier

    runner.load, runner.run = load_models, run_models
    requests = make_requests(partial(decode, during_load), partial(decode, during_inference))
    assert [result.hash for result in run_requests(requests, tmp_path)] == ["key0", "key1"]


def test_with_an_accelerator_fifteen_of_sixteen_cores_decode_at_once(runner, tmp_path, monkeypatch):
    monkeypatch.setattr(local_executor, "count_available_cores", lambda: 16)
    runner.is_loaded = runner.has_accelerator = True
    barrier = threading.Barrier(15, timeout=TIMEOUT_SECONDS)
    results = run_requests(make_requests(*[barrier.wait] * 45), tmp_path)
    assert [result.hash for result in results] == [f"key{index}" for index in range(45)]


def test_a_failure_keeps_its_position_and_stops_no_other_request(runner, tmp_path):
    def fail():
        raise UnreadableVideoError("is truncated.")

    first, second, third = run_requests(make_requests(object, fail, object), tmp_path)
    assert (first.hash, second.error, third.hash) == ("key0", "toy_106p.mp4 is truncated.", "key2")


def test_a_file_that_is_no_video_never_loads_the_models(runner, tmp_path):
    (path := tmp_path / "notes.mp4").write_text("not a video")
    (result,) = run_requests([create_file_request(path, COMPACT.sampling)], tmp_path)
    assert isinstance(result, FileFailure) and not runner.is_loaded


def test_a_job_can_be_cancelled_during_a_slow_decode(runner, tmp_path):
    progress, release = Progress(), threading.Event()
    with pytest.raises(JobCancelledError):
        run_requests(make_requests(lambda: (progress.cancel(), release.wait(TIMEOUT_SECONDS))), tmp_path, progress)
    release.set()


def test_a_long_video_reports_its_position_and_stops_decoding_when_cancelled(runner, tmp_path):
    state, statuses, has_stopped = DecodeState(), [], threading.Event()

    def decode_until_cancelled():
        try:
            while True:
                state.update_position(state.decoded_seconds + 0.01, 600)
                time.sleep(0.01)
        finally:
            has_stopped.set()

    def cancel_once_reported(status):
        if status.total_count == 600:
            statuses.append(status)
            progress.cancel()

    progress = Progress(cancel_once_reported)
    request = ExtractionRequest(DEMO_DIRECTORY / "toy_106p.mp4", "key", decode_until_cancelled, state)
    with pytest.raises(JobCancelledError):
        run_requests([request], tmp_path, progress)
    assert "toy_106p.mp4" in statuses[0].stage and statuses[0].remaining_seconds > 0
    assert has_stopped.wait(TIMEOUT_SECONDS)


@pytest.mark.parametrize(("quota", "expected"), [("250000 100000", 3), ("max 100000", 64)])
def test_the_core_count_respects_a_containers_quota(tmp_path, monkeypatch, quota, expected):
    (path := tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(local_executor, "CPU_QUOTA_PATH", path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert count_available_cores() == expected
