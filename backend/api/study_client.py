"""The operations on a workspace's studies, for the Python API and the HTTP API."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from ..errors import UserError, translate_os_errors
from ..scoring.questions import OVERALL_QUESTION
from ..studies import admin, raters
from ..studies.admin import StudySummary
from ..studies.config import StudyConfig
from ..studies.creation import VideoSelection, create_study
from ..studies.export import build_study_table
from ..studies.results import StudyResults, get_study_results
from ..workspace.jobs import Progress
from ..workspace.roles import Role
from ..workspace.workspace import Workspace

OPTION_NAMES = {field.name for field in (*fields(VideoSelection), *fields(StudyConfig))} - {"whole_library"}


class StudyClient:
    """Available as `WorkspaceClient.studies`. Every method needs the owner's role."""

    def __init__(self, workspace: Workspace, role: Role, progress: Progress) -> None:
        self._workspace, self._role, self._progress = workspace, role, progress

    @translate_os_errors()
    def create_study(self, name: str, questions: Sequence[str] = (OVERALL_QUESTION,), **options: Any) -> StudySummary:
        """Create a study with an open link. `options` are the fields of `VideoSelection` and `StudyConfig`."""
        self._role.require(Role.OWNER, "start a study")
        if unknown := sorted(options.keys() - OPTION_NAMES):
            raise UserError(f"Unknown option {unknown[0]!r}: expected one of {', '.join(sorted(OPTION_NAMES))}.")
        name, questions = _validate("name", str, name), _validate("questions", list[str], questions)
        selection, config = _validate("options", VideoSelection, options), _validate("options", StudyConfig, options)
        return create_study(self._workspace, self._role, name, selection, questions, config, self._progress)

    def list_studies(self) -> list[StudySummary]:
        return admin.list_studies(self._workspace, self._role)

    def get_results(self, study_id: int) -> StudyResults:
        return get_study_results(self._workspace, self._role, _validate("study_id", int, study_id))

    def export_table(self, study_id: int, what: str = "raters") -> pd.DataFrame:
        """Return the accept/reject list ("raters"), the playback log ("trials") or the "scores"."""
        return build_study_table(self._workspace, self._role, _validate("study_id", int, study_id), what)

    def set_rater_excluded(self, study_id: int, rater: str, excluded: bool = True) -> None:
        study_id, excluded = _validate("study_id", int, study_id), _validate("excluded", bool, excluded)
        raters.set_rater_excluded(self._workspace, self._role, study_id, str(rater), excluded)

    def reissue_personal_link(self, study_id: int, rater: str) -> str:
        """Return the path of the rater's new personal link."""
        study_id = _validate("study_id", int, study_id)
        return raters.reissue_personal_link(self._workspace, self._role, study_id, str(rater))

    def set_link_open(self, study_id: int, is_open: bool) -> StudySummary:
        study_id, is_open = _validate("study_id", int, study_id), _validate("is_open", bool, is_open)
        return admin.set_link_open(self._workspace, self._role, study_id, is_open)


def _validate[Value](parameter: str, expected_type: type[Value], value: object) -> Value:
    """Convert `value`, which may come from JSON, to `expected_type`."""
    try:
        return TypeAdapter(expected_type).validate_python(value)
    except ValidationError as error:
        detail = error.errors()[0]
        location = ".".join(map(str, (parameter, *detail["loc"])))
        raise UserError(f"Invalid {location}: {detail['msg']}; got {detail['input']!r}.") from None
