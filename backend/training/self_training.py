"""Training the ranker on a user's own videos: without labels, or fine-tuned on their MOS."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...db import videos
from ..errors import Hint, UserError
from ..extraction.pipeline import (
    ExtractedVideo,
    FileFailure,
    expand_media_paths,
    extract_file_features,
    partition_results,
)
from ..extraction.tasks import ExtractionResult
from ..labels.video_matching import LabelFile, match_labels
from ..perception.feature_matrix import FeatureMatrix
from ..ranking.judges import label_pairs_with_judges
from ..ranking.pairs import Pairs, build_mos_pairs, sample_random_pairs
from ..ranking.selection import select_sources
from ..ranking.stages import PAIRS_PER_VIDEO, fit_ranker, run_training_stages
from ..scoring.references import BUILT_IN_VERSION
from ..scoring.registry import load_active_scorer, load_uncalibrated_scorer, register_scorer
from ..scoring.score_store import extract_library_features
from ..scoring.scorer import Scorer
from ..scoring.versions import rerank_and_activate
from ..stats.splits import Indices, Split, split_group_folds
from ..workspace.jobs import Progress, Status
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .calibrate import count_question_labels, fit_calibration, resolve_labelled_question
from .dataset import build_training_set_from_table, compute_source_groups, load_training_set
from .distortion_cache import extract_distorted_features, plan_training_distortions
from .gradient_process import run_gradient_training
from .metric_judges import load_metric_judges
from .ranker_data import RankerDataset, make_step_tracker
from .ranker_head import build_scorer_with_ranker, initialize_ranker

HELD_OUT_FOLD_COUNT = 4  # one of this many folds of sources is held out
MAX_VIDEOS = 5000


@dataclass(frozen=True)
class SelfTrainingConfig:
    paths: Sequence[Path] = ()  # empty for the library
    judges: Sequence[LabelFile] = ()  # tables of other models' scores
    labels: LabelFile | None = None  # human MOS, for fine-tuning
    reference: Path | None = None  # a directory whose low-level metrics the sources should match
    sources: int = 16  # the number of scenes to distort
    comparator: str = "light"
    seed: int = 0


@dataclass(frozen=True)
class SelfTrainingResult:
    active: bool
    before: float  # the fraction of held-out pairs that the previous ranker orders correctly
    after: float
    videos: int
    held_out_videos: int
    failures: list[FileFailure]

    @property
    def summary(self) -> str:
        decision = (
            "The new ranker is active" if self.active else "The active ranker stays, since the new one is no better"
        )
        return f"{decision}: it orders {self.after:.1%} of pairs on held-out sources, against {self.before:.1%}."

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class _RankerCandidate:
    """A scorer with a new ranker, and the held-out pairs to test it on."""

    scorer: Scorer
    training_set: RankerDataset
    test_set: RankerDataset
    test_pairs: list[Pairs]  # one entry per kind of pair; each kind has the same weight
    failures: list[FileFailure]


def train_ranker(
    workspace: Workspace, role: Role, config: SelfTrainingConfig, progress: Progress
) -> SelfTrainingResult:
    """Train a ranker, and activate it with a refitted calibration if it orders more held-out pairs correctly."""
    role.require(Role.OWNER, "self-train")
    if config.labels and (config.paths or config.judges):
        raise UserError("Fine-tuning on labels uses the videos that their table names. Give no paths or judges.")
    active, parent = load_active_scorer(workspace), load_uncalibrated_scorer(workspace)
    if active.question and active.question not in count_question_labels(workspace, role):
        raise UserError(
            "The active calibration's labels aren't in this workspace, so it can't be refitted to a new ranker. "
            "Import them, or activate the built-in version.",
            hint=Hint(cli=f"`clipjury heads use {BUILT_IN_VERSION}` does that."),
        )
    if config.labels:
        candidate = _train_supervised(workspace, parent, config, config.labels, progress)
    else:
        candidate = _train_label_free(workspace, parent, config, progress)

    progress.report(Status("Checking on held-out sources"))
    before, after = (_compute_pair_accuracy(scorer, candidate) for scorer in (parent, candidate.scorer))
    if after > before:
        register_scorer(workspace, candidate.scorer)
        rerank_and_activate(workspace, _refit_calibration(workspace, role, active, candidate.scorer, progress))
    video_counts = len(candidate.training_set.videos), len(candidate.test_set.videos)
    return SelfTrainingResult(after > before, before, after, *video_counts, candidate.failures)


def _refit_calibration(workspace: Workspace, role: Role, previous: Scorer, base: Scorer, progress: Progress) -> Scorer:
    """Return `base` with `previous`'s calibration, if it has one, fitted again with the same settings."""
    if not previous.calibration:
        return base
    card = previous.calibration.card
    question = resolve_labelled_question(workspace, role, previous.question)
    training_set, _ = load_training_set(workspace, question, progress)
    base = base if previous.starter else base.truncate_to_base("ranker")
    fit = fit_calibration(base, training_set, card.head, card.seed, progress)
    if fit.validation.is_constant:
        raise UserError(
            f"The new ranker was not made active: its calibration for {question.name} gives every video nearly the "
            "same score. Check those labels."
        )
    return fit.scorer


