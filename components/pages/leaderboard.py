"""The Leaderboard tab: systems ranked by the model, by people and by other metrics. Visitors see what is published."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import gradio as gr

from ...backend.errors import UserError
from ...backend.library.file_refresh import refresh_files
from ...backend.reporting import publishing
from ...backend.reporting.leaderboard import build_all_leaderboards, build_leaderboard
from ...backend.reporting.options import LeaderboardOptions
from ...backend.reporting.table_formats import FILE_SUFFIXES, format_leaderboards
from ...backend.workspace.roles import Role
from ...backend.workspace.workspace import Workspace
from ..rendering.environment import render_template
from ..rendering.leaderboard import make_data_url, render_results
from ..server.middleware import allow_visitors, get_role
from .widgets import (
    EVENT_OPTIONS,
    UNQUEUED_EVENT_OPTIONS,
    JobBar,
    Trigger,
    Updates,
    create_action_panel,
    render_or_show_error,
    show_errors_as_toast,
)

OPTION_PREFIX = "option-"  # of the names of the panel's fields that are leaderboard options


@dataclass(frozen=True)
class _Selection:
    question: str | None = None
    fields: dict[str, str] = field(default_factory=dict)  # the texts for `LeaderboardOptions.parse`


class LeaderboardPage:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._selection = gr.State(_Selection())
        self._rescore_button = gr.Button("Score the changed files again", variant="primary", visible=False)
        self._job = JobBar("leaderboard-status")
        self._panel = create_action_panel("leaderboard")
        self._outputs = [self._selection, self._panel, self._rescore_button]
        self._panel.click(self._handle_action, self._selection, self._outputs, **UNQUEUED_EVENT_OPTIONS)
        job_outputs = [*self._outputs, *self._job.outputs]
        self._rescore_button.click(self._rescore_files, self._selection, job_outputs, **EVENT_OPTIONS)

    def bind_load_events(self, trigger: Trigger) -> None:
        trigger(self._load_page, self._selection, self._outputs, **UNQUEUED_EVENT_OPTIONS)

    @allow_visitors
    def _load_page(self, selection: _Selection, request: gr.Request) -> Updates:
        if get_role(request) == Role.OWNER:
            return self._render_page(selection, request)
        leaderboards = publishing.load_published_leaderboards(self._workspace).values()
        return {self._panel: render_template("published", leaderboards=leaderboards, render_results=render_results)}

    def _render_page(self, selection: _Selection, request: gr.Request, export: dict[str, str] | None = None) -> Updates:
        def render() -> Updates:
            role, error_message = get_role(request), None
            try:
                options = LeaderboardOptions.parse(selection.fields)
                leaderboard = build_leaderboard(self._workspace, role, selection.question, options)
            except UserError as error:  # show the controls anyway, so that the selection can be corrected
                leaderboard, error_message = build_leaderboard(self._workspace, role), error.format_message("web")
            html = render_template(
                "leaderboard",
                leaderboard=leaderboard,
                results=render_results(leaderboard),
                published=publishing.load_published_leaderboards(self._workspace),
                fields=selection.fields,
                error=error_message,
                export=export,
            )
            return {
                self._selection: replace(selection, question=leaderboard.question if selection.question else None),
                self._panel: html,
                self._rescore_button: gr.update(visible=bool(leaderboard.changed_files)),
            }

        return render_or_show_error(render, self._panel)

    def _handle_action(self, selection: _Selection, click: gr.EventData, request: gr.Request) -> Updates:
        role, key, export = get_role(request), str(click.key), None
        with show_errors_as_toast():
            match click.action:
                case "question":
                    selection = replace(selection, question=key)
                case "apply":
                    fields = {name: str(text) for name, text in click.fields.items() if name.startswith(OPTION_PREFIX)}
                    selection = replace(
                        selection,
                        fields={name.removeprefix(OPTION_PREFIX): text for name, text in fields.items() if text},
                    )
                case "publish":
                    publishing.publish_leaderboard(
                        self._workspace, role, key, LeaderboardOptions.parse(selection.fields)
                    )
                case "withdraw":
                    publishing.withdraw_leaderboard(self._workspace, role, key)
                case "export":
                    options = replace(LeaderboardOptions.parse(selection.fields), target=None)
                    text = format_leaderboards(build_all_leaderboards(self._workspace, role, options), key)
                    url = make_data_url(text.encode(), "text/plain;charset=utf-8")
                    export = {"text": text, "url": url, "file_name": f"leaderboard{FILE_SUFFIXES[key]}"}
        return self._render_page(selection, request, export)

    def _rescore_files(self, selection: _Selection, request: gr.Request) -> Iterator[Updates]:
        role = get_role(request)
        yield from self._job.run_job(request, lambda progress: refresh_files(self._workspace, role, progress))
        yield self._render_page(selection, request)
