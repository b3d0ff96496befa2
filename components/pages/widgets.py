"""Components shared by the pages: panels, notices, the error adapter and the job progress bar."""

import html
import json
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gradio as gr

from ...backend.errors import UserError, translate_os_errors
from ...backend.extraction.pipeline import FileFailure
from ...backend.workspace.jobs import Job, Progress
from ...backend.workspace.roles import Role
from ..rendering.environment import render_template
from ..server.middleware import allow_visitors, get_role

Updates = dict[Any, Any]  # maps a component to its new value
Trigger = Any  # a component's event, such as `tab.select`
# The pages render their own progress, and one client's long job must not block another client's events.
EVENT_OPTIONS: dict[str, Any] = {
    "api_visibility": "private",
    "show_progress": "hidden",
    # Otherwise every later event makes the browser deep-copy each of these outputs, and all that they contain.
    "show_progress_on": [],
    "concurrency_limit": 8,
}
# For handlers that are not generators: one HTTP request instead of three.
UNQUEUED_EVENT_OPTIONS: dict[str, Any] = EVENT_OPTIONS | {"queue": False}
# For an event without a handler, which copies its inputs to its outputs in the browser.
COPY_EVENT_OPTIONS: dict[str, Any] = {"js": "(...values) => values", "api_visibility": "private"}
MAX_LISTED_FAILURES = 10


def create_panel(elem_id: str, value: str = "") -> gr.HTML:
    return gr.HTML(value, elem_id=elem_id, js_on_load=None, apply_default_css=False)


def format_module_import(module: str) -> str:
    """Return the JavaScript expression that imports `web/{module}.js`."""
    return f"import(new URL({json.dumps(f'web/{module}.js')}, document.baseURI))"


def create_scripted_panel(elem_id: str, module: str, template: str = "${value}", value: str = "") -> gr.HTML:
    """Create a panel that is passed to the `mount` function of `web/{module}.js`."""
    script = f"{format_module_import(module)}.then((module) => module.mount({{ element, props, watch, trigger }}))"
    return gr.HTML(value, html_template=template, js_on_load=script, elem_id=elem_id, apply_default_css=False)


def create_action_panel(elem_id: str, value: str = "") -> gr.HTML:
    """Create a panel whose click event has `action`, `key`, the `selected` checkbox values and the named `fields`."""
    return create_scripted_panel(elem_id, "actions", value=value)


def create_value_mirror(dropdown: gr.Dropdown) -> gr.Dropdown:
    """Return a hidden dropdown without choices that follows the value of `dropdown`, to be the input of events.

    Once a component has been an input, the browser deep-copies its choices several times in every later event.
    """
    mirror = gr.Dropdown(
        [], value=dropdown.value, multiselect=dropdown.multiselect, allow_custom_value=True, visible=False
    )
    dropdown.change(None, dropdown, mirror, **COPY_EVENT_OPTIONS)
    return mirror


def render_notice(*lines: str, kind: str = "info") -> str:
    return render_template("notice", lines=lines, kind=kind)


def render_job_outcome(summary: str | None, failures: Sequence[FileFailure]) -> str:
    """Render `summary` and the first MAX_LISTED_FAILURES of `failures`."""
    errors = [failure.error for failure in failures[:MAX_LISTED_FAILURES]]
    if len(failures) > MAX_LISTED_FAILURES:
        errors.append(f"And {len(failures) - MAX_LISTED_FAILURES} more.")
    summary_notice = render_notice(summary, kind="success") if summary else ""
    return summary_notice + (render_notice(*errors, kind="error") if errors else "")


def parse_path_input(text: str) -> Path | None:
    """Return the path in a text box, or None if it is empty."""
    path_text = text.strip().strip("\"'")  # File managers copy a path with quotes.
    if "\0" in path_text:
        raise UserError("The path contains a null character.")
    try:
        return Path(path_text).expanduser() if path_text else None
    except RuntimeError:
        raise UserError(
            f"{path_text} names the home directory of an unknown user. For your own, type ~/{path_text[1:]}."
        ) from None


class PageError(gr.Error):
    """A `UserError` worded for the pages. Gradio shows it as a toast, unless the page catches it to show `notice`."""

    def __init__(self, text: str) -> None:
        super().__init__(html.escape(text), print_exception=False)
        self.notice = render_notice(text, kind="error")


@contextmanager
def show_errors_as_toast() -> Iterator[None]:
    """The pages' error adapter: raise a `UserError` or an `OSError` as a `PageError`."""
    try:
        with translate_os_errors():
            yield
    except UserError as error:
        raise PageError(error.format_message("web")) from None


def render_or_show_error(render: Callable[[], Updates], error_panel: gr.HTML) -> Updates:
    """Return the updates from `render`, or its error as a notice in `error_panel`."""
    try:
        with show_errors_as_toast():
            return render()
    except PageError as error:
        return {error_panel: error.notice}


class JobBar:
    """Shows a job's progress with a Cancel button, and then its error if it fails."""

    def __init__(self, elem_id: str) -> None:
        self._progress_by_session: dict[str | None, Progress] = {}
        self._pending_job: Job[Any] | None = None  # the owner's latest job, until a page has received its result
        with gr.Row(elem_classes="job"):
            self.status = create_panel(elem_id)
            self._cancel_button = gr.Button("Cancel", visible=False, scale=0, size="md", min_width=90)
        self.outputs = [self.status, self._cancel_button]

        @allow_visitors
        def cancel_job(request: gr.Request) -> None:
            if progress := self._progress_by_session.get(request.session_hash):
                progress.cancel()

        self._cancel_button.click(cancel_job, **UNQUEUED_EVENT_OPTIONS)

    @property
    def idle_updates(self) -> Updates:
        return {self.status: "", self._cancel_button: gr.update(visible=False)}

    def run_job[Result](
        self, request: gr.Request, task: Callable[[Progress], Result], caller_resets: bool = False
    ) -> Generator[Updates, None, Result | None]:
        """Yield the progress of `task`, and return its result, or None if it fails.

        With `caller_resets`, the caller sends `idle_updates` together with the result, which saves one render.
        """
        job = Job(task)
        if get_role(request) == Role.OWNER:
            self._pending_job = job
        return (yield from self._stream_job(request, job, caller_resets))

    def resume_job(self, request: gr.Request) -> Generator[Updates, None, Any]:
        """Continue `run_job` for the owner after a page reload. Return None if there is no job to resume."""
        job = self._pending_job
        if job is None or get_role(request) != Role.OWNER or request.session_hash in self._progress_by_session:
            yield {self.status: gr.skip()}
            return None
        return (yield from self._stream_job(request, job, caller_resets=False))

    def _stream_job[Result](
        self, request: gr.Request, job: Job[Result], caller_resets: bool
    ) -> Generator[Updates, None, Result | None]:
        self._progress_by_session[request.session_hash] = job.progress
        try:
            for status in job.poll_status():
                progress_html = render_template("progress", status=status)
                yield {self.status: progress_html, self._cancel_button: gr.update(visible=True)}
        finally:
            self._progress_by_session.pop(request.session_hash, None)
        if self._pending_job is job:
            self._pending_job = None
        result, error_notice = None, ""
        try:
            with show_errors_as_toast():
                result = job.get_result()
        except PageError as error:
            error_notice = error.notice
        finally:
            if result is None or not caller_resets:
                yield self.idle_updates | {self.status: error_notice}
        return result
