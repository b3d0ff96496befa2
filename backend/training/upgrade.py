"""Carrying a workspace's scorers over to a release with other features or other shipped heads.

Each scorer record holds the digest of the built-in scorer that it was last reconciled with. Another digest means that
an upgrade is pending. The records change in the last transaction, so an interrupted upgrade runs again from the cache.
"""

__lazy_modules__ = [
    "clipjury.backend.library.demo",
    "clipjury.backend.scoring.score_store",
    "clipjury.backend.training.calibrate",
    "clipjury.backend.training.dataset",
    "clipjury.db",
    "clipjury.db.tables",
    "filelock",
]

import logging
from collections.abc import Sequence

from filelock import FileLock

from ...db import scorers
from ...db.tables import Question, ScorerRecord
from ..library.demo import seed_demo_features
from ..perception.profile import COMPACT
from ..scoring.notices import add_notices, set_fallback_warning
from ..scoring.references import HeadSummary, get_built_in_reference, get_stored_reference, read_head_summary
from ..scoring.registry import load_built_in_scorer, register_scorer
from ..scoring.score_store import extract_missing_features, refresh_stored_scores
from ..workspace.jobs import Progress, Status
from ..workspace.workspace import Workspace
from .calibrate import fit_calibration
from .dataset import NoLabelledVideosError, load_training_set

RELEASE_0_2_FINGERPRINT = "7a71561ca3a01318"  # of the compact profile
SCORES_MOVED_NOTICE = (
    "This release of ClipJury scores videos with a new model, so this workspace's scores have moved. "
    "Check any threshold that relies on the old ones. All labels are kept."
)
RANKER_NOTICE = (
    "Your self-trained ranker reads the earlier release's features, so the built-in ranker replaces it. "
    "Run `clipjury selftrain` to train it again."
)
FALLBACK_WARNING = "Scores come from the built-in scorer, and not from the one that was active before the upgrade."
FALLBACK_HINT = "`clipjury heads use built-in` accepts the built-in scorer and ends this warning."

logger = logging.getLogger(__name__)


def prepare_workspace(workspace: Workspace, progress: Progress, *, include_library: bool) -> None:
    """Make the workspace ready to score. Show `take_notices(workspace)` afterwards.

    With `include_library`, also extract and score each library video that has no stored score.
    """
    if _list_outdated_records(workspace):
        progress.report(Status("Upgrading the workspace"))
        with FileLock(workspace.local_directory / "upgrade.lock"):
            if records := _list_outdated_records(workspace):  # another process may have finished first
                _upgrade_scorers(workspace, records, progress)
    elif _has_only_release_0_2_features(workspace):
        with workspace.write_transaction() as session:
            add_notices(session, [SCORES_MOVED_NOTICE])
        workspace.features_directory.mkdir()
    if include_library and not workspace.is_new:
        if failures := extract_missing_features(workspace, progress):
            logger.warning("Library videos without a score: %d. %s", len(failures), failures[0].error)
        refresh_stored_scores(workspace)


def _list_outdated_records(workspace: Workspace) -> Sequence[ScorerRecord]:
    """Return the profile's records that have not been reconciled with its built-in scorer, oldest first."""
    if workspace.is_new:
        return []
    built_in = get_built_in_reference(workspace.profile)
    with workspace.sessions() as session:
        # Release 0.2.0 stored no profile names. Only its compact profile, which had shipped heads, can be recognised.
        return scorers.list_outdated_scorers(
            session, workspace.profile.name, built_in.compute_digest(), include_unnamed=not built_in.has_heads
        )


def _has_only_release_0_2_features(workspace: Workspace) -> bool:
    """A workspace that was used only to score files has cached features, but no scorer record."""
    directory = workspace.features_directory
    return (
        workspace.profile == COMPACT
        and not directory.exists()
        and directory.with_name(RELEASE_0_2_FINGERPRINT).exists()
    )


