"""The Calibrate page's backup download and restore, for an owner who has no shell."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gradio as gr

from ...backend.errors import UserError
from ...backend.workspace.jobs import Progress, Status
from ...backend.workspace.restore import restore_backup
from ...backend.workspace.workspace import Workspace
from ..rendering.environment import render_template
from ..server.middleware import get_role
from .widgets import EVENT_OPTIONS, JobBar, Updates, create_action_panel, create_panel, render_notice


class BackupPanel:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        with gr.Accordion("Back up and restore", open=False):
            create_panel("backup-download", render_template("backup_download"))
            self._upload = gr.File(label="A backup to restore", height=130, elem_id="backup-file")
            self._restore_control = create_action_panel("backup-restore", render_template("backup_restore"))
            self._job = JobBar("restore-status")

    def connect_events(self, refresh: Callable[[gr.Request], Updates], refreshed_outputs: list[Any]) -> None:
        """`refresh` returns the updates of `refreshed_outputs`, which depend on the database."""

        def restore_upload(file: str | None, request: gr.Request) -> Iterator[Updates]:
            def run_restore(progress: Progress) -> list[str]:
                if not file:
                    raise UserError("Upload a backup first.")
                progress.report(Status("Restoring the backup"))
                previous_database = restore_backup(self._workspace, get_role(request), Path(file), replace=True)
                return [f"Restored {Path(file).name}.", f"The previous database was kept as {previous_database}."]

            if lines := (yield from self._job.run_job(request, run_restore)):
                yield refresh(request) | {self._job.status: render_notice(*lines, kind="success"), self._upload: None}

        outputs = [*refreshed_outputs, *self._job.outputs, self._upload]
        self._restore_control.click(restore_upload, self._upload, outputs, **EVENT_OPTIONS)
