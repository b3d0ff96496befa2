"""The HTTP API: named Gradio endpoints over the Python API."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import gradio as gr
from gradio.events import api

from ...backend.api.server_client import ServerClient
from ...backend.errors import UserError, translate_os_errors
from ...backend.label_formats.writer import to_records
from ...backend.serialization import serialize_result
from ...backend.workspace.jobs import Progress
from ...backend.workspace.workspace import Workspace
from ..rendering.report import render_report
from .middleware import allow_visitors, get_role
from .study_api import create_study_endpoints

CONCURRENCY_LIMIT = 4


@contextmanager
def translate_api_errors() -> Iterator[None]:
    """The HTTP API's error adapter: a `UserError` or an `OSError` reaches the caller as an `AppError`."""
    try:
        with translate_os_errors():
            yield
    except UserError as error:
        raise gr.Error(error.format_message("python"), print_exception=False) from None


def convert_to_json(result: object) -> Any:
    return json.loads(serialize_result(result))


def register_endpoints(endpoints: dict[str, Callable[..., Any]]) -> None:
    """Serve each function under its name. Visitors may reach all of them, and the backend then checks the role."""
    for name, endpoint in endpoints.items():
        api(allow_visitors(translate_api_errors()(endpoint)), api_name=name, concurrency_limit=CONCURRENCY_LIMIT)


def _get_upload_path(file: Any) -> Path:
    """The middleware has already checked that a visitor names only files that were uploaded."""
    if not (isinstance(file, dict) and isinstance(file.get("path"), str)):
        raise UserError("Send each file as gradio_client.handle_file(path).")
    return Path(file["path"])


def add_endpoints(workspace: Workspace) -> None:
    def create_client(request: gr.Request | None) -> ServerClient:
        assert request  # Gradio supplies it; the default exists only because it follows optional parameters
        return ServerClient(workspace, get_role(request))

    def score_video(video: gr.FileData, request: gr.Request) -> dict[str, Any]:
        """Return a video's score, with the 90% interval for its MOS."""
        return score_with_scorer(video, request=request)

    def compare_videos(a: gr.FileData, b: gr.FileData, request: gr.Request) -> dict[str, Any]:
        """Return how video A looks beside video B."""
        return compare_with_scorer(a, b, request=request)

    def score_with_scorer(
        video: gr.FileData, question: str | None = None, scorer: str | None = None, request: gr.Request | None = None
    ) -> dict[str, Any]:
        """For the owner: score a video with the calibration for `question`, or with the version `scorer`."""
        return create_client(request).score_upload(_get_upload_path(video), question=question, scorer=scorer).to_dict()

    def compare_with_scorer(
        a: gr.FileData,
        b: gr.FileData,
        question: str | None = None,
        scorer: str | None = None,
        request: gr.Request | None = None,
    ) -> dict[str, Any]:
        """For the owner: compare two videos with the calibration for `question`, or with the version `scorer`."""
        path_a, path_b = _get_upload_path(a), _get_upload_path(b)
        return create_client(request).compare_uploads(path_a, path_b, question=question, scorer=scorer).to_dict()

    def add_labels(
        table: gr.FileData,
        videos: list[gr.FileData] | None = None,
        question: str | None = None,
        column: str | None = None,
        scale: list[float] | None = None,
        lower_is_better: bool | None = None,
        mode: Literal["replace", "append"] | None = None,
        request: gr.Request | None = None,
    ) -> dict[str, Any]:
        """For the owner: add `videos` to the library, and then import a table of labels."""
        if scale and len(scale) != 2:
            raise UserError(f"scale must be a minimum and a maximum, such as [0, 100], got {scale}.")
        client = create_client(request)
        add_result = client.add_videos(map(_get_upload_path, videos or ()), copy=True)
        import_result = client.import_labels(
            _get_upload_path(table),
            mode=mode,
            question=question,
            column=column,
            scale=(scale[0], scale[1]) if scale else None,
            lower_is_better=lower_is_better,
        )
        failures = [*add_result.failures, *import_result.failures]
        return {**convert_to_json(import_result), "failures": convert_to_json(failures)}

    def retrain_scorer(question: str | None = None, request: gr.Request | None = None) -> dict[str, Any]:
        """For the owner: retrain on the workspace's labels."""
        return create_client(request).calibrate(question).to_dict()

    def export_rows(what: str = "labels", request: gr.Request | None = None) -> list[dict[str, Any]]:
        """For the owner: return the rows of labels, ratings, votes, mos or scores."""
        return to_records(create_client(request).export(what))

    def get_leaderboard(
        question: str | None = None,
        baseline: str | None = None,
        target: float | None = None,
        where: dict[str, str] | None = None,
        group_by: str | None = None,
        request: gr.Request | None = None,
    ) -> dict[str, Any]:
        """For the owner: rank the library's systems."""
        leaderboard = create_client(request).get_leaderboard(
            question, baseline=baseline, target=target, where=where or {}, group_by=group_by
        )
        return dict(convert_to_json(leaderboard))

    def get_report(title: str | None = None, note: str | None = None, request: gr.Request | None = None) -> str:
        """For the owner: return the report as one self-contained HTML page."""
        assert request
        return render_report(workspace, get_role(request), title=title, note=note, progress=Progress())

    register_endpoints(
        {
            "score": score_video,
            "compare": compare_videos,
            "score_with_scorer": score_with_scorer,
            "compare_with_scorer": compare_with_scorer,
            "add_labels": add_labels,
            "retrain": retrain_scorer,
            "export": export_rows,
            "leaderboard": get_leaderboard,
            "report": get_report,
            **create_study_endpoints(workspace),
        }
    )
