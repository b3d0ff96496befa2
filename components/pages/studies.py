"""The Studies page: a form that creates a study, and the selected study's link, raters and results."""

from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import urljoin, urlsplit

import gradio as gr

from ...backend.scoring.questions import OVERALL_QUESTION
from ...backend.studies import admin, creation, raters
from ...backend.studies.config import (
    MAX_PRACTICE_VIDEOS,
    MAX_QUESTIONS,
    ORDER_TITLES,
    PROTOCOL_TITLES,
    REFERENCE_PROTOCOLS,
    StudyConfig,
)
from ...backend.studies.creation import VideoSelection
from ...backend.studies.results import get_study_results
from ...backend.workspace.jobs import Progress
from ...backend.workspace.workspace import Workspace
from ..rendering.environment import render_template
from ..server.auth import Authenticator, is_loopback
from ..server.middleware import get_role
from .widgets import (
    EVENT_OPTIONS,
    UNQUEUED_EVENT_OPTIONS,
    JobBar,
    Trigger,
    Updates,
    create_action_panel,
    create_panel,
    create_value_mirror,
    render_or_show_error,
    show_errors_as_toast,
)

OPTION_TITLES = {
    "same_size": "All clips at one size",
    "show_prompt": "Show the prompt",
    "attention_checks": "Attention checks",
}
SUGGESTED_QUESTIONS = [OVERALL_QUESTION, "still quality", "motion", "match to the prompt"]


def _to_choices(titles: dict[str, str]) -> list[tuple[str, str]]:
    return [(title, value) for value, title in titles.items()]


class StudyForm:
    """The inputs for a new study."""

    def __init__(self) -> None:
        defaults = StudyConfig()
        create_multiselect = partial(gr.Dropdown, multiselect=True, allow_custom_value=True)
        with gr.Row():
            self.name = gr.Textbox(label="Name", info="Raters never see it.", max_lines=1)
            self.questions = create_multiselect(
                SUGGESTED_QUESTIONS,
                value=[OVERALL_QUESTION],
                max_choices=MAX_QUESTIONS,
                label="Questions",
                info="One to three. Pick, or type your own and press Enter.",
                scale=2,
            )
        with gr.Row():
            self.search = gr.Textbox(label="Videos that match", placeholder="all of the library", max_lines=1)
            self.systems = create_multiselect([], label="Only these systems")
            self.sources = create_multiselect([], label="Only these sources")
        with gr.Row():
            self.protocol = gr.Radio(_to_choices(PROTOCOL_TITLES), value=defaults.protocol, label="Protocol", scale=2)
            self.reference_system = gr.Dropdown(
                [],
                value="",
                allow_custom_value=True,
                visible=False,
                label="Reference system",
                info="Leave it empty to use the references that you added.",
            )
        with gr.Row():
            self.order = gr.Radio(_to_choices(ORDER_TITLES), value=defaults.order, label="Trials")
            self.options = gr.CheckboxGroup(_to_choices(OPTION_TITLES), value=["same_size"], label="Options", scale=2)
        with gr.Accordion("Length, practice, instructions and crowd platforms", open=False):
            with gr.Row():
                self.max_trials = gr.Number(defaults.max_trials, label="Most trials for a rater", precision=0)
                self.watch_seconds = gr.Number(defaults.watch_seconds, label="Seconds to watch before answering")
                self.practice = create_multiselect(
                    [],
                    max_choices=MAX_PRACTICE_VIDEOS,
                    label="Practice clips",
                    info="Leave it empty for automatic ones.",
                )
            self.instructions = gr.Textbox(label="Your own instructions")
            with gr.Row():
                self.completion_code = gr.Textbox(label="Completion code", info="Shown at the end.", max_lines=1)
                self.completion_url = gr.Textbox(label="Completion URL", info="Opened at the end.", max_lines=1)
        self._sources_mirror, self._practice_mirror = map(create_value_mirror, (self.sources, self.practice))
        # These inputs change the estimate, or whether the study is valid.
        self.plan_inputs: list[Any] = [
            *(self.questions, self.search, self.systems, self._sources_mirror, self.protocol, self.reference_system),
            *(self.options, self.max_trials, self.watch_seconds, self._practice_mirror),
        ]
        self.inputs = {
            *self.plan_inputs,
            *(self.name, self.order, self.instructions, self.completion_code, self.completion_url),
        }

    def read_selection(self, values: Updates) -> VideoSelection:
        return VideoSelection(
            search=values[self.search] or "",
            systems=values[self.systems] or (),
            sources=values[self._sources_mirror] or (),
            practice=values[self._practice_mirror] or (),
            reference_system=values[self.reference_system] or "",
        )

    def read_config(self, values: Updates) -> StudyConfig:
        options = values[self.options]
        return StudyConfig(
            protocol=values[self.protocol],
            order=values[self.order],
            max_trials=values[self.max_trials] or 0,
            show_prompt="show_prompt" in options,
            same_size="same_size" in options,
            attention_checks="attention_checks" in options,
            instructions=values[self.instructions] or "",
            watch_seconds=values[self.watch_seconds] or 0,
            completion_code=(values[self.completion_code] or "").strip(),
            completion_url=(values[self.completion_url] or "").strip(),
        )