def _compute_pair_accuracy(scorer: Scorer, candidate: _RankerCandidate) -> float:
    base = scorer.truncate_to_base("ranker" if scorer.ranker_head else "verbalizer")
    quality = base(candidate.test_set.features).quality
    accuracies = [pairs.compute_order_accuracy(quality) for pairs in candidate.test_pairs]
    if not (defined := [accuracy for accuracy in accuracies if accuracy is not None]):
        raise UserError("The held-out videos make no pair with a clear winner. Use more videos, or more varied ones.")
    return sum(defined) / len(defined)


def _split_by_source(groups: Indices, seed: int) -> Split:
    if (scene_count := len(np.unique(groups))) < HELD_OUT_FOLD_COUNT:
        raise UserError(
            f"Training the ranker takes at least {HELD_OUT_FOLD_COUNT} different scenes, and these are {scene_count}."
        )
    return split_group_folds(groups, HELD_OUT_FOLD_COUNT, seed)[0]


def _sample_pairs(video_count: int, seed: int) -> tuple[Tensor, Tensor]:
    generator = torch.Generator().manual_seed(seed)
    return sample_random_pairs(torch.arange(video_count), PAIRS_PER_VIDEO * video_count, generator)


def _train_supervised(
    workspace: Workspace, parent: Scorer, config: SelfTrainingConfig, file: LabelFile, progress: Progress
) -> _RankerCandidate:
    matched = match_labels(workspace, file, progress)
    if matched.table.kind == "votes":
        raise UserError(f"{file.path.name} holds pair votes, and fine-tuning takes MOS or ratings. Calibrate on votes.")
    dataset = build_training_set_from_table(matched)
    quality = torch.zeros(len(dataset.videos)).index_put((dataset.labels.rows,), dataset.labels.quality)
    split = _split_by_source(dataset.groups, config.seed)
    training_set, test_set = (
        RankerDataset.from_videos([dataset.videos[row].extracted for row in rows], []) for rows in split
    )
    training_pairs, test_pairs = (
        build_mos_pairs(quality[rows], *_sample_pairs(len(rows), config.seed)) for rows in split
    )
    scorer = run_gradient_training(partial(_fit_to_pairs, parent, training_set, training_pairs, config), progress)
    return _RankerCandidate(scorer, training_set, test_set, [test_pairs], matched.failures)


def _fit_to_pairs(
    parent: Scorer, training_set: RankerDataset, pairs: Pairs, config: SelfTrainingConfig, progress: Progress
) -> Scorer:
    ranker = initialize_ranker(parent, config.comparator, training_set.features, config.seed)
    fit_ranker(ranker, training_set.features, [pairs], 1, make_step_tracker(progress), "Fine-tuning")
    return build_scorer_with_ranker(parent, ranker, training_set, config.seed, supervised=True)


