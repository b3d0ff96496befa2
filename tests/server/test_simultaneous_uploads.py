"""Two uploads that end together send the Compare page two identical events."""

from types import SimpleNamespace

import gradio as gr

from clipjury.backend.library.demo import DEMO_DIRECTORY
from clipjury.backend.workspace.jobs import Job
from clipjury.components.pages.compare import ComparePage
from clipjury.components.server.auth import Principal
from tests.support.workspaces import OWNER


def test_a_session_scores_the_same_files_once_at_a_time(workspace):
    with gr.Blocks():
        page = ComparePage(workspace, Job(lambda progress: None))
    paths = [str(DEMO_DIRECTORY / name) for name in ("toy_crf24.mp4", "toy_106p.mp4")]

    def send_event(session_hash):
        request = SimpleNamespace(scope={"principal": Principal(OWNER)})
        return page._compare_uploads(*paths, None, SimpleNamespace(session_hash=session_hash, request=request))

    def has_verdict(updates):
        return any("The chance that" in str(value) for update in updates for value in update.values())

    running = send_event("first")
    next(running)
    assert not has_verdict(send_event("first"))
    assert has_verdict(list(send_event("second")))
    assert has_verdict(list(running))
    assert has_verdict(list(send_event("first")))
