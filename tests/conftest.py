import shutil

import pytest

from clipjury.backend.library.demo import DEMO_DIRECTORY, prepare_library
from clipjury.backend.workspace.jobs import Progress
from tests.support.workspaces import create_workspace


@pytest.fixture(autouse=True)
def _clear_environment_settings(monkeypatch):
    for name in ("WORKSPACE", "PROFILE", "PRIOR", "CLUSTER", "OWNER_PASSWORD"):
        monkeypatch.setenv(f"CLIPJURY_{name}", "")


@pytest.fixture
def workspace(tmp_path):
    return create_workspace(tmp_path / "workspace")


@pytest.fixture
def demo(workspace):
    prepare_library(workspace, Progress())
    return workspace


@pytest.fixture
def clips(tmp_path):
    """A directory with copies of the demo clips."""
    return shutil.copytree(DEMO_DIRECTORY, tmp_path / "clips", ignore=shutil.ignore_patterns("percepts"))
