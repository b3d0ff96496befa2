"""The Library page's score histogram, with a movable threshold and the kept and dropped lists."""

from urllib.parse import urlencode

import gradio as gr

from ...backend.reporting.threshold import ThresholdConfig, split_library
from ...backend.scoring.registry import load_active_scorer
from ...backend.workspace.workspace import Workspace
from ..rendering.environment import render_template
from ..server.middleware import get_role
from .widgets import UNQUEUED_EVENT_OPTIONS, Trigger, Updates, create_action_panel, render_or_show_error

SLIDER_STEP_COUNT = 400
DROP_CHOICES = [("Drop still images", "drop_stills"), ("Drop thumbnails", "drop_thumbnails")]


class ThresholdPanel:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._scale = gr.State(None)  # of the slider; None while the panel is closed
        with gr.Accordion("Keep or drop by score", open=False) as accordion:
            with gr.Row():
                self._slider = gr.Slider(1, 5, label="Threshold", scale=3, min_width=260, buttons=[])
                search = gr.Textbox("", label="Limit to", placeholder="words or tags", max_lines=1, min_width=160)
                drop_options = gr.CheckboxGroup(DROP_CHOICES, show_label=False, min_width=180)
            self._panel = create_action_panel("threshold")
        self._inputs = [self._scale, self._slider, search, drop_options]
        self._outputs = [self._scale, self._slider, self._panel]
        accordion.expand(self._render, self._inputs, self._outputs, **UNQUEUED_EVENT_OPTIONS)
        accordion.collapse(lambda: None, None, self._scale, **UNQUEUED_EVENT_OPTIONS)
        self._panel.click(_get_bin_edge, None, self._slider, **UNQUEUED_EVENT_OPTIONS)
        for trigger in (self._slider.change, search.change, drop_options.change):
            self.refresh_on(trigger)

    def refresh_on(self, trigger: Trigger) -> None:
        trigger(self._refresh, self._inputs, self._outputs, trigger_mode="always_last", **UNQUEUED_EVENT_OPTIONS)

    def _refresh(
        self, scale: object, threshold: float | None, search: str, drop_options: list[str], request: gr.Request
    ) -> Updates:
        return self._render(scale, threshold, search, drop_options, request) if scale else {self._panel: ""}

    def _render(
        self, scale: object, threshold: float | None, search: str, drop_options: list[str], request: gr.Request
    ) -> Updates:
        """Reset the slider to the median if it is not on the active scorer's scale, as after retraining."""

        def render() -> Updates:
            active_scale = load_active_scorer(self._workspace).scale
            config = ThresholdConfig(
                threshold if scale == active_scale else None,
                search,
                drop_stills="drop_stills" in drop_options,
                drop_thumbnails="drop_thumbnails" in drop_options,
            )
            split = split_library(self._workspace, get_role(request), config, check_files=False)
            parameters = {
                "threshold": split.threshold,
                "search": search,
                "drop": drop_options,
                "version": split.version,
            }
            updates = {self._panel: render_template("threshold", split=split, query=urlencode(parameters, doseq=True))}
            if scale == active_scale:
                return updates
            low, high = active_scale.low, active_scale.high
            slider = gr.update(minimum=low, maximum=high, step=(high - low) / SLIDER_STEP_COUNT, value=split.threshold)
            return updates | {self._scale: active_scale, self._slider: slider}

        return render_or_show_error(render, self._panel)


def _get_bin_edge(event: gr.EventData) -> float:
    return float(event.key)
