"""The HTTP API's endpoints for studies. Gradio supplies each `request`, whose default only follows other defaults."""

from collections.abc import Callable
from typing import Any

import gradio as gr

from ...backend.api.study_client import StudyClient
from ...backend.errors import UserError
from ...backend.label_formats.writer import to_records
from ...backend.workspace.jobs import Progress
from ...backend.workspace.workspace import Workspace
from .middleware import get_role


def create_study_endpoints(workspace: Workspace) -> dict[str, Callable[..., Any]]:
    def create_client(request: gr.Request | None) -> StudyClient:
        assert request
        return StudyClient(workspace, get_role(request), Progress())

    def create_study(
        name: str, options: dict[str, Any] | None = None, request: gr.Request | None = None
    ) -> dict[str, Any]:
        """For the owner: create a study, and return its id and the path of its link."""
        if not isinstance(options, dict | None) or "name" in (options or {}):
            raise UserError(f"options must be a dictionary without the key 'name'; got {options!r}.")
        return create_client(request).create_study(name, **options or {}).to_dict()

    def list_studies(request: gr.Request) -> list[dict[str, Any]]:
        """For the owner: list the studies, newest first."""
        return [study.to_dict() for study in create_client(request).list_studies()]

    def get_study_results(study_id: int, request: gr.Request) -> dict[str, Any]:
        """For the owner: return a study's raters, scores and sample size."""
        return create_client(request).get_results(study_id).to_dict()

    def export_study(study_id: int, what: str = "raters", request: gr.Request | None = None) -> list[dict[str, Any]]:
        """For the owner: return the rows of a study's raters, trials or scores."""
        return to_records(create_client(request).export_table(study_id, what))

    def exclude_rater(study_id: int, rater: str, excluded: bool = True, request: gr.Request | None = None) -> bool:
        """For the owner: leave a rater out of the results and of training, or put them back."""
        create_client(request).set_rater_excluded(study_id, rater, excluded)
        return excluded

    def reissue_link(study_id: int, rater: str, request: gr.Request) -> str:
        """For the owner: replace a rater's personal link, and return the path of the new one."""
        return create_client(request).reissue_personal_link(study_id, rater)

    def set_study_link(study_id: int, is_open: bool, request: gr.Request) -> dict[str, Any]:
        """For the owner: revoke a study's link, or make a new one."""
        return create_client(request).set_link_open(study_id, is_open).to_dict()

    return {
        "create_study": create_study,
        "studies": list_studies,
        "study_results": get_study_results,
        "export_study": export_study,
        "exclude_rater": exclude_rater,
        "reissue_link": reissue_link,
        "study_link": set_study_link,
    }
