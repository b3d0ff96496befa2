from typing import NamedTuple

import gradio as gr
import pytest

from clipjury.backend.library import videos
from clipjury.backend.workspace.jobs import Progress
from clipjury.backend.workspace.workspace import Workspace
from clipjury.components import application
from clipjury.db.tables import Study
from tests.support.servers import find_free_port
from tests.support.video_files import make_indexed_frames, write_clip
from tests.support.workspaces import OWNER, complete_study, create_demo_workspace, create_study, seed_feature_cache

PASSWORD = "the password"


class Site(NamedTuple):
    url: str
    blocks: gr.Blocks
    workspace: Workspace
    study: Study


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The app in this process, with a video, a study and a rater whose names contain "topsecret"."""
    directory = tmp_path_factory.mktemp("site")
    workspace = create_demo_workspace(directory / "workspace")
    path = seed_feature_cache(workspace, write_clip(directory / "topsecret.mp4", make_indexed_frames()[:5]))
    file = videos.add_videos(workspace, OWNER, [path], Progress()).files_by_path[path]
    videos.tag_videos(workspace, OWNER, [file.id], {"system": "topsecret", "source": "toy"})
    complete_study(workspace, study := create_study(workspace, search="topsecret"), "topsecret rater")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("CLIPJURY_OWNER_PASSWORD", PASSWORD)
        monkeypatch.setenv("GRADIO_TEMP_DIR", str(directory / "gradio"))
        blocks, _ = application.launch_app(workspace, "127.0.0.1", find_free_port())
        yield Site(blocks.local_url, blocks, workspace, study)
        blocks.close()