def _train_label_free(
    workspace: Workspace, parent: Scorer, config: SelfTrainingConfig, progress: Progress
) -> _RankerCandidate:
    imported_scores = [_load_judge_scores(workspace, file, progress) for file in config.judges]
    imported_scores += load_metric_judges(workspace).values()
    pool, groups, failures = _load_video_pool(workspace, config.paths, progress)
    source_rows = _select_distortion_sources(workspace, parent, pool, groups, config, progress)
    # The distorted scenes and the others are split separately, so that both sets have some of each.
    source_groups = groups[source_rows]
    test_groups = {*source_groups[_split_by_source(source_groups, config.seed)[1]]}
    test_groups |= {*np.setdiff1d(groups, source_groups)[::HELD_OUT_FOLD_COUNT]}
    is_held_out = {video.hash: group in test_groups for video, group in zip(pool, groups, strict=True)}
    plans = [(pool[row], plan_training_distortions(pool[row])) for row in source_rows]
    distortion_series, distortion_failures = extract_distorted_features(workspace, plans, progress)

    progress.report(Status("Computing the judges' scores"))
    training_set, test_set = (
        RankerDataset.from_videos(
            [video for video in pool if is_held_out[video.hash] == held_out],
            [series for series in distortion_series if is_held_out[series.source.hash] == held_out],
        )
        for held_out in (False, True)
    )
    training_judges, test_judges = (
        dataset.compute_external_judge_scores(workspace.profile, imported_scores)
        for dataset in (training_set, test_set)
    )
    if parent.ranker:
        training_judges.append(parent.ranker.score(training_set.undistorted))
    scorer = run_gradient_training(partial(_fit_to_judges, parent, training_set, training_judges, config), progress)
    judged_pairs = label_pairs_with_judges(test_judges, *_sample_pairs(len(test_set.videos), config.seed))
    return _RankerCandidate(
        scorer, training_set, test_set, [test_set.distortion_pairs, judged_pairs], failures + distortion_failures
    )


def _fit_to_judges(
    parent: Scorer, training_set: RankerDataset, judges: list[Tensor], config: SelfTrainingConfig, progress: Progress
) -> Scorer:
    training_data = training_set.build_training_data(judges, config.seed, progress)
    ranker = initialize_ranker(parent, config.comparator, training_set.features, config.seed)
    *_, ranker = run_training_stages(ranker, training_data, make_step_tracker(progress))
    return build_scorer_with_ranker(parent, ranker, training_set, config.seed)


def _load_video_pool(
    workspace: Workspace, paths: Sequence[Path], progress: Progress
) -> tuple[list[ExtractedVideo], Indices, list[FileFailure]]:
    """Return at most MAX_VIDEOS distinct videos, their source groups, and the failures."""
    with workspace.sessions() as session:
        library_videos = list(videos.list_videos(session))
    if paths:
        results = extract_file_features(workspace, expand_media_paths(paths), progress)
    else:
        user_videos = [video for video in library_videos if not video.demo]
        results = extract_library_features(workspace, user_videos or library_videos, progress)
    extracted_videos, failures = _require_any_extracted(results)
    videos_by_hash = {video.hash: video for video in extracted_videos}
    pool = [videos_by_hash[video_hash] for video_hash in sorted(videos_by_hash)[:MAX_VIDEOS]]
    sources = {video.hash: video.source for video in library_videos}
    return pool, compute_source_groups(pool, [sources.get(video.hash) for video in pool]), failures


def _require_any_extracted(results: Iterable[ExtractionResult]) -> tuple[list[ExtractedVideo], list[FileFailure]]:
    extracted_videos, failures = partition_results(results)
    if not extracted_videos:
        raise UserError(failures[0].error if failures else "There are no videos to train on. Add some first.")
    return extracted_videos, failures


def _select_distortion_sources(
    workspace: Workspace,
    parent: Scorer,
    pool: list[ExtractedVideo],
    groups: Indices,
    config: SelfTrainingConfig,
    progress: Progress,
) -> list[int]:
    """Return the rows of `pool` to distort: of each scene's best version, a subset with well-spread metrics."""
    quality = parent(FeatureMatrix.from_videos([video.features for video in pool])).quality.tolist()
    best_rows = list({groups[row]: row for row in np.argsort(quality).tolist()}.values())
    reference_metrics = None
    if config.reference:
        results = extract_file_features(workspace, expand_media_paths([config.reference]), progress)
        reference_metrics = _stack_metrics(_require_any_extracted(results)[0])
    metrics = _stack_metrics([pool[row] for row in best_rows])
    return [best_rows[index] for index in select_sources(metrics, config.sources, reference_metrics)]


def _stack_metrics(extracted_videos: Sequence[ExtractedVideo]) -> np.ndarray:
    return np.array([list(video.features.get_low_level_metrics().values()) for video in extracted_videos])


def _load_judge_scores(workspace: Workspace, file: LabelFile, progress: Progress) -> dict[str, float]:
    """Return another model's scores by hash. They label pairs in this run only, and are never stored as ratings."""
    dataset = build_training_set_from_table(match_labels(workspace, file, progress))
    rows_and_scores = zip(dataset.labels.rows.tolist(), dataset.labels.quality.tolist(), strict=True)
    return {dataset.videos[row].extracted.hash: quality for row, quality in rows_and_scores}
