"""The Calibrate page: retraining and its results, labels, versions, self-training and backups."""

from collections.abc import Iterator
from functools import partial

import gradio as gr

from ...backend.labels.import_history import count_pending_labels
from ...backend.training import calibrate, self_training
from ...backend.training.version_status import VersionStatus, list_version_statuses
from ...backend.workspace.jobs import Progress
from ...backend.workspace.workspace import Workspace
from ..rendering import charts
from ..rendering.environment import render_template
from ..server.middleware import get_role
from .backup_panel import BackupPanel
from .labels_panel import LabelsPanel
from .versions_panel import VersionsPanel
from .widgets import (
    EVENT_OPTIONS,
    JobBar,
    Trigger,
    Updates,
    create_action_panel,
    create_panel,
    render_job_outcome,
    render_or_show_error,
)


class CalibratePage:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._last_result: calibrate.CalibrationResult | None = None  # shown again after a page reload
        with gr.Row(elem_classes="toolbar"):
            self._intro = create_panel("calibrate-intro")
            # With a custom value, a question that was deleted in another tab gets the backend's error message.
            self._question = gr.Dropdown(
                label="Question", visible=False, scale=0, min_width=260, interactive=True, allow_custom_value=True
            )
            retrain_button = gr.Button("Retrain", variant="primary", scale=0)
        self._retrain_job = JobBar("calibrate-status")
        self._metrics = create_panel("retrain-figures")
        with gr.Row(elem_id="retrain-charts"):
            self._predictions_plot = gr.Plot(show_label=False, visible=False, elem_id="retrain-chart", min_width=420)
            self._learning_curve_plot = gr.Plot(show_label=False, visible=False, min_width=420)
        self.details = create_action_panel("retrain-details")

        self._labels_panel = LabelsPanel(workspace)
        self._versions_panel = VersionsPanel(workspace)
        with gr.Accordion("Self-train the ranker", open=False):
            create_panel("selftrain-intro", render_template("selftrain"))
            self_train_button = gr.Button("Self-train on the library")
            self._self_train_job = JobBar("selftrain-status")
        backup_panel = BackupPanel(workspace)

        result_outputs = [self._metrics, self._predictions_plot, self._learning_curve_plot, self.details]
        panel_outputs = [self._labels_panel.history, self._versions_panel.table]
        self._outputs = [self._intro, self._question, *result_outputs, *panel_outputs]
        self._retrain_outputs = [*self._retrain_job.outputs, *self._outputs]
        self._self_train_outputs = [*self._self_train_job.outputs, *self._outputs]
        retrain_button.click(self._retrain, self._question, self._retrain_outputs, **EVENT_OPTIONS)
        self_train_button.click(self._self_train, None, self._self_train_outputs, **EVENT_OPTIONS)
        for panel in (self._labels_panel, self._versions_panel, backup_panel):
            panel.connect_events(self._refresh_after_change, [self._retrain_job.status, *self._outputs])

    def bind_load_events(self, select: Trigger) -> None:
        select(self._refresh, None, self._outputs, **EVENT_OPTIONS)
        select(self._resume_retraining, None, self._retrain_outputs, **EVENT_OPTIONS)
        select(self._resume_self_training, None, self._self_train_outputs, **EVENT_OPTIONS)

    def _refresh(self, request: gr.Request) -> Updates:
        return render_or_show_error(partial(self._render_page, request), self._intro)

    def _refresh_after_change(self, request: gr.Request) -> Updates:
        """Also clear the last retraining error, which the change may have resolved."""
        return self._refresh(request) | {self._retrain_job.status: ""}

    def _render_page(self, request: gr.Request) -> Updates:
        role = get_role(request)
        label_counts = calibrate.count_question_labels(self._workspace, role)
        statuses = list_version_statuses(self._workspace, role)
        active_status = next((status for status in statuses if status.version.active), None)
        active_question = active_status.version.question if active_status else None
        selected_question = active_question if active_question in label_counts else next(iter(label_counts), None)
        choices = [(f"{name}: {count} labels", name) for name, count in label_counts.items()]
        intro = render_template(
            "calibrate_intro",
            label_count=sum(label_counts.values()),
            pending_count=count_pending_labels(self._workspace, role),
            active_status=active_status,
        )
        return (
            self._labels_panel.render_history(request)
            | self._versions_panel.render_table(statuses)
            | self._render_last_result(statuses)
            | {
                self._intro: intro,
                self._question: gr.update(choices=choices, value=selected_question, visible=len(choices) > 1),
            }
        )

    def _render_last_result(self, statuses: list[VersionStatus]) -> Updates:
        result = self._last_result
        status = next((status for status in statuses if result and status.version.id == result.version), None)
        if result is None or status is None:
            plots = (self._predictions_plot, self._learning_curve_plot)
            return {self._metrics: "", self.details: ""} | {plot: gr.update(visible=False) for plot in plots}
        return {
            self._metrics: render_template("retrain_metrics", result=result, status=status),
            self._predictions_plot: gr.update(value=charts.plot_predictions(result), visible=bool(result.points)),
            self._learning_curve_plot: gr.update(value=charts.plot_learning_curve(result), visible=bool(result.curve)),
            self.details: render_template("retrain_details", result=result, status=status),
        }

    def _retrain(self, question: str | None, request: gr.Request) -> Iterator[Updates]:
        def run_calibration(progress: Progress) -> calibrate.CalibrationResult:
            self._last_result = calibrate.calibrate_scorer(self._workspace, get_role(request), progress, question)
            return self._last_result

        if result := (yield from self._retrain_job.run_job(request, run_calibration)):
            yield self._refresh(request) | {self._retrain_job.status: render_job_outcome(None, result.failures)}

    def _resume_retraining(self, request: gr.Request) -> Iterator[Updates]:
        if result := (yield from self._retrain_job.resume_job(request)):
            yield self._refresh(request) | {self._retrain_job.status: render_job_outcome(None, result.failures)}

    def _self_train(self, request: gr.Request) -> Iterator[Updates]:
        config = self_training.SelfTrainingConfig()
        task = partial(self_training.train_ranker, self._workspace, get_role(request), config)
        if result := (yield from self._self_train_job.run_job(request, task)):
            outcome = render_job_outcome(result.summary, result.failures)
            yield self._refresh(request) | {self._self_train_job.status: outcome}

    def _resume_self_training(self, request: gr.Request) -> Iterator[Updates]:
        if result := (yield from self._self_train_job.resume_job(request)):
            outcome = render_job_outcome(result.summary, result.failures)
            yield self._refresh(request) | {self._self_train_job.status: outcome}
