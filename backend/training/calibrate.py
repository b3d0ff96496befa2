"""Retraining the calibration on the workspace's labels, and reporting what that changed."""

import time
from dataclasses import dataclass, replace
from functools import partial

from torch import Tensor

from ...db import scores, videos
from ...db.tables import Question
from ..calibration.validation import Interval, MetricsWithIntervals, Validation
from ..devices import select_device
from ..errors import Hint, UserError
from ..library.display_names import format_display_name
from ..library.pair_order import PairFilter, list_ordered_pairs
from ..scoring.questions import count_labels_by_question
from ..scoring.registry import activate_scorer, load_active_scorer, load_uncalibrated_scorer, register_scorer
from ..scoring.score_details import attach_held_out_quality
from ..scoring.score_store import iterate_features_by_id, refresh_stored_scores, store_scores
from ..scoring.scorer import Scorer, compute_pair_verdict
from ..stats.scale import Scale
from ..workspace.jobs import Progress, Status
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .calibration_fit import CalibrationTrainer
from .calibration_result import CalibrationResult, HeldOutPrediction, VerdictChange
from .dataset import TrainingSet, load_training_set
from .gradient_process import run_gradient_training

__all__ = [
    "CalibrationFit",
    "CalibrationResult",
    "calibrate_scorer",
    "count_question_labels",
    "fit_calibration",
    "resolve_labelled_question",
]

MAX_CHECKED_PAIRS = 250  # each one reads its videos' feature files
CLOSED_FORM_HEAD = "default"


@dataclass(frozen=True)
class CalibrationFit:
    scorer: Scorer
    validation: Validation
    base_quality: Tensor  # the base's score for each row of the training set


def count_question_labels(workspace: Workspace, role: Role) -> dict[str, int]:
    """Return the number of labels that have a video, for each question that has any, the largest first."""
    role.require(Role.OWNER, "see the labels")
    with workspace.sessions() as session:
        return {question.name: count for question, count in count_labels_by_question(session).items()}


def resolve_labelled_question(workspace: Workspace, role: Role, name: str | None) -> Question:
    """Return the labelled question with that `name`. None is accepted if only one question has labels."""
    role.require(Role.OWNER, "see the labels")
    with workspace.sessions() as session:
        questions = {question.name: question for question in count_labels_by_question(session)}
    if not questions:
        raise UserError("There are no labels yet. Rate a few videos, or import a table of scores.")
    if not name and len(questions) == 1:
        return next(iter(questions.values()))
    if name not in questions:
        raise UserError(
            f"Choose a question. Those with labels are: {'; '.join(questions)}.",
            hint=Hint(cli="Name it with --question.", python="Pass it as question."),
        )
    return questions[name]


def calibrate_scorer(
    workspace: Workspace,
    role: Role,
    progress: Progress,
    question: str | None = None,
    base: str | None = None,
    head: str = CLOSED_FORM_HEAD,
    seed: int = 0,
) -> CalibrationResult:
    """Fit a calibration of `base` to the labels of `question`, and activate it unless it is clearly worse."""
    role.require(Role.OWNER, "retrain")
    start_time = time.perf_counter()
    previous, base_scorer = load_active_scorer(workspace), load_uncalibrated_scorer(workspace, base)
    training_set, failures = load_training_set(
        workspace, resolve_labelled_question(workspace, role, question), progress
    )
    progress.report(Status("Training"))
    fit = fit_calibration(base_scorer, training_set, head, seed, progress)
    validation, scale = fit.validation, training_set.scale
    register_scorer(workspace, fit.scorer)
    changes: list[VerdictChange] = []
    checked_count = 0
    if is_accepted := validation.outcome != "worse":
        progress.report(Status("Ranking the library again"))
        refresh_stored_scores(workspace)  # loading the labels may have extracted videos that had no score
        # Before the new scores are stored, which would invalidate the order that the Compare page has cached.
        pairs = list_ordered_pairs(workspace, role, previous, PairFilter())[:MAX_CHECKED_PAIRS].tolist()
        store_scores(workspace, fit.scorer)
        changes, checked_count = _find_changed_verdicts(workspace, pairs, previous, fit.scorer)
        activate_scorer(workspace, fit.scorer)  # last, so that an interruption leaves the previous scorer active
    return CalibrationResult(
        active=is_accepted,
        outcome=validation.outcome,
        order=validation.order,
        level=validation.level,
        constant=validation.is_constant,
        version=fit.scorer.id,
        question=training_set.question,
        scale=scale,
        base=base_scorer.last_base,
        labels=len(training_set.labels),
        before=_convert_to_label_units(validation.before, scale),
        after=_convert_to_label_units(validation.after, scale),
        gain=validation.gain,
        level_gain=validation.level_gain and _scale_interval(validation.level_gain, scale),
        curve=validation.curve,
        points=_list_held_out_predictions(training_set, fit),
        changes=changes,
        pairs_checked=checked_count,
        failures=failures,
        device=select_device().type,
        seconds=time.perf_counter() - start_time,
    )


