"""Raters' identity and inclusion: resume tokens, personal links, and exclusion from the results."""

import hashlib
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from ...db import studies
from ...db.studies import TrialRow
from ...db.tables import Rater, Study
from ..errors import UserError
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .admin import require_study
from .names import get_name_key, normalize_name
from .trial_view import get_study_path

TOKEN_PARAMETER = "resume"
EXCLUSION_FAILURE_RATE = 0.1  # of the attention checks


class NameTakenError(UserError):
    """The name belongs to a rater whose resume token the caller does not have."""


@dataclass(frozen=True)
class Credentials:
    name: str = ""  # may be empty if a resume token is valid
    resume_tokens: Sequence[str] = ()  # from a personal link or a cookie, in order of precedence
    nonce: str = ""  # a random value from the browser, which makes a retry of the first request idempotent


def generate_token() -> str:
    return secrets.token_urlsafe(16)


def get_personal_path(study: Study, rater: Rater) -> str:
    return f"{get_study_path(study)}?{TOKEN_PARAMETER}={rater.resume_token}"


def find_by_token(raters: Collection[Rater], tokens: Sequence[str]) -> Rater | None:
    raters_by_token = {rater.resume_token: rater for rater in raters if rater.resume_token}
    return next((raters_by_token[token] for token in tokens if token in raters_by_token), None)


def _find_by_name(raters: Collection[Rater], name: str) -> Rater | None:
    name_key = get_name_key(name)
    matches = [rater for rater in raters if get_name_key(rater.name) == name_key]
    return max(matches, key=lambda rater: rater.name == name, default=None)


def identify_rater(workspace: Workspace, study: Study, resume_tokens: Sequence[str]) -> Rater | None:
    with workspace.sessions() as session:
        return find_by_token(studies.list_raters(session, study.batch_id), resume_tokens)


def authenticate_rater(session: Session, study: Study, credentials: Credentials, is_owner_study: bool) -> Rater:
    """Return the rater that `credentials` prove, or a new one. In the owner's own study a name is sufficient."""
    raters = studies.list_raters(session, study.batch_id)
    rater = find_by_token(raters, credentials.resume_tokens)
    if rater and get_name_key(credentials.name) in ("", get_name_key(rater.name)):
        return rater
    name = normalize_name(credentials.name, "your name")
    seed = f"{credentials.nonce or generate_token()} {name}"
    token = hashlib.sha256(seed.encode(errors="replace")).hexdigest()[:32]
    if (rater := _find_by_name(raters, name)) is None:
        session.add(rater := Rater(batch_id=study.batch_id, name=name, resume_token=token))
    elif not (is_owner_study or rater.resume_token == token):
        raise NameTakenError(
            f"Someone has already joined as {name}. If that was you, use the same browser or your personal link, "
            "or ask whoever runs the study for a new personal link. Otherwise, choose another name."
        )
    return rater


def has_failed_checks(trials: Collection[TrialRow]) -> bool:
    """Return whether a rater with these `trials` failed at least EXCLUSION_FAILURE_RATE of the attention checks."""
    outcomes = [trial.outcome for trial in trials if trial.kind == "check" and trial.outcome in ("answered", "failed")]
    return bool(outcomes) and outcomes.count("failed") / len(outcomes) >= EXCLUSION_FAILURE_RATE


def update_default_exclusion(session: Session, rater: Rater) -> None:
    """Exclude or include `rater` according to the attention checks, unless the owner has decided."""
    if not rater.reviewed:
        session.flush()
        rater.excluded = has_failed_checks(studies.list_trials(session, rater.batch_id, rater.id))


def _require_rater(session: Session, study_id: int, rater: int | str) -> Rater:
    raters = studies.list_raters(session, require_study(session, study_id).batch_id)
    match = _find_by_name(raters, rater) if isinstance(rater, str) else session.get(Rater, rater)
    if match is None or match.batch_id != study_id:
        raise UserError(f"Study {study_id} has no rater {rater!r}.")
    return match


def set_rater_excluded(workspace: Workspace, role: Role, study_id: int, rater: int | str, excluded: bool) -> None:
    """Exclude `rater` (an id or a name) from the results and from training, or include them. No answer is deleted."""
    role.require(Role.OWNER, "exclude or include a rater")
    with workspace.write_transaction() as session:
        record = _require_rater(session, study_id, rater)
        record.excluded, record.reviewed = excluded, True


def reissue_personal_link(workspace: Workspace, role: Role, study_id: int, rater: int | str) -> str:
    """Return the path of a new personal link for `rater` (an id or a name). The old link and cookie stop working."""
    role.require(Role.OWNER, "reissue a personal link")
    with workspace.write_transaction() as session:
        record, study = _require_rater(session, study_id, rater), require_study(session, study_id)
        if study.link is None:
            raise UserError(f"The link of study {study_id} is revoked. Make a new link for the study first.")
        record.resume_token, record.key = generate_token(), None
    return get_personal_path(study, record)
