"""A deploy's files on the Space's Python, with the real `spaces` package and a fake GPU scheduler on loopback."""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from gradio_client import Client, handle_file

from clipjury.backend.deployment.bundle import write_bundle
from clipjury.backend.hub import gpu_backoff
from tests.support.servers import find_free_port, run_app_process
from tests.support.video_files import make_indexed_frames, write_clip


def test_an_exhausted_quota_pauses_one_client_and_a_busy_queue_pauses_all(monkeypatch):
    backoff = gpu_backoff.GpuBackoff()
    backoff.record_refusal("first")
    assert (backoff.is_active("first"), backoff.is_active("second")) == (True, False)
    backoff.record_refusal(None)
    assert backoff.is_active("second")
    monkeypatch.setattr(gpu_backoff, "BACKOFF_SECONDS", 0)
    backoff.record_refusal(None)
    assert not backoff.is_active("second")


@pytest.fixture
def scheduler():
    """A ZeroGPU scheduler that never has a GPU. `request_paths` records its requests."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.request_paths.append(path := self.path.partition("?")[0])
            self.send_response(503 if path == "/schedule" else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.request_paths = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.skipif("SPACE_PYTHON" not in os.environ, reason="`make test-space` provides the Space's environment")
def test_the_bundle_preloads_models_asks_once_for_a_gpu_and_falls_back_to_the_cpu(scheduler, tmp_path):
    write_bundle(tmp_path / "app")
    environment = {
        "CLIPJURY_WORKSPACE": str(tmp_path / "workspace"),
        "GRADIO_SERVER_PORT": str(find_free_port()),
        "PYTHONPATH": "",
        "SPACES_ZERO_DEVICE_API_URL": f"http://127.0.0.1:{scheduler.server_port}",
        "SPACES_ZERO_GPU": "true",
        "ZEROGPU_OFFLOAD_DIR": str(tmp_path / "offloaded"),
    }
    with run_app_process([os.environ["SPACE_PYTHON"], "app.py"], tmp_path / "app", **environment) as address:
        assert any((tmp_path / "offloaded").iterdir())  # at launch, `spaces` writes the tensors on `cuda` here
        client = Client(address, verbose=False, analytics_enabled=False)
        for index in range(2):
            clip_path = write_clip(tmp_path / f"{index}.mp4", make_indexed_frames()[index : index + 1])
            assert 1 < client.predict(handle_file(clip_path), api_name="/score")["score"] < 5
        (tmp_path / "labels.csv").write_text("file,mos\ntoy_106p,1\ntoy_crf24,5\n")
        client.predict(handle_file(tmp_path / "labels.csv"), api_name="/add_labels")
        assert client.predict(api_name="/retrain")["device"] == "cpu"
    assert scheduler.request_paths == ["/startup-report", "/schedule"]
