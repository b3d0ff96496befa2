"""A rater's session: joining a study, answering trials, undoing answers and resuming."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from sqlalchemy.orm import Session

from ...db import batches, labels, studies
from ...db.rows import get_or_create
from ...db.studies import TrialRow
from ...db.tables import Batch, Item, Rater, Rating, Trial, Vote
from ...db.tables import Study as Study  # the routes pass it back, and may not import `db`
from ..errors import UserError
from ..scoring.questions import OVERALL_QUESTION, get_or_create_question
from ..stats.scale import Scale
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .admin import require_durable_storage
from .config import ANSWERS, StudyConfig
from .playback import PlaybackReport, verify_playback
from .raters import Credentials, authenticate_rater, generate_token, get_personal_path, update_default_exclusion
from .scheduler import schedule_trials
from .trial_pool import TrialPool, get_trial_pool
from .trial_view import (
    TrialView,
    build_trial_view,
    get_displayed_videos,
    get_rated_videos,
    get_trial_protocol,
    require_trial,
)

PREFETCH_TRIAL_COUNT = 3
OWNER_LINK_PROTOCOLS = {"rate-page": "ratings", "vote-page": "pairs"}


@dataclass(frozen=True)
class RaterSession:
    key: str  # authorizes answers until the rater joins again, so that two windows never answer one trial
    name: str
    resume_token: str
    personal_path: str
    completed_count: int
    total_count: int | None  # None for the owner's Rate page on a large library
    trials: list[TrialView]  # the next few; empty when the rater has finished
    undo_trial_key: str | None
    completion_code: str | None  # withheld until the rater has finished, as is the URL
    completion_url: str | None

    def to_dict(self) -> dict[str, Any]:
        return {
            "key": self.key,
            "name": self.name,
            "personal_path": self.personal_path,
            "done": self.completed_count,
            "total": self.total_count,
            "screens": [trial.to_dict() for trial in self.trials],
            "undo_trial": self.undo_trial_key,
            "completion_code": self.completion_code,
            "completion_url": self.completion_url,
        }


def resolve_study_link(workspace: Workspace, role: Role, link: str) -> Study:
    """Return the one study that `link` grants access to. The links of the Rate page also need the owner's role."""
    if link in OWNER_LINK_PROTOCOLS:
        role.require(Role.OWNER, "rate the library")
        require_durable_storage(workspace)
    with workspace.sessions() as session:
        study = studies.find_by_link(session, link)
    if study is None and link not in OWNER_LINK_PROTOCOLS:
        raise UserError("This link is closed, or was copied incompletely. Ask whoever sent it for a new one.")
    return study or _get_or_create_owner_study(workspace, link)


def _get_or_create_owner_study(workspace: Workspace, link: str) -> Study:
    config = StudyConfig(OWNER_LINK_PROTOCOLS[link], "spread", show_prompt=True, whole_library=True)
    with workspace.write_transaction() as session:
        batch = get_or_create(session, Batch, {"key": link}, kind="study", name="Rate page")
        question_ids = [get_or_create_question(session, OVERALL_QUESTION, Scale()).id]
        return get_or_create(
            session, Study, {"batch_id": batch.id}, link=link, config=config.to_stored(), question_ids=question_ids
        )


def join_study(workspace: Workspace, study: Study, credentials: Credentials) -> RaterSession:
    """Start or resume a rater's session, and invalidate that rater's previous session key."""
    with workspace.write_transaction() as session:
        rater = authenticate_rater(session, study, credentials, study.link in OWNER_LINK_PROTOCOLS)
        rater.key, rater.resume_token = generate_token(), rater.resume_token or generate_token()
    return _build_session(workspace, study, rater)


def refresh_session(workspace: Workspace, study: Study, session_key: str) -> RaterSession:
    with workspace.sessions() as session:
        rater = _require_rater(session, study, session_key)
    return _build_session(workspace, study, rater)


def submit_answer(
    workspace: Workspace,
    study: Study,
    session_key: str,
    trial_key: str,
    values: Sequence[float] | None,
    playback: PlaybackReport | None = None,
) -> RaterSession:
    """Durably store one value per question, or flag the clip as faulty if `values` is None. It is idempotent."""
    with workspace.write_transaction() as session:
        rater = _require_rater(session, study, session_key)
        trial = require_trial(session, study, trial_key, rater.id)
        if trial.outcome is None:
            trial.outcome = (
                "flagged" if values is None else _store_answer(session, study, rater, trial, values, playback)
            )
            trial.playback = playback.model_dump() if playback else None
            if trial.kind == "check":
                update_default_exclusion(session, rater)
    return _build_session(workspace, study, rater)


def undo_answer(workspace: Workspace, study: Study, session_key: str, trial_key: str) -> RaterSession:
    """Delete the answer to `trial_key`, which makes that trial the next one."""
    with workspace.write_transaction() as session:
        rater = _require_rater(session, study, session_key)
        trial = require_trial(session, study, trial_key, rater.id)
        if trial.kind == "trial" and trial.outcome == "answered":
            studies.delete_answers(session, rater.id, _get_or_create_item_ids(session, study, trial))
        trial.outcome = trial.playback = None
        if trial.kind == "check":
            update_default_exclusion(session, rater)
    return _build_session(workspace, study, rater)


