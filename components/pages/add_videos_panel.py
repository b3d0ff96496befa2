"""The Library page's form for adding a directory or uploads, with a live preview of the tags."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

from ...backend.errors import UserError
from ...backend.library.name_patterns import NamePattern
from ...backend.library.references import add_videos_with_references
from ...backend.library.tag_preview import preview_tags
from ...backend.library.videos import AddResult, add_videos
from ...backend.reference.results import ReferenceOptions, VmafModel
from ...backend.workspace.jobs import Progress
from ...backend.workspace.workspace import Workspace
from ..rendering.environment import render_template
from ..server.middleware import get_role
from .widgets import (
    EVENT_OPTIONS,
    UNQUEUED_EVENT_OPTIONS,
    JobBar,
    Trigger,
    Updates,
    create_action_panel,
    parse_path_input,
    render_job_outcome,
    render_or_show_error,
)


class AddVideosPanel:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        with gr.Row(equal_height=True):
            with gr.Column(scale=3):
                with gr.Row():
                    self._directory = gr.Textbox(
                        label="Folder on this machine", placeholder="~/Videos/encodes", max_lines=1, scale=3
                    )
                    self._pattern = gr.Textbox(
                        label="Name pattern (optional)", placeholder="such as {system}/{source}", max_lines=1, scale=2
                    )
                self._add_button = gr.Button("Add folder", variant="primary")
            self._uploads = gr.File(
                label="Or upload videos", file_count="multiple", height=150, scale=2, elem_id="library-files"
            )
        with gr.Accordion("References, for VMAF, PSNR and SSIM", open=False), gr.Row():
            with gr.Column(scale=3):
                self._reference_path = gr.Textbox(
                    value="",  # Otherwise it is None until the accordion has been opened.
                    label="Reference file or folder",
                    info="Videos that you add are measured against it. Add a folder again to measure it.",
                    placeholder="~/Videos/sources",
                    max_lines=1,
                )
                models = [model.value for model in VmafModel]
                self._vmaf_model = gr.Radio(models, value=VmafModel.DEFAULT.value, label="VMAF model")
            self._reference_uploads = gr.File(
                label="Or upload references, and then the videos",
                file_count="multiple",
                height=150,
                scale=2,
                elem_id="reference-files",
            )
        self._form = {self._directory, self._pattern, self._reference_path, self._reference_uploads, self._vmaf_model}
        self._job = JobBar("library-status")
        self._preview = create_action_panel("tag-preview")
        gr.on(
            [self._directory.change, self._pattern.change],
            self._render_preview,
            [self._directory, self._pattern],
            self._preview,
            trigger_mode="always_last",
            **UNQUEUED_EVENT_OPTIONS,
        )
        self._preview.click(_get_suggested_pattern, None, self._pattern, **UNQUEUED_EVENT_OPTIONS)

    def connect_events(self, select: Trigger, after_add: Callable[[Any], object]) -> None:
        """`select` fires when the page opens. `after_add` receives the trigger for the end of each job."""
        outputs = [*self._job.outputs, self._preview]
        directory_triggers = [self._add_button.click, self._directory.submit, self._pattern.submit]
        events = [
            gr.on(directory_triggers, self._add_directory, self._form, outputs, **EVENT_OPTIONS),
            self._uploads.upload(
                self._add_uploads, self._form | {self._uploads}, [*outputs, self._uploads], **EVENT_OPTIONS
            ),
            select(self._resume_job, None, outputs, **EVENT_OPTIONS),
        ]
        for event in events:
            after_add(event.then)

    def _render_preview(self, directory_text: str, pattern_text: str, request: gr.Request) -> Updates:
        def render() -> Updates:
            directory, pattern = parse_path_input(directory_text), _parse_pattern(pattern_text)
            if directory is None:
                return {self._preview: ""}
            preview = preview_tags(self._workspace, get_role(request), directory, pattern)
            return {self._preview: render_template("tag_preview", preview=preview, pattern=pattern)}

        return render_or_show_error(render, self._preview)

    def _add_directory(self, form: Updates, request: gr.Request) -> Iterator[Updates]:
        def add_directory(progress: Progress) -> AddResult:
            if (directory := parse_path_input(form[self._directory])) is None:
                raise UserError("Type the path of a folder first.")
            if form[self._reference_uploads]:
                raise UserError("Uploaded references go with uploaded videos. For a folder, type their path instead.")
            return self._add_paths([directory], form, request, progress, copy=False)

        yield {self._preview: ""}
        yield from self._show_outcome((yield from self._job.run_job(request, add_directory)))

    def _add_uploads(self, form: Updates, request: gr.Request) -> Iterator[Updates]:
        task = partial(self._add_paths, [Path(file) for file in form[self._uploads] or ()], form, request, copy=True)
        yield from self._show_outcome((yield from self._job.run_job(request, task)))
        yield {self._uploads: None}

    def _add_paths(
        self, paths: list[Path], form: Updates, request: gr.Request, progress: Progress, copy: bool
    ) -> AddResult:
        workspace, role, pattern = self._workspace, get_role(request), _parse_pattern(form[self._pattern])
        reference_paths = [Path(file) for file in form[self._reference_uploads] or ()]
        if typed_path := parse_path_input(form[self._reference_path]):
            reference_paths.append(typed_path)
        if not reference_paths:
            return add_videos(workspace, role, paths, progress, pattern, copy=copy)
        options = ReferenceOptions(reference_paths, VmafModel(form[self._vmaf_model]))
        return add_videos_with_references(workspace, role, paths, options, progress, pattern, copy=copy)

    def _resume_job(self, request: gr.Request) -> Iterator[Updates]:
        yield from self._show_outcome((yield from self._job.resume_job(request)))

    def _show_outcome(self, result: AddResult | None) -> Iterator[Updates]:
        if result:
            summary = result.summary if result.files_by_path or not result.failures else None
            yield {self._job.status: render_job_outcome(summary, result.failures)}


def _parse_pattern(text: str) -> NamePattern | None:
    return NamePattern(text.strip()) if text.strip() else None


def _get_suggested_pattern(event: gr.EventData) -> str:
    return str(event.key)
