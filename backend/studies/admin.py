"""The owner's operations on existing studies: listing them, revoking a link, and removal."""

import secrets
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from ...db import studies
from ...db.tables import Batch, Study
from ..errors import UserError
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .config import StudyConfig
from .trial_view import get_study_path

MAX_ROW_ID = 2**63 - 1


@dataclass(frozen=True)
class StudySummary:
    id: int
    name: str
    protocol: str
    link: str | None  # its path, relative to the app; None while it is revoked
    removed: bool
    rater_count: int
    label_count: int

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "name": self.name,
            "protocol": self.protocol,
            "link": self.link,
            "removed": self.removed,
            "raters": self.rater_count,
            "labels": self.label_count,
        }


def require_durable_storage(workspace: Workspace) -> None:
    if not workspace.is_durable:
        raise UserError("This Space has no bucket, so a restart would lose every answer. Deploy it again to add one.")


def require_study(session: Session, study_id: int) -> Study:
    """Return the study with `study_id`. The owner's Rate page is not addressable as one."""
    study = session.get(Study, study_id) if 0 < study_id <= MAX_ROW_ID else None
    if study is None or StudyConfig.from_stored(study.config).whole_library:
        raise UserError(f"There is no study with the id {study_id}.")
    return study


def generate_link_token() -> str:
    return secrets.token_urlsafe(16)


def summarize_study(session: Session, study: Study) -> StudySummary:
    batch = session.get_one(Batch, study.batch_id)
    return StudySummary(
        id=batch.id,
        name=batch.name,
        protocol=StudyConfig.from_stored(study.config).protocol,
        link=get_study_path(study) if study.link else None,
        removed=batch.removed,
        rater_count=len(studies.list_raters(session, batch.id)),
        label_count=studies.count_labels(session, batch.id),
    )


def list_studies(workspace: Workspace, role: Role) -> list[StudySummary]:
    """Return all studies, newest first."""
    role.require(Role.OWNER, "see the studies")
    with workspace.sessions() as session:
        return [
            summarize_study(session, study)
            for study in studies.list_studies(session)
            if not StudyConfig.from_stored(study.config).whole_library
        ]


def set_link_open(workspace: Workspace, role: Role, study_id: int, is_open: bool) -> StudySummary:
    """Revoke the link permanently, or create a new one, at which raters resume with their cookies."""
    role.require(Role.OWNER, "change a study")
    with workspace.write_transaction() as session:
        study = require_study(session, study_id)
        study.link = (study.link or generate_link_token()) if is_open else None
        return summarize_study(session, study)


def set_study_removed(workspace: Workspace, role: Role, study_id: int, removed: bool) -> None:
    """Remove or restore a study. Its answers are retained, and count again after it is restored."""
    role.require(Role.OWNER, "remove a study")
    with workspace.write_transaction() as session:
        session.get_one(Batch, require_study(session, study_id).batch_id).removed = removed
