"""The Library page: add videos, and search, filter, sort, tag, remove and restore them."""

import shlex
from dataclasses import dataclass, replace
from functools import partial

import gradio as gr

from ...backend.causes import CAUSES
from ...backend.errors import UserError
from ...backend.library import videos
from ...backend.library.name_patterns import Tags, parse_tag_assignments
from ...backend.library.search import LibraryQuery, list_library
from ...backend.perception.temporal import FAULT_KINDS
from ...backend.workspace.workspace import Workspace
from ..rendering.environment import render_template
from ..server.middleware import get_role
from .add_videos_panel import AddVideosPanel
from .threshold_panel import ThresholdPanel
from .widgets import (
    UNQUEUED_EVENT_OPTIONS,
    Trigger,
    Updates,
    create_action_panel,
    render_or_show_error,
    show_errors_as_toast,
)

DESCENDING_BY_DEFAULT = ("score", "bitrate")
CLEAR_TAG = "-"


@dataclass(frozen=True)
class Removal:
    """Files that were just removed, or that need a confirmation because `label_count` labels would stop counting."""

    file_ids: list[int]
    label_count: int = 0


class LibraryPage:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._query = gr.State(LibraryQuery())
        self._add_panel = AddVideosPanel(workspace)
        self._threshold_panel = ThresholdPanel(workspace)
        with gr.Row(elem_classes="toolbar"):
            search = gr.Textbox(
                label="Search",
                placeholder="Search names and tags, or type crf=28",
                container=False,
                max_lines=1,
                scale=4,
            )
            filters: list[gr.Textbox | gr.Dropdown] = [
                search,
                _create_filter("Fault", list(FAULT_KINDS)),
                _create_filter("Cause", list(CAUSES)),
            ]
        self.table = create_action_panel("library-table")
        self._outputs = [self._query, self.table]
        gr.on(
            [control.change for control in filters],
            self._apply_filters,
            [*filters, self._query],
            self._outputs,
            trigger_mode="always_last",
            **UNQUEUED_EVENT_OPTIONS,
        )
        action_event = self.table.click(self._handle_action, self._query, self._outputs, **UNQUEUED_EVENT_OPTIONS)
        self._threshold_panel.refresh_on(action_event.then)

    def bind_load_events(self, select: Trigger) -> None:
        self._refresh_on(select)
        self._add_panel.connect_events(select, self._refresh_on)

    def _refresh_on(self, trigger: Trigger) -> None:
        trigger(self._refresh, self._query, self._outputs, **UNQUEUED_EVENT_OPTIONS)
        self._threshold_panel.refresh_on(trigger)

    def _refresh(self, query: LibraryQuery, request: gr.Request) -> Updates:
        return self._show_table(query, request)

    def _show_table(self, query: LibraryQuery, request: gr.Request, removal: Removal | None = None) -> Updates:
        return render_or_show_error(partial(self._render_table, query, request, removal), self.table)

    def _render_table(self, query: LibraryQuery, request: gr.Request, removal: Removal | None) -> Updates:
        listing = list_library(self._workspace, get_role(request), query)
        table = render_template("library", listing=listing, removal=removal)
        return {self._query: replace(query, page=listing.page), self.table: table}

    def _apply_filters(self, search: str, fault: str, cause: str, query: LibraryQuery, request: gr.Request) -> Updates:
        return self._show_table(
            replace(query, search=search, fault=fault or None, cause=cause or None, page=0), request
        )

    def _handle_action(self, query: LibraryQuery, event: gr.EventData, request: gr.Request) -> Updates:
        key, removal = str(event.key), None
        match event.action:
            case "page":
                query = replace(query, page=int(key))
            case "sort":
                descending = not query.descending if key == query.order else key in DESCENDING_BY_DEFAULT
                query = replace(query, order=key, descending=descending, page=0)
            case "toggle-removed":
                query = replace(query, removed=not query.removed, page=0)
            case _:
                with show_errors_as_toast():
                    removal = self._modify_files([int(text) for text in key.split() or event.selected], event, request)
        return self._show_table(query, request, removal)

    def _modify_files(self, file_ids: list[int], event: gr.EventData, request: gr.Request) -> Removal | None:
        workspace, role = self._workspace, get_role(request)
        if event.action == "tag":
            videos.tag_videos(workspace, role, file_ids, _parse_tag_fields(event.fields))
            return None
        if event.action == "remove" and (label_count := videos.count_labels(workspace, role, file_ids)):
            return Removal(file_ids, label_count)
        videos.set_removed(workspace, role, file_ids, removed=event.action != "restore")
        return None if event.action == "restore" else Removal(file_ids)


def _create_filter(label: str, values: list[str]) -> gr.Dropdown:
    choices = [(f"{label}: no filter", ""), *((f"{label}: {value}", value) for value in values)]
    return gr.Dropdown(choices, value="", label=label, container=False, filterable=False, min_width=140)


def _parse_tag_fields(fields: dict[str, str]) -> Tags:
    """Skip empty fields. The field `assignments` holds any other tags, as in `crf=28 preset="very slow"`."""
    try:
        assignments = shlex.split(fields.pop("assignments", ""))
    except ValueError as error:
        raise UserError(f"The other tags cannot be parsed: {error}.") from None
    tags = parse_tag_assignments(assignments) | {name: text.strip() for name, text in fields.items() if text.strip()}
    return {name: "" if value == CLEAR_TAG else value for name, value in tags.items()}