def _require_rater(session: Session, study: Study, session_key: str) -> Rater:
    if rater := studies.find_rater(session, study.batch_id, session_key):
        return rater
    raise UserError("You have continued in another window, or were sent a new link. Reload this page to continue here.")


def _get_or_create_item_ids(session: Session, study: Study, trial: Trial) -> list[int]:
    return [
        get_or_create(session, Item, {"batch_id": study.batch_id, "name": video.hash}, video_id=video.id).id
        for video in get_rated_videos(session, trial)
    ]


def _store_answer(
    session: Session, study: Study, rater: Rater, trial: Trial, values: Sequence[float], playback: PlaybackReport | None
) -> str:
    """Validate `values`, store them if the trial counts, and return the trial's outcome."""
    config = StudyConfig.from_stored(study.config)
    allowed_values = set(ANSWERS[get_trial_protocol(config, trial)].values())
    if len(values) != (1 if trial.kind == "check" else len(study.question_ids)) or not set(values) <= allowed_values:
        raise UserError("Give one of the five answers to each question.")
    if not config.whole_library:
        verify_playback(rater, trial, get_displayed_videos(session, study, trial), config.watch_seconds, playback)
    if trial.kind == "check":
        return "answered" if (values[0] < 0.5 if trial.degraded_side == "a" else values[0] > 0.5) else "failed"
    if trial.kind == "trial":
        table, columns = (Vote, ["a_item_id", "b_item_id"]) if trial.b_video_id else (Rating, ["item_id"])
        item_ids = dict(zip(columns, _get_or_create_item_ids(session, study, trial), strict=True))
        for question_id, value in zip(study.question_ids, values, strict=True):
            batches.upsert_label(session, table, question_id=question_id, rater_id=rater.id, value=value, **item_ids)
    return "answered"


def _list_trials(workspace: Workspace, rater: Rater) -> list[TrialRow]:
    with workspace.sessions() as session:
        return studies.list_trials(session, rater.batch_id, rater.id)


def _refill_trial_queue(workspace: Workspace, study: Study, rater: Rater, existing: list[TrialRow]) -> None:
    if new_trials := schedule_trials(workspace, study, rater.id):
        with workspace.write_transaction() as session:
            stored = studies.list_trials(session, study.batch_id, rater.id)
            if {trial.id for trial in stored} <= {trial.id for trial in existing}:  # else a concurrent call refilled it
                session.add_all(new_trials)


def _update_trial_queue(workspace: Workspace, study: Study, rater: Rater, pool: TrialPool) -> list[TrialRow]:
    """Delete the pending trials that have left `pool`, refill a short queue, and return the rater's current trials."""
    trials = _list_trials(workspace, rater)
    pending = [trial for trial in trials if trial.outcome is None]
    if stale_ids := [trial.id for trial in pending if not pool.is_current(trial)]:
        with workspace.write_transaction() as session:
            studies.delete_pending_trials(session, stale_ids)
        trials = _list_trials(workspace, rater)
    if len(pending) - len(stale_ids) < PREFETCH_TRIAL_COUNT:
        _refill_trial_queue(workspace, study, rater, trials)
        trials = _list_trials(workspace, rater)
    return [trial for trial in trials if pool.is_current(trial)]


def _count_progress(config: StudyConfig, pool: TrialPool, trials: list[TrialRow]) -> tuple[int, int]:
    """Return the completed and total counts of trials and attention checks, including those not yet scheduled."""
    counted = [trial for trial in trials if trial.kind != "practice"]
    scheduled_count = sum(trial.kind == "trial" for trial in trials)
    unscheduled_count = max(0, min(len(pool.trials), config.max_trials) - scheduled_count)
    total_count = len(counted) + unscheduled_count + config.count_attention_checks(unscheduled_count)
    return sum(trial.outcome is not None for trial in counted), total_count


def _count_owner_progress(session: Session, pool: TrialPool, rater: Rater) -> tuple[int, int | None]:
    answered = labels.list_answered_video_ids(session, rater.id)
    return len(answered), None if pool.is_sample else len(answered.union(pool.trials))


def _build_session(workspace: Workspace, study: Study, rater: Rater) -> RaterSession:
    config, pool = StudyConfig.from_stored(study.config), get_trial_pool(workspace, study)
    trials = _update_trial_queue(workspace, study, rater, pool)
    pending_ids = [trial.id for trial in trials if trial.outcome is None]
    finished_ids = [trial.id for trial in trials if trial.outcome is not None]
    with workspace.sessions() as session:
        next_trials = filter(None, [session.get(Trial, trial_id) for trial_id in pending_ids[:PREFETCH_TRIAL_COUNT]])
        views = [build_trial_view(session, study, trial) for trial in next_trials]
        undo_trial_key = session.get_one(Trial, finished_ids[-1]).key if finished_ids else None
        completed_count, total_count = (
            _count_owner_progress(session, pool, rater)
            if config.whole_library
            else _count_progress(config, pool, trials)
        )
    completion_url = config.completion_url.replace("{participant}", quote(rater.name, safe=""))
    return RaterSession(
        key=rater.key or "",
        name=rater.name,
        resume_token=rater.resume_token or "",
        personal_path=get_personal_path(study, rater),
        completed_count=completed_count,
        total_count=total_count,
        trials=views,
        undo_trial_key=undo_trial_key,
        completion_code=None if pending_ids else config.completion_code or None,
        completion_url=None if pending_ids else completion_url or None,
    )
