"""A real Dask scheduler and two worker processes, on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass

import pytest
from distributed import Client

from clipjury.backend.errors import UserError
from clipjury.backend.extraction import dask_executor
from clipjury.backend.extraction.pipeline import extract_file_features, require_all_extracted
from clipjury.backend.library.videos import add_videos
from clipjury.backend.scoring.score_files import score_files
from clipjury.backend.training.distortion_cache import extract_distorted_features
from clipjury.backend.workspace.jobs import Progress
from clipjury.backend.workspace.workspace import Workspace
from tests.support.servers import ROOT, find_free_port
from tests.support.video_files import make_indexed_frames, write_clip
from tests.support.workspaces import OWNER

LOOPBACK_OPTIONS = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@dataclass
class Cluster:
    address: str
    workers: list[subprocess.Popen]
    client: Client


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    port, directory = find_free_port(), tmp_path_factory.mktemp("dask")
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:

        def start_process(*arguments):
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *LOOPBACK_OPTIONS],
                cwd=directory,
                env=os.environ | {"OMP_NUM_THREADS": "1"},
                stderr=subprocess.DEVNULL,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        start_process("scheduler", "--port", str(port))
        workers = [start_process("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2)
            yield Cluster(address, workers, client)


def write_stills(directory, frame_indices):
    directory.mkdir()
    frames = make_indexed_frames()
    return [write_clip(directory / f"{index}.mp4", frames[index : index + 1]) for index in frame_indices]


def get_cache_timestamps(workspace):
    return {path: path.stat().st_mtime_ns for path in workspace.features_directory.glob("*/[!.]*")}


def wait_for_cache_entries(workspace, entry_count, coordinator):
    while len(get_cache_timestamps(workspace)) < entry_count:
        assert coordinator.poll() is None
        time.sleep(0.1)


def test_workers_give_the_local_scores_in_order_and_load_the_models_once(cluster, tmp_path):
    files = [*write_stills(tmp_path / "clips", range(4)), tmp_path / "missing.mp4"]
    workspace = Workspace(tmp_path / "remote", cluster_address=cluster.address)
    *remote_scores, remote_failure = score_files(workspace, OWNER, files, Progress())
    *local_scores, local_failure = score_files(Workspace(tmp_path / "local"), OWNER, files, Progress())
    assert [score.file for score in remote_scores] == list(map(str, files[:-1])) and remote_failure == local_failure
    expected = [score.score for score in local_scores]
    assert [score.score for score in remote_scores] == pytest.approx(expected, abs=0.05)

    (source,) = require_all_extracted(extract_file_features(workspace, files[:1], Progress()))
    (series,), failures = extract_distorted_features(workspace, [(source, [(("blur", 4),)])], Progress())
    assert (len(series.variants), failures, workspace.database_path.exists()) == (1, [], False)
    load_counts = cluster.client.run(
        lambda: sys.modules["clipjury.backend.extraction.inference"].load_feature_extractor.cache_info().misses
    )
    assert list(load_counts.values()) == [1, 1]


def test_a_killed_coordinator_and_a_killed_worker_lose_no_finished_work(cluster, tmp_path):
    workspace, files = Workspace(tmp_path / "workspace"), write_stills(tmp_path / "clips", range(4, 14))
    options = ["--cluster", cluster.address, "--workspace", workspace.local_directory, "--json"]
    command = [sys.executable, "-m", "clipjury", "add", tmp_path / "clips", *options]
    with subprocess.Popen(command, cwd=ROOT) as coordinator:
        wait_for_cache_entries(workspace, 2, coordinator)
        coordinator.kill()
    cached_before = get_cache_timestamps(workspace)
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as coordinator:
        wait_for_cache_entries(workspace, len(cached_before) + 3, coordinator)
        cluster.workers[0].kill()
        summary = json.load(coordinator.stdout)
    assert (summary["added"] + summary["already_there"], summary["failures"]) == (10, [])
    assert cached_before.items() < get_cache_timestamps(workspace).items()
    assert add_videos(workspace, OWNER, files, Progress()).added == 0


def test_an_address_without_a_scheduler_is_reported(clips, tmp_path, monkeypatch):
    monkeypatch.setattr(dask_executor, "CONNECT_TIMEOUT_SECONDS", 0.2)
    workspace = Workspace(tmp_path / "workspace", cluster_address=f"tcp://127.0.0.1:{find_free_port()}")
    with pytest.raises(UserError, match="No Dask scheduler"):
        list(score_files(workspace, OWNER, [clips], Progress()))
