import socket

import pytest
from huggingface_hub import constants

from clipjury.backend.errors import UserError
from clipjury.backend.perception.profile import COMPACT


def test_a_hub_that_accepts_connections_and_never_answers_is_reported(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent_server:
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{silent_server.getsockname()[1]}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setenv("CLIPJURY_HUB_TIMEOUT", "0.1")
        with pytest.raises(UserError, match="did not answer in time"):
            COMPACT.siglip_vision.resolve_directory()