def _upgrade_scorers(workspace: Workspace, records: Sequence[ScorerRecord], progress: Progress) -> None:
    profile = workspace.profile
    with workspace.sessions() as session:
        active_ids = scorers.list_active_ids(session)
    active = next((record for record in reversed(records) if record.id in active_ids), None)
    # With an unchanged fingerprint the old heads still work, so the active scorer stays unless its refit succeeds.
    new_active_id = active.id if active and active.profile == profile.fingerprint else None
    seed_demo_features(workspace)
    notices = [SCORES_MOVED_NOTICE]
    active_notices: list[str] = []
    for record in _select_calibrations(workspace, records, active):
        scorer_id, notice = _refit_calibration(workspace, record, progress)
        (active_notices if record is active else notices).append(notice)
        if record is active:
            new_active_id = scorer_id or new_active_id
    if active and active.profile != profile.fingerprint and _has_self_trained_ranker(workspace, active):
        active_notices.append(RANKER_NOTICE)

    workspace.features_directory.mkdir(parents=True, exist_ok=True)
    with workspace.write_transaction() as session:
        scorers.mark_reconciled(session, records, profile.name, get_built_in_reference(profile).compute_digest())
        scorers.set_active_scorer(session, profile.fingerprint, new_active_id)
        if active and not new_active_id:
            add_notices(session, notices)
            set_fallback_warning(session, profile, " ".join([FALLBACK_WARNING, *active_notices, FALLBACK_HINT]))
        else:
            add_notices(session, [*notices, *active_notices])


def _has_self_trained_ranker(workspace: Workspace, record: ScorerRecord) -> bool:
    ranker = read_head_summary(get_stored_reference(workspace, record).ranker_path)
    return bool(ranker and ranker.self_trained)


def _read_calibration(workspace: Workspace, record: ScorerRecord) -> HeadSummary:
    """If the head file is lost, the default settings apply."""
    return read_head_summary(get_stored_reference(workspace, record).calibration_path) or HeadSummary()


def _select_calibrations(
    workspace: Workspace, records: Sequence[ScorerRecord], active: ScorerRecord | None
) -> list[ScorerRecord]:
    """Return the calibration in use for each question: the active one, or else the latest that was accepted."""
    accepted = [record for record in records if _read_calibration(workspace, record).outcome != "worse"]
    by_question = {record.question_id: record for record in [*accepted, *filter(None, [active])] if record.calibration}
    return [
        record
        for record in by_question.values()
        # A self-trained ranker that still works is not replaced, so its calibration remains valid.
        if not (record.profile == workspace.profile.fingerprint and _has_self_trained_ranker(workspace, record))
    ]


def _refit_calibration(workspace: Workspace, record: ScorerRecord, progress: Progress) -> tuple[str | None, str]:
    """Fit and register the successor of `record`. Return its id, or None if there is none, and a notice."""
    with workspace.sessions() as session:
        question = session.get_one(Question, record.question_id)
    subject = f"Your calibration for {question.name}"
    try:
        training_set, failures = load_training_set(workspace, question, progress, "Analysing labelled videos again")
    except NoLabelledVideosError:
        return None, (
            f"{subject} could not be refitted, since this workspace has no label for it with a readable video. "
            "Add the videos or import the labels, then run `clipjury calibrate`."
        )
    progress.report(Status(f"Refitting the calibration for {question.name}"))
    base, settings = load_built_in_scorer(workspace.profile), _read_calibration(workspace, record)
    if base.ranker_head and not record.starter:
        base = base.truncate_to_base("ranker" if record.ranker else "verbalizer")
    fit = fit_calibration(base, training_set, settings.head, settings.seed, progress)
    if fit.validation.is_constant:
        return None, f"{subject} was not carried over, since its refit gives every video nearly the same score."
    register_scorer(workspace, fit.scorer)
    sentences = [f"{subject} was refitted on {len(training_set.labels)} labels, and is now version {fit.scorer.id}."]
    if failures:
        sentences.append(
            f"Labelled videos that could not be read: {len(failures)}. {failures[0].error} "
            "Their labels are kept, and count again once you add the files and retrain."
        )
    if fit.validation.outcome == "worse":
        sentences.append("On held-out sources it is now worse than the built-in scorer; see `clipjury heads list`.")
    return fit.scorer.id, " ".join(sentences)
