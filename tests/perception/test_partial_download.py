"""Only a submodule's tensors are downloaded, from a hub on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import load_file, save

from clipjury.backend.errors import UserError
from clipjury.backend.perception.checkpoints import Checkpoint

REVISION = "1" * 40
CHECKPOINT = Checkpoint("team/model", REVISION, submodule="vision")
TENSORS = {
    name: np.random.default_rng(size).random(size, np.float32)
    for name, size in {"text.weight": 500_000, "vision.bias": 3, "vision.weight": 1000, "vision_head.bias": 7}.items()
}
WEIGHTS = save(TENSORS)


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_headers(200, len(WEIGHTS))

    def do_GET(self):
        start, end = map(int, re.findall(r"\d+", self.headers["Range"]))
        body = WEIGHTS if start and self.server.ignores_ranges else WEIGHTS[start : end + 1]
        self.send_headers(206, len(body))
        self.wfile.write(body)
        self.server.sent_byte_count += len(body)

    def send_headers(self, status, length):
        self.send_response(status)
        for name, value in {"Content-Length": length, "ETag": '"weights"', "X-Repo-Commit": REVISION}.items():
            self.send_header(name, value)
        self.end_headers()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The model's configuration is already in the cache."""
    snapshot_directory = tmp_path / "models--team--model" / "snapshots" / REVISION
    snapshot_directory.mkdir(parents=True)
    (snapshot_directory / "config.json").write_text(json.dumps({"model_type": "test"}))
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.sent_byte_count, server.ignores_ranges, server.snapshot_directory = 0, False, snapshot_directory
        endpoint = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_only_the_submodule_is_downloaded_and_only_once(hub):
    reports = []
    directory = CHECKPOINT.resolve_directory(lambda *counts: reports.append(counts))
    tensors = load_file(directory / "model.safetensors")
    assert sorted(tensors) == ["vision.bias", "vision.weight"]
    assert all(np.array_equal(tensor, TENSORS[name]) for name, tensor in tensors.items())
    assert (directory / "config.json").exists() and reports[-1] == (4012, 4012)
    assert (sent_byte_count := hub.sent_byte_count) < len(WEIGHTS) / 10
    assert CHECKPOINT.resolve_directory() == directory and hub.sent_byte_count == sent_byte_count


def test_a_cached_whole_model_is_used(hub):
    (hub.snapshot_directory / "model.safetensors").write_bytes(WEIGHTS)
    assert CHECKPOINT.resolve_directory() == hub.snapshot_directory and hub.sent_byte_count == 0


def test_a_response_of_the_wrong_size_leaves_no_weights_and_can_be_retried(hub):
    hub.ignores_ranges = True
    with pytest.raises(UserError, match="could not be downloaded"):
        CHECKPOINT.resolve_directory()
    hub.ignores_ranges = False
    assert len(load_file(CHECKPOINT.resolve_directory() / "model.safetensors")) == 2
