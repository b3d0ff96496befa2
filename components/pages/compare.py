"""The Compare page: two videos in one player, with the verdict and its details."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import gradio as gr

from ...backend.comparison import pair_view
from ...backend.comparison.pair_labels import record_vote
from ...backend.comparison.view_model import PairView
from ...backend.library.pair_order import PairFilter
from ...backend.studies.config import ANSWERS
from ...backend.workspace.jobs import Job, Progress
from ...backend.workspace.roles import Role
from ...backend.workspace.workspace import Workspace
from ..rendering.environment import render_template
from ..rendering.player_state import serialize_player_state
from ..server.middleware import allow_visitors, get_principal, get_role
from .pair_filters import PairFilterControls
from .widgets import (
    EVENT_OPTIONS,
    UNQUEUED_EVENT_OPTIONS,
    JobBar,
    Trigger,
    Updates,
    create_action_panel,
    create_panel,
    create_scripted_panel,
    render_notice,
    show_errors_as_toast,
)

LAST_EVENT_OPTIONS = EVENT_OPTIONS | {"trigger_mode": "always_last"}


@dataclass(frozen=True)
class PairCursor:
    """Identifies the displayed pair: by `link` if it has one, or else by `index` among the filtered pairs."""

    index: int | None = None
    link: tuple[str, ...] = ()

    def advance(self, step: int) -> "PairCursor":
        """Without an index, step 1 selects the first pair and step -1 the last."""
        return PairCursor(min(step, 0) if self.index is None else self.index + step)


class ComparePage:
    def __init__(self, workspace: Workspace, startup_job: Job[None]) -> None:
        self._workspace, self._startup_job = workspace, startup_job
        self._running_uploads: dict[tuple[str | None, ...], object] = {}
        self.cursor = gr.State(None)  # None until the page has loaded
        with gr.Row(elem_classes="toolbar"):
            self._filters = PairFilterControls(workspace)
            previous_button = gr.Button("‹ Previous pair", size="md", scale=0)
            self._position = create_panel("pair-position")
            next_button = gr.Button("Next pair ›", size="md", scale=0, variant="primary")
        self._load_job = JobBar("compare-status")
        self._player = create_scripted_panel("compare-player", "compare", template="<div></div>")
        self._verdict = create_action_panel("verdict", render_template("loading"))
        self.uploads_note = create_panel("uploads-note")
        self._upload_job = JobBar("upload-status")
        with gr.Row():
            self._uploads = [
                gr.File(label=f"Video {side}", height=150, elem_id=f"upload-{side.lower()}") for side in "AB"
            ]
            reference_label = "Reference, for VMAF (optional)"
            self._reference_upload = gr.File(
                label=reference_label, height=150, elem_id="upload-reference", visible=False
            )
        self._uploads.append(self._reference_upload)
        self._inputs = [self.cursor, *self._filters.inputs]
        job_outputs = [*self._load_job.outputs, *self._upload_job.outputs]
        pair_outputs = [self._player, self._position, self._verdict]
        self._outputs = [self.cursor, *pair_outputs, *job_outputs]
        self._refresh_outputs = [*self._outputs, *self._filters.outputs]

        # The player's keyboard shortcuts for these two arrive as Gradio's clear and submit events.
        step_triggers = {-1: [previous_button.click, self._player.clear], 1: [next_button.click, self._player.submit]}
        for step, triggers in step_triggers.items():
            handler = self._create_step_handler(step)
            gr.on(triggers, handler, self._inputs, [*self._outputs, *self._uploads], **EVENT_OPTIONS)
        filter_inputs = [self._filters.applied_filter, *self._filters.inputs]
        self._filters.on_input(self._apply_filter, filter_inputs, self._refresh_outputs, **LAST_EVENT_OPTIONS)
        upload_triggers = [upload.upload for upload in self._uploads]
        gr.on(upload_triggers, self._compare_uploads, self._uploads, self._outputs, **LAST_EVENT_OPTIONS)
        self._verdict.click(self._record_vote, None, self._verdict, **UNQUEUED_EVENT_OPTIONS)

    def bind_load_events(self, load: Trigger, select: Trigger) -> None:
        load(self._load_page, None, [*self._refresh_outputs, self._reference_upload], **EVENT_OPTIONS)
        select(self._refresh, self._inputs, self._refresh_outputs, **EVENT_OPTIONS)

    @allow_visitors
    def _load_page(self, request: gr.Request) -> Iterator[Updates]:
        query = dict(request.query_params)
        link = tuple(query[side] for side in "ab" if side in query)
        pair_filter = PairFilter(query.get("order", PairFilter.order), query.get("source"), query.get("system"))
        if not link and (view := (yield from self._upload_job.resume_job(request))):
            yield self._render_pair(view, PairFilter())
        else:
            yield from self._show_pair(PairCursor(link=link), pair_filter, request)
        reference_update = gr.update(visible=get_role(request) == Role.OWNER)
        yield self._filters.render_dropdowns(pair_filter, request) | {self._reference_upload: reference_update}

    @allow_visitors
    def _refresh(
        self, cursor: PairCursor | None, order: str, source: str, system: str, request: gr.Request
    ) -> Iterator[Updates]:
        if cursor is None:  # Loading the page selects this tab too, and `_load_page` handles that.
            yield {self._position: gr.skip()}
            return
        pair_filter = PairFilter(order, source, system)
        yield from self._show_pair(cursor, pair_filter, request)
        yield self._filters.render_dropdowns(pair_filter, request)

    @allow_visitors
    def _apply_filter(
        self, applied_filter: PairFilter, order: str, source: str, system: str, request: gr.Request
    ) -> Iterator[Updates]:
        if PairFilter(order, source or None, system or None) == applied_filter:  # Losing focus fires the event too.
            yield {self._filters.applied_filter: applied_filter}
        else:
            yield from self._refresh(PairCursor(), order, source, system, request)

    def _create_step_handler(self, step: int) -> Callable[..., Iterator[Updates]]:
        @allow_visitors
        def step_to_pair(
            cursor: PairCursor | None, order: str, source: str, system: str, request: gr.Request
        ) -> Iterator[Updates]:
            cursor = cursor or PairCursor()
            if cursor.link:  # The upload boxes would name other videos than the verdict.
                yield dict.fromkeys(self._uploads)
            yield from self._show_pair(cursor.advance(step), PairFilter(order, source, system), request)

        return step_to_pair

    def _show_pair(self, cursor: PairCursor, requested_filter: PairFilter, request: gr.Request) -> Iterator[Updates]:
        workspace, principal = self._workspace, get_principal(request)

        def load_pair(progress: Progress) -> Updates:
            self._startup_job = self._startup_job.retry_if_failed()
            self._startup_job.forward_progress(progress)
            pair_filter = pair_view.resolve_pair_filter(workspace, principal.role, requested_filter)
            view: PairView | None
            if cursor.link:
                view = pair_view.load_linked_pair(
                    workspace, principal.role, cursor.link, progress, pair_filter, principal.browser
                )
            else:
                view = pair_view.load_pair_at(workspace, principal.role, pair_filter, cursor.index or 0, progress)
            if view is None:
                updates = self._clear_pair(render_template("no_pair", order=pair_filter.order))
            else:
                updates = self._render_pair(view, pair_filter)
            return updates | self._load_job.idle_updates

        updates = yield from self._load_job.run_job(request, load_pair, caller_resets=True)
        # After an error the cursor still moves, so that the next step gets past an unreadable pair.
        yield updates or self._clear_pair("") | {self.cursor: PairCursor(None if cursor.link else cursor.index or 0)}

    @allow_visitors
    def _compare_uploads(
        self, a: str | None, b: str | None, reference: str | None, request: gr.Request
    ) -> Iterator[Updates]:
        # Two uploads that end together each trigger this with both files.
        key, token = (request.session_hash, a, b, reference), object()
        if self._running_uploads.setdefault(key, token) is not token:
            yield {self._position: gr.skip()}
            return
        try:
            yield from self._show_uploads(a, b, reference, request)
        finally:
            del self._running_uploads[key]

    def _show_uploads(
        self, a: str | None, b: str | None, reference: str | None, request: gr.Request
    ) -> Iterator[Updates]:
        yield self._clear_pair("") | self._load_job.idle_updates | self._upload_job.idle_updates
        if not (a and b):
            yield {self._upload_job.status: render_notice(f"Now add video {'B' if a else 'A'}.")}
            return
        principal = get_principal(request)
        files = [Path(a), Path(b)]
        task = partial(
            pair_view.load_uploaded_pair,
            self._workspace,
            principal.role,
            files,
            principal.browser,
            reference=Path(reference) if reference else None,
        )
        if view := (yield from self._upload_job.run_job(request, task)):
            yield self._render_pair(view, PairFilter(), scroll_into_view=True)

    def _clear_pair(self, notice: str) -> Updates:
        return {self.cursor: PairCursor(), self._player: "", self._position: "", self._verdict: notice}

    def _render_pair(self, view: PairView, pair_filter: PairFilter, scroll_into_view: bool = False) -> Updates:
        return {
            self.cursor: PairCursor(link=view.link) if view.index is None else PairCursor(view.index),
            self._player: serialize_player_state(view, pair_filter, scroll_into_view),
            self._position: "Your own pair"
            if view.index is None
            else f"Pair {view.index + 1:,} of {view.pair_count:,}",
            self._verdict: _render_verdict(view),
        }

    def _record_vote(self, event: gr.EventData, request: gr.Request) -> str:
        with show_errors_as_toast():
            a, b, preference, question = str(event.key).split(" ", 3)
            record_vote(self._workspace, get_role(request), (a, b), question, float(preference))
            return _render_verdict(pair_view.load_linked_pair(self._workspace, get_role(request), (a, b), Progress()))


def _render_verdict(view: PairView) -> str:
    return render_template("verdict", view=view, answers=ANSWERS["pairs"])
