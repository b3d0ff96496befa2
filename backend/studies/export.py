"""A study's tables: the accept/reject list, the trials with their playback statistics, and the scores."""

from pathlib import Path

import pandas as pd

from ...db import studies, videos
from ..errors import UserError
from ..files import require_writable
from ..label_formats.writer import write_table
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .admin import require_study
from .names import build_display_names
from .playback import PlaybackReport
from .results import StudyResults, get_study_results

STUDY_TABLES = ("raters", "trials", "scores")


def build_study_table(workspace: Workspace, role: Role, study_id: int, table_name: str) -> pd.DataFrame:
    role.require(Role.OWNER, "export a study")
    if table_name not in STUDY_TABLES:
        raise UserError(f"The table must be one of {', '.join(STUDY_TABLES)}; got {table_name!r}.")
    if table_name == "trials":
        return _build_trial_table(workspace, study_id)
    results = get_study_results(workspace, role, study_id)
    if table_name == "scores":
        return _build_score_table(results)
    return pd.DataFrame([rater.to_dict() for rater in results.raters], columns=None if results.raters else ["rater"])


def export_study_table(
    workspace: Workspace, role: Role, study_id: int, table_name: str, path: Path, force: bool = False
) -> int:
    """Write a table to `path` and return its row count. An existing file is replaced only with `force`."""
    table = build_study_table(workspace, role, study_id, table_name)
    require_writable(path, force)
    write_table(table, path)
    return len(table)


def _build_trial_table(workspace: Workspace, study_id: int) -> pd.DataFrame:
    with workspace.sessions() as session:
        trials = studies.list_finished_trials(session, require_study(session, study_id).batch_id)
        video_ids = {video_id for trial, _ in trials for video_id in (trial.a_video_id, trial.b_video_id) if video_id}
        names = build_display_names(videos.get_videos_by_id(session, video_ids).values())
    rows = [
        {
            "rater": rater.name,
            "kind": trial.kind,
            "file": names[trial.a_video_id],
            "other_file": names[trial.b_video_id] if trial.b_video_id else None,
            "outcome": trial.outcome,
            "stalled": trial.playback["stall_count"] > 0 if trial.playback else None,
            **(trial.playback or {}),
        }
        for trial, rater in trials
    ]
    columns = ["rater", "kind", "file", "other_file", "outcome", "stalled", *PlaybackReport.model_fields]
    return pd.DataFrame(rows, columns=columns, dtype=object)


def _build_score_table(results: StudyResults) -> pd.DataFrame:
    rows = [
        (item.item, question, measure, item.score, item.low, item.high, item.n, item.group)
        for question, measure, items in results.list_score_tables()
        for item in items
    ]
    return pd.DataFrame(rows, columns=["file", "question", "measure", "score", "low", "high", "n", "group"])
