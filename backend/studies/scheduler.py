"""Selection of a rater's next round of trials."""

import math
import random
from collections import Counter

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ...db import labels, studies
from ...db.studies import TrialRow, VideoIds
from ...db.tables import Study, Trial
from ..library import human_scores
from ..workspace.workspace import Workspace
from .config import PRACTICE_TRIAL_COUNT, TRIALS_PER_ROUND, StudyConfig
from .trial_pool import TrialPool, get_trial_pool

COVERAGE_WEIGHT = 1e6  # makes a trial's coverage take precedence over every other criterion
MAX_QUALITY_DISTANCE = 10  # also the weight that makes a new source take precedence over any distance


def schedule_trials(workspace: Workspace, study: Study, rater_id: int) -> list[Trial]:
    """Return the next unsaved trials of `rater_id`, with random order and sides; none if the rater has had them all."""
    config = StudyConfig.from_stored(study.config)
    with workspace.sessions() as session:
        study_trials = studies.list_trials(session, study.batch_id)
        answered = labels.list_answered_video_ids(session, rater_id)
        excluded_ids = {rater.id for rater in studies.list_raters(session, study.batch_id) if rater.excluded}
    rater_trials = [trial for trial in study_trials if trial.rater_id == rater_id]
    assigned = answered | {trial.video_ids for trial in rater_trials if trial.kind == "trial"}
    pool = get_trial_pool(workspace, study, seed=len(assigned))
    is_assigned = np.array([video_ids in assigned for video_ids in pool.trials], bool)
    target_count = len(pool.trials) if config.whole_library else min(len(pool.trials), config.max_trials)
    if (count := min(TRIALS_PER_ROUND, target_count - int(is_assigned.sum()))) <= 0:
        return []
    counted = [trial for trial in study_trials if trial.kind == "trial" and trial.rater_id not in excluded_ids]
    if config.order == "spread":
        label_counts = _count_labels(workspace, study, pool) | Counter(trial.video_ids for trial in counted)
        indices = _select_spread(pool, is_assigned, label_counts, count)
    else:
        indices = _select_least_covered(pool, is_assigned, counted, count)
    trials = [_create_trial(rater_id, "trial", pool.trials[index]) for index in indices]
    if config.whole_library:  # the owner may stop at any time, so the order of selection is kept
        return trials
    random.shuffle(trials)
    if config.attention_checks:
        trials.insert(random.randint(1, len(trials)), _create_attention_check(pool, rater_id))
    practice = [] if rater_trials else study.practice_trials or _select_practice_trials(pool)
    practice_trials = [_create_trial(rater_id, "practice", tuple(video_ids)) for video_ids in practice]
    return [*random.sample(practice_trials, len(practice_trials)), *trials]


def _create_trial(rater_id: int, kind: str, video_ids: VideoIds) -> Trial:
    a_video_id, b_video_id, *_ = *random.sample(video_ids, len(video_ids)), None
    return Trial(rater_id=rater_id, kind=kind, a_video_id=a_video_id, b_video_id=b_video_id)


def _create_attention_check(pool: TrialPool, rater_id: int) -> Trial:
    video_id = int(pool.videos.nlargest(3, "quality")["id"].sample().iloc[0])
    return Trial(
        rater_id=rater_id, kind="check", a_video_id=video_id, b_video_id=video_id, degraded_side=random.choice("ab")
    )


def _select_practice_trials(pool: TrialPool) -> list[VideoIds]:
    """Return trials that span the range of quality, or of quality differences."""
    quality = pool.videos["quality"].to_numpy()[pool.row_indices]
    order = np.argsort(np.ptp(quality, axis=1) if quality.shape[1] == 2 else quality[:, 0])
    ranks = np.unique(np.linspace(0, len(order) - 1, PRACTICE_TRIAL_COUNT).round().astype(int))
    return [pool.trials[index] for index in order[ranks]]


def _select_least_covered(pool: TrialPool, is_assigned: np.ndarray, scheduled: list[TrialRow], count: int) -> list[int]:
    """Select the least covered trials, breaking ties to balance the rater's sources and (pairs of) systems."""
    coverage: Counter[VideoIds] = Counter()
    for trial in scheduled:
        coverage[trial.video_ids] += 2 if trial.outcome else 1  # a pending trial may never be answered
    sources = pool.videos["group"].to_numpy()[pool.row_indices[:, 0]]
    systems = np.sort(pd.factorize(pool.videos["system"])[0][pool.row_indices])
    strata = [np.unique(keys, axis=0, return_inverse=True)[1].ravel() for keys in (sources, systems)]
    costs = np.array([COVERAGE_WEIGHT * coverage[video_ids] + random.random() for video_ids in pool.trials])
    is_assigned, indices = is_assigned.copy(), []
    for _ in range(count):
        imbalance = sum(np.bincount(stratum, is_assigned)[stratum] for stratum in strata)
        indices.append(int(np.argmin(np.where(is_assigned, math.inf, costs + imbalance))))
        is_assigned[indices[-1]] = True
    return indices


def _count_labels(workspace: Workspace, study: Study, pool: TrialPool) -> Counter[VideoIds]:
    """Count the labels, from any study or import, that `pool`'s videos and pairs have for the first question."""
    question_id, video_ids = study.question_ids[0], pool.videos["id"].tolist()
    with workspace.sessions() as session:
        means = human_scores.load_mean_opinions(session, question_id, video_ids)
        votes = labels.list_votes(session, question_id, video_ids)
    rating_counts = Counter[VideoIds]({(video_id,): mean.weight for video_id, mean in means.items()})
    return rating_counts + Counter(tuple(sorted(vote[:2])) for vote in votes)


def _select_spread(pool: TrialPool, is_assigned: np.ndarray, label_counts: Counter[VideoIds], count: int) -> list[int]:
    """Select the least labelled trials: first from new sources, then farthest in score from the labelled ones."""
    points = np.sort(pool.videos["quality"].to_numpy()[pool.row_indices], axis=1)
    sources = np.unique(pool.videos["group"].to_numpy()[pool.row_indices[:, 0]], return_inverse=True)[1]
    coverage = np.array([label_counts[video_ids] for video_ids in pool.trials])
    is_labelled = coverage > coverage.min()
    distances = np.minimum(KDTree(points[is_labelled]).query(points)[0], MAX_QUALITY_DISTANCE)
    costs = np.where(
        is_assigned, math.inf, COVERAGE_WEIGHT * coverage + np.random.default_rng().random(len(points)) / 1000
    )
    indices = []
    for _ in range(count):
        is_source_labelled = np.bincount(sources, is_labelled)[sources] > 0
        indices.append(index := int(np.argmin(costs + MAX_QUALITY_DISTANCE * is_source_labelled - distances)))
        costs[index], is_labelled[index] = math.inf, True
        distances = np.minimum(distances, np.linalg.norm(points - points[index], axis=1))
    return indices
