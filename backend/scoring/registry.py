"""The scorers of a workspace: finding one by role, question or version, registering one, and activating one."""

__lazy_modules__ = ["clipjury.backend.scoring.scorer", "clipjury.db", "clipjury.db.rows", "clipjury.db.tables"]

from collections.abc import Sequence
from dataclasses import replace

from ...db import scorers
from ...db.rows import get_or_create
from ...db.tables import ScorerRecord
from ..errors import Hint, UserError
from ..perception.profile import Profile
from ..workspace.workspace import Workspace
from .notices import set_fallback_warning
from .questions import OVERALL_QUESTION, get_or_create_question
from .references import (
    BUILT_IN_VERSION,
    ScorerReference,
    get_built_in_reference,
    get_head_path,
    get_stored_reference,
    read_head_summary,
)
from .scorer import Scorer

HEAD_KINDS = ("ranker", "starter", "calibration")
LIST_VERSIONS_HINT = Hint(cli="`clipjury heads list` shows the current versions.")


class UpgradePendingError(UserError):
    """The active scorer was trained on an earlier release's features, and has not been refitted yet."""


def load_built_in_scorer(profile: Profile) -> Scorer:
    return get_built_in_reference(profile).load()


def load_active_scorer(workspace: Workspace) -> Scorer:
    return get_active_reference(workspace).load()


def select_scorer(workspace: Workspace, question: str | None = None, version: str | None = None) -> Scorer:
    return select_reference(workspace, question, version).load()


def find_question_scorer(workspace: Workspace, question: str) -> Scorer | None:
    reference = find_question_reference(workspace, question)
    return reference.load() if reference else None


def load_uncalibrated_scorer(workspace: Workspace, base: str | None = None) -> Scorer:
    """Return the active chain without its calibration, up to `base`; by default up to its last link."""
    scorer = get_uncalibrated_reference(workspace).load()
    return scorer.truncate_to_base(base) if base else scorer


def list_scorer_records(workspace: Workspace) -> Sequence[ScorerRecord]:
    """Return the records of the workspace's profile, newest first."""
    if workspace.is_new:
        return []
    with workspace.sessions() as session:
        return scorers.list_scorers(session, workspace.profile.fingerprint)


def get_active_reference(workspace: Workspace) -> ScorerReference:
    profile = workspace.profile
    if workspace.is_new:
        return get_built_in_reference(profile)
    with workspace.sessions() as session:
        if record := scorers.get_active_scorer(session, profile.fingerprint):
            return get_stored_reference(workspace, record)
        if scorers.has_active_scorer(session, profile.name):
            raise UpgradePendingError(
                "This workspace's scorer was trained by an earlier release, and its upgrade has not finished. "
                "Wait for it, or start ClipJury again to resume it."
            )
    return get_built_in_reference(profile)


def get_uncalibrated_reference(workspace: Workspace) -> ScorerReference:
    """Return the built-in chain or, if the active ranker is self-trained, the longest chain on that ranker."""
    active = get_active_reference(workspace)
    ranker = read_head_summary(active.ranker_path)
    if not (ranker and ranker.self_trained):
        return get_built_in_reference(workspace.profile)
    # A calibration with the base "ranker" omits the starter, which another record then has.
    references = (get_stored_reference(workspace, record) for record in list_scorer_records(workspace))
    complete = (other for other in references if other.ranker_path == active.ranker_path and other.starter_path)
    return replace(next(complete, active), calibration_path=None)


def find_question_reference(workspace: Workspace, question: str) -> ScorerReference | None:
    """Return the active scorer if it answers `question`, or else the latest accepted calibration for it."""
    active, is_overall = get_active_reference(workspace), question.startswith(OVERALL_QUESTION)
    calibration = read_head_summary(active.calibration_path)
    if calibration.question == question if calibration else is_overall:
        return active
    for record in list_scorer_records(workspace):
        reference = get_stored_reference(workspace, record)
        calibration = read_head_summary(reference.calibration_path)
        if calibration and calibration.question == question and calibration.outcome != "worse":
            return reference
    return get_uncalibrated_reference(workspace) if is_overall else None


def list_calibrated_questions(workspace: Workspace) -> list[str]:
    """Return the questions that have an accepted calibration, the most recently trained first."""
    paths = (get_stored_reference(workspace, record).calibration_path for record in list_scorer_records(workspace))
    calibrations = filter(None, map(read_head_summary, paths))
    return list(dict.fromkeys(head.question for head in calibrations if head.question and head.outcome != "worse"))


def get_version_reference(workspace: Workspace, version: str) -> ScorerReference:
    """`version` is a scorer's id, or BUILT_IN_VERSION."""
    profile, record = workspace.profile, None
    if version != BUILT_IN_VERSION and not workspace.is_new:
        with workspace.sessions() as session:
            record = session.get(ScorerRecord, version)
    if record and record.profile == profile.fingerprint:
        return get_stored_reference(workspace, record)
    if version == BUILT_IN_VERSION or version == load_built_in_scorer(profile).id:
        return get_built_in_reference(profile)
    if record and record.profile_name == profile.name:
        raise UserError(
            f"Version {version} was trained on an earlier release's features, which this release can't compute.",
            hint=LIST_VERSIONS_HINT,
        )
    raise UserError(f"There is no version {version} for the profile {profile.name}.", hint=LIST_VERSIONS_HINT)


def select_reference(workspace: Workspace, question: str | None = None, version: str | None = None) -> ScorerReference:
    """Return the scorer with that `version`, or the one that answers `question`, or else the active one."""
    if version is not None:
        reference = get_version_reference(workspace, version)
        if question is not None and (answered := reference.load().question or OVERALL_QUESTION) != question:
            raise UserError(f"Version {version} answers the question {answered}, not {question}.")
        return reference
    if question is None:
        return get_active_reference(workspace)
    if question_reference := find_question_reference(workspace, question):
        return question_reference
    choices = "; ".join(dict.fromkeys([OVERALL_QUESTION, *list_calibrated_questions(workspace)]))
    raise UserError(f"No scorer answers the question {question}. Retrain on it, or choose one of: {choices}.")


def register_scorer(workspace: Workspace, scorer: Scorer) -> None:
    """Store the head files and then the record, so that an interruption never leaves a record without its files.

    Shipped heads are copied too, since a later release may ship others.
    """
    for head in scorer.heads:
        path = get_head_path(workspace, head.id)
        if not path.exists() or path.read_bytes() != head.data:
            head.save(path)
    heads = zip(HEAD_KINDS, (scorer.ranker_head, scorer.starter, scorer.calibration), strict=True)
    columns = {kind: head.id for kind, head in heads if head} | {
        "profile": scorer.profile.fingerprint,
        "profile_name": scorer.profile.name,
        "built_in_digest": get_built_in_reference(scorer.profile).compute_digest(),
    }
    with workspace.write_transaction() as session:
        record = get_or_create(session, ScorerRecord, {"id": scorer.id}, **columns)
        if scorer.question:
            record.question_id = get_or_create_question(session, scorer.question, scorer.scale).id


def activate_scorer(workspace: Workspace, scorer: Scorer) -> None:
    register_scorer(workspace, scorer)
    profile = workspace.profile
    # The built-in scorer is the absence of an active record, so that a later release's heads take effect.
    scorer_id = None if scorer.id == load_built_in_scorer(profile).id else scorer.id
    with workspace.write_transaction() as session:
        scorers.set_active_scorer(session, profile.fingerprint, scorer_id)
        set_fallback_warning(session, profile, "")