class StudiesPage:
    def __init__(self, workspace: Workspace, authenticator: Authenticator) -> None:
        self._workspace, self._authenticator = workspace, authenticator
        self._selected_id = gr.State(None)
        self._panel = create_action_panel("studies")
        with gr.Accordion("Start a study", open=True) as self._accordion:
            self._form = form = StudyForm()
            with gr.Row(elem_classes="toolbar"):
                self._estimate = create_panel("study-estimate")
                start_button = gr.Button("Start the study", variant="primary", scale=0, min_width=170)
        self._job_bar = JobBar("study-status")

        gr.on(
            [component.change for component in form.plan_inputs],
            self._update_estimate,
            form.inputs,
            [self._estimate],
            trigger_mode="always_last",
            **UNQUEUED_EVENT_OPTIONS,
        )
        form.protocol.change(self._toggle_reference, form.protocol, form.reference_system, **UNQUEUED_EVENT_OPTIONS)
        outputs = [self._selected_id, self._panel]
        creation_outputs = [*outputs, self._accordion, form.name, *self._job_bar.outputs]
        start_button.click(self._create_study, form.inputs, creation_outputs, **EVENT_OPTIONS)
        self._panel.click(self._handle_action, None, outputs, **UNQUEUED_EVENT_OPTIONS)
        self._panel.tick(self._render_studies, self._selected_id, [self._panel], **UNQUEUED_EVENT_OPTIONS)

    def bind_load_events(self, trigger: Trigger) -> None:
        form = self._form
        outputs = [self._panel, self._estimate, form.systems, form.sources, form.reference_system, form.practice]
        trigger(self._load_studies_page, {*form.inputs, self._selected_id}, outputs, **UNQUEUED_EVENT_OPTIONS)

    def _load_studies_page(self, values: Updates, request: gr.Request) -> Updates:
        with show_errors_as_toast():
            choices = creation.list_form_choices(self._workspace, get_role(request))
        choice_updates = {
            self._form.systems: gr.update(choices=choices.systems),
            self._form.sources: gr.update(choices=choices.sources),
            self._form.reference_system: gr.update(choices=choices.systems),
            self._form.practice: gr.update(choices=choices.video_names),
        }
        studies_update = self._render_studies(values[self._selected_id], request)
        return choice_updates | self._update_estimate(values, request) | studies_update

    def _toggle_reference(self, protocol: str) -> Any:
        return gr.update(visible=protocol in REFERENCE_PROTOCOLS)

    def _update_estimate(self, values: Updates, request: gr.Request) -> Updates:
        def render_estimate() -> Updates:
            selection, config = self._form.read_selection(values), self._form.read_config(values)
            questions = values[self._form.questions] or ()
            plan = creation.plan_study(self._workspace, get_role(request), selection, questions, config)
            return {self._estimate: render_template("estimate", plan=plan, protocol=config.protocol)}

        return render_or_show_error(render_estimate, self._estimate)

    def _create_study(self, values: Updates, request: gr.Request) -> Iterator[Updates]:
        def run_creation(progress: Progress) -> admin.StudySummary:
            form, role = self._form, get_role(request)
            selection, config = form.read_selection(values), form.read_config(values)
            name, questions = values[form.name] or "", values[form.questions] or ()
            return creation.create_study(self._workspace, role, name, selection, questions, config, progress)

        if study := (yield from self._job_bar.run_job(request, run_creation)):
            form_reset = {self._form.name: "", self._accordion: gr.Accordion(open=False)}
            yield self._render_studies(study.id, request) | {self._selected_id: study.id} | form_reset

    def _handle_action(self, event: gr.EventData, request: gr.Request) -> Updates:
        workspace, role = self._workspace, get_role(request)
        study_id, *rater_ids = map(int, event.key.split())
        with show_errors_as_toast():
            match event.action:
                case "revoke" | "reopen":
                    admin.set_link_open(workspace, role, study_id, is_open=event.action == "reopen")
                case "remove" | "restore":
                    admin.set_study_removed(workspace, role, study_id, removed=event.action == "remove")
                case "exclude" | "include":
                    raters.set_rater_excluded(workspace, role, study_id, rater_ids[0], event.action == "exclude")
                case "reissue":
                    raters.reissue_personal_link(workspace, role, study_id, rater_ids[0])
                    gr.Info("The new personal link is ready. Copy it, and send it to the rater.")
        return self._render_studies(study_id, request) | {self._selected_id: study_id}

    def _render_studies(self, selected_id: int | None, request: gr.Request) -> Updates:
        """Render the study with `selected_id`, or the newest one if that has been removed."""

        def render_panel() -> Updates:
            role, base_url = get_role(request), self._authenticator.public_url or request.headers.get("referer", "")
            summaries = admin.list_studies(self._workspace, role)
            study_ids = [summary.id for summary in summaries if not summary.removed]
            study_id = selected_id if selected_id in study_ids else next(iter(study_ids), None)
            html = render_template(
                "studies",
                summaries=summaries,
                study=get_study_results(self._workspace, role, study_id) if study_id else None,
                get_url=partial(urljoin, base_url),
                is_local=is_loopback(urlsplit(base_url).hostname),
            )
            return {self._panel: html}

        return render_or_show_error(render_panel, self._panel)