def fit_calibration(
    base: Scorer, training_set: TrainingSet, head: str, seed: int, progress: Progress
) -> CalibrationFit:
    """Fit and cross-validate a calibration of `base`. Nothing is stored."""
    train = partial(_fit_and_validate, base, training_set, head, seed)
    return train(progress) if head == CLOSED_FORM_HEAD else run_gradient_training(train, progress)


def _fit_and_validate(base: Scorer, training_set: TrainingSet, head: str, seed: int, _: Progress) -> CalibrationFit:
    trainer = CalibrationTrainer(base, training_set, head, seed)
    scorer, held_out = trainer.fit_with_validation(), trainer.validation.held_out_by_row
    # Where no fold could hold a video out, the base's score is the prediction that this fit had no part in.
    scorer = attach_held_out_quality(scorer, held_out.where(~held_out.isnan(), trainer.base_quality))
    return CalibrationFit(scorer, trainer.validation, trainer.base_quality)


def _scale_interval(interval: Interval, scale: Scale) -> Interval:
    return interval[0] * abs(scale.unit), interval[1] * abs(scale.unit)


def _convert_to_label_units(metrics: MetricsWithIntervals, scale: Scale) -> MetricsWithIntervals:
    rmse, intervals = metrics.accuracy.rmse, dict(metrics.intervals)
    if "rmse" in intervals:
        intervals["rmse"] = _scale_interval(intervals["rmse"], scale)
    return MetricsWithIntervals(replace(metrics.accuracy, rmse=rmse and rmse * abs(scale.unit)), intervals)


def _list_held_out_predictions(training_set: TrainingSet, fit: CalibrationFit) -> list[HeldOutPrediction]:
    labels, held_out = training_set.labels, fit.validation.held_out
    is_tested = ~held_out.isnan()
    rows = labels.rows[is_tested]
    columns = (labels.quality[is_tested], fit.base_quality[rows], held_out[is_tested])
    tested_videos = (training_set.videos[row] for row in rows.tolist())
    predictions = [
        HeldOutPrediction(video.name, video.extracted.hash, *map(training_set.scale.from_quality, values))
        for video, *values in zip(tested_videos, *(column.tolist() for column in columns), strict=True)
    ]
    return sorted(predictions, key=lambda prediction: -abs(prediction.after - prediction.rated))


def _find_changed_verdicts(
    workspace: Workspace, pairs: list[tuple[int, int]], previous: Scorer, current: Scorer
) -> tuple[list[VerdictChange], int]:
    """Compare the verdicts of `pairs` of video ids. Return the changes, and the number of pairs that have features."""
    with workspace.sessions() as session:
        pair_videos = videos.get_videos_by_id(session, {video_id for pair in pairs for video_id in pair})
        previous_scores = scores.get_scores(session, previous.id, pair_videos)
        current_scores = scores.get_scores(session, current.id, pair_videos)
    features_by_id = iterate_features_by_id(workspace, list(pair_videos.values()))
    features = {video_id: value for video_id, value in features_by_id if video_id in current_scores}
    pairs = [(a, b) for a, b in pairs if a in features and b in features]
    changes = []
    for a, b in pairs:
        before, after = (
            compute_pair_verdict(stored[a], stored[b], features[a], features[b]).level
            for stored in (previous_scores, current_scores)
        )
        if before != after:
            pair = pair_videos[a], pair_videos[b]
            display_names = [format_display_name(video.name, video.system, video.source) for video in pair]
            changes.append(VerdictChange(pair[0].name, pair[1].name, before, after, display_names))
    return changes, len(pairs)
