"""The Calibrate page's list of scorer versions: activate, export and import them."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gradio as gr

from ...backend.scoring.versions import activate_version, import_version
from ...backend.training.version_status import VersionStatus
from ...backend.workspace.jobs import Progress, Status
from ...backend.workspace.workspace import Workspace
from ..rendering.environment import render_template
from ..server.middleware import get_role
from .widgets import EVENT_OPTIONS, JobBar, Updates, create_action_panel, show_errors_as_toast


class VersionsPanel:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        with gr.Accordion("Versions", open=False):
            self.table = create_action_panel("versions")
            self._upload = gr.File(label="Import an exported version", height=130, elem_id="version-file")
            self._job = JobBar("version-status")

    def render_table(self, statuses: list[VersionStatus]) -> Updates:
        return {self.table: render_template("versions", statuses=statuses)}

    def connect_events(self, refresh: Callable[[gr.Request], Updates], refreshed_outputs: list[Any]) -> None:
        """`refresh` returns the updates of `refreshed_outputs`, which depend on the active version."""

        def activate(event: gr.EventData, request: gr.Request) -> Updates:
            with show_errors_as_toast():
                activate_version(self._workspace, get_role(request), str(event.key))
            return refresh(request) | self._job.idle_updates

        def import_upload(file: str, request: gr.Request) -> Iterator[Updates]:
            def run_import(progress: Progress) -> str:
                progress.report(Status("Importing the version and scoring the library"))
                return import_version(self._workspace, get_role(request), Path(file))

            yield from self._job.run_job(request, run_import)
            yield refresh(request) | {self._upload: None}

        outputs = [*refreshed_outputs, *self._job.outputs]
        self.table.click(activate, None, outputs, **EVENT_OPTIONS)
        self._upload.upload(import_upload, self._upload, [*outputs, self._upload], **EVENT_OPTIONS)
