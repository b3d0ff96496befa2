"""The import form and the list of exports and past imports, on the Calibrate page."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import gradio as gr

from ...backend.errors import UserError
from ...backend.label_formats.scale_inference import parse_scale_bounds
from ...backend.label_formats.table import TableOptions
from ...backend.labels.import_history import list_imports, undo_import
from ...backend.labels.import_plan import ImportChoice
from ...backend.labels.import_results import ImportPreview
from ...backend.labels.importer import import_labels, list_file_columns, preview_import
from ...backend.labels.video_matching import LabelFile
from ...backend.workspace.workspace import Workspace
from ..rendering.environment import render_template
from ..server.middleware import get_role
from .widgets import (
    EVENT_OPTIONS,
    UNQUEUED_EVENT_OPTIONS,
    JobBar,
    Updates,
    create_action_panel,
    create_panel,
    parse_path_input,
    render_job_outcome,
    render_or_show_error,
    show_errors_as_toast,
)

LAYOUTS = [
    ("Detect", "detect"),
    ("A column for each rater", "rater_columns"),
    ("A row for each rater", "rater_rows"),
    ("Tags only", "tags_only"),
]
DIRECTIONS = [("Detect", "detect"), ("Higher is better", "higher"), ("Lower is better", "lower")]


def _create_textbox(label: str, placeholder: str) -> gr.Textbox:
    return gr.Textbox("", label=label, placeholder=placeholder, max_lines=1, min_width=160)


class ImportForm:
    """The file and the reader's options."""

    def __init__(self) -> None:
        with gr.Row():
            self.file = gr.File(label="Label file", height=200, elem_id="label-file")
            with gr.Column(scale=3):
                with gr.Row():
                    column_options: dict[str, Any] = {"allow_custom_value": True, "interactive": True, "min_width": 160}
                    self.score_columns = gr.Dropdown(
                        [], value=[], label="Score columns", multiselect=True, **column_options
                    )
                    self.video_column = gr.Dropdown([], value=None, label="Video column", **column_options)
                    self._layout = gr.Dropdown(LAYOUTS, value="detect", label="Layout", min_width=160)
                with gr.Row():
                    self._question = _create_textbox("Question", "overall quality")
                    self._scale = _create_textbox("Scale", "such as 0-100")
                    self._direction = gr.Dropdown(DIRECTIONS, value="detect", label="Direction", min_width=160)
                with gr.Row():
                    self._directory = _create_textbox("Video directory", "if not in the library")
                    self._model = _create_textbox("Model", "if not people's scores")
                    self._video = _create_textbox("Video of a log", "for a libvmaf log")
        self.defaults: Updates = {
            field: field.value
            for field in (
                *(self.file, self.score_columns, self.video_column, self._layout, self._question, self._scale),
                *(self._direction, self._directory, self._model, self._video),
            )
        }

    def parse(self, values: Updates) -> LabelFile:
        if not values[self.file]:
            raise UserError("Choose a table first.")
        question, scale, model, video = (
            values[field].strip() or None for field in (self._question, self._scale, self._model, self._video)
        )
        options = TableOptions(
            column=values[self.score_columns],
            video_column=values[self.video_column] or None,
            scale=parse_scale_bounds(scale) if scale else None,
            lower_is_better={"lower": True, "higher": False}.get(values[self._direction]),
            rater_columns=values[self._layout] == "rater_columns",
            rater_rows=values[self._layout] == "rater_rows",
            tags_only=values[self._layout] == "tags_only",
            question=question,
            model=model,
            video=video,
        )
        return LabelFile(Path(values[self.file]), parse_path_input(values[self._directory]), options)


def _list_choices(preview: ImportPreview) -> list[tuple[str, str]]:
    """Return the label and value of each answer to "correction or addition?"."""
    choices = [(f"Replace {earlier.description}", f"replace {earlier.id or ''}") for earlier in preview.earlier_imports]
    return [*choices, ("Append: these are more labels, so keep both", "append")] if choices else []


def _parse_choice(value: str | None) -> ImportChoice:
    mode, _, import_id = (value or "").partition(" ")
    return ImportChoice.from_flags(mode == "replace", mode == "append", int(import_id) if import_id else None)


class LabelsPanel:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        with gr.Accordion("Import labels", open=False):
            self._form = ImportForm()
            self._preview = create_panel("import-preview")
            self._choice = gr.Radio(
                [],
                label="Is this file a correction, or more labels?",
                visible=False,
                interactive=True,
                elem_id="import-choice",
            )
            self._import_button = gr.Button("Import", variant="primary", interactive=False)
            self._job = JobBar("import-status")
        with gr.Accordion("Export, and past imports", open=False):
            self.history = create_action_panel("label-history")
        # Holds one element after a successful preview. An import removes it, so a double click imports once.
        self._import_permits = gr.State([])
        self._inputs = {*self._form.defaults, self._choice, self._import_permits}
        self._preview_outputs = [self._preview, self._choice, self._import_button]

        preview_options: dict[str, Any] = UNQUEUED_EVENT_OPTIONS | {"trigger_mode": "always_last"}
        column_fields = [self._form.score_columns, self._form.video_column]
        self._form.file.change(self._offer_columns, self._form.file, column_fields, **preview_options)
        self._form.file.upload(self._clear_status, None, self._job.status, **UNQUEUED_EVENT_OPTIONS)
        form_changes = [field.change for field in self._form.defaults]
        gr.on(form_changes, self._preview_form, self._inputs - {self._choice}, self._preview_outputs, **preview_options)
        self._choice.input(self._preview_form, self._inputs, self._preview_outputs, **preview_options)

    def connect_events(self, refresh: Callable[[gr.Request], Updates], refreshed_components: list[Any]) -> None:
        """`refresh` returns the updates for `refreshed_components`, which depend on the labels."""

        def run_import(values: Updates, request: gr.Request) -> Iterator[Updates]:
            try:
                values[self._import_permits].pop()
            except IndexError:
                yield {self._job.status: gr.skip()}
                return
            yield {self._import_button: gr.update(interactive=False)}
            role, choice = get_role(request), _parse_choice(values[self._choice])
            result = yield from self._job.run_job(
                request,
                lambda progress: import_labels(self._workspace, role, self._form.parse(values), progress, choice),
            )
            if result is None:
                yield self._preview_form(values | {self._choice: None}, request)
            else:
                outcome = render_job_outcome(result.summary, result.failures)
                yield refresh(request) | self._form.defaults | {self._job.status: outcome}

        def run_undo(click: gr.EventData, request: gr.Request) -> Updates:
            with show_errors_as_toast():
                undo_import(self._workspace, get_role(request), int(click.key))
            return refresh(request) | {self._job.status: ""}

        outputs = [*self._job.outputs, *self._form.defaults, *self._preview_outputs, *refreshed_components]
        self._import_button.click(run_import, self._inputs, outputs, **EVENT_OPTIONS)
        self.history.click(run_undo, None, [self._job.status, *refreshed_components], **UNQUEUED_EVENT_OPTIONS)

    def render_history(self, request: gr.Request) -> Updates:
        return {
            self.history: render_template("label_history", imports=list_imports(self._workspace, get_role(request)))
        }

    def _clear_status(self) -> str:
        return ""

    def _offer_columns(self, path: str | None, request: gr.Request) -> Updates:
        headers = []
        with suppress(UserError):  # the preview shows the error
            headers = list_file_columns(get_role(request), Path(path)) if path else []
        return {
            self._form.score_columns: gr.update(choices=headers, value=[]),
            self._form.video_column: gr.update(choices=headers, value=None),
        }

    def _preview_form(self, values: Updates, request: gr.Request) -> Updates:
        selected_choice, permits = values.get(self._choice), values[self._import_permits]

        def render_preview() -> Updates:
            file = self._form.parse(values)
            preview = preview_import(self._workspace, get_role(request), file, _parse_choice(selected_choice))
            permits[:] = [] if preview.needs_choice else [True]
            choices = _list_choices(preview)
            return {
                self._preview: render_template("import_preview", preview=preview),
                self._choice: gr.skip()
                if selected_choice
                else gr.update(choices=choices, value=None, visible=bool(choices)),
                self._import_button: gr.update(interactive=not preview.needs_choice),
            }

        permits.clear()
        cleared = {
            self._preview: "",
            self._choice: gr.update(value=None, visible=False),
            self._import_button: gr.update(interactive=False),
        }
        return cleared | (render_or_show_error(render_preview, self._preview) if values[self._form.file] else {})
