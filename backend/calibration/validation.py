"""Cross-validation of a calibration against its base, in order (SRCC) and in level (RMSE)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from ..model_cards import Outcome
from ..stats import correlation
from ..stats.bootstrap import resample_groups
from ..stats.correlation import Accuracy, Array
from ..stats.splits import Indices, split_few_shot, split_group_folds
from .bounds import apply_soft_bounds
from .labels import Labels
from .learners import Learner

FOLD_COUNT = 5
MIN_LABELS, MIN_SOURCES = 20, 5  # with fewer, a head is provisional and no gain or loss is claimed
SRCC_LOSS_TOLERANCE = 0.02
RMSE_TOLERANCE = 0.02  # on the 1 to 5 scale; a smaller change is not reported, however certain it is
LEARNING_CURVE_FRACTIONS = (0.25, 0.5)
PRIOR_ERROR_STD, PRIOR_ERROR_PSEUDOCOUNT = 0.7, 4  # the prior on a head's error, before any is measured
# A head is constant if the standard deviation of its scores is below all three of these.
MIN_SCORE_STD = 0.1
MIN_FRACTION_OF_BASE_STD = 0.5
MIN_FRACTION_OF_LABEL_STD = 0.25

Change = Literal["better", "no clear difference", "worse"]
Interval = tuple[float, float]


@dataclass(frozen=True)
class MetricsWithIntervals:
    accuracy: Accuracy
    intervals: dict[str, Interval]  # 95%, by a bootstrap over sources


@dataclass(frozen=True)
class Validation:
    """Each prediction is made by a head that never saw the video's source, and is NaN if there is no such head."""

    held_out: Tensor  # one prediction per rated video, aligned with `Labels.rows`
    held_out_by_row: Tensor  # one prediction per row of the features, also for videos that have only votes
    before: MetricsWithIntervals
    after: MetricsWithIntervals
    gain: Interval | None  # in SRCC, or in the fraction of votes predicted if the labels are mostly votes
    level_gain: Interval | None  # the reduction of RMSE; None without ratings
    order: Change | None  # None if there are too few labels to judge
    level: Change | None
    is_informative: bool  # whether the held-out scores predict the ratings better than their mean does
    is_constant: bool  # whether the head gives nearly the same score to every labelled video
    curve: list[tuple[int, float]]  # training label count, and held-out SRCC

    @property
    def outcome(self) -> Outcome:
        """Order takes precedence, since a shift or a stretch of the scale can't repair it."""
        if self.is_constant:
            return "worse"
        if self.order is None and self.level is None:
            return "provisional"
        if self.order in ("better", "worse"):
            return self.order
        # Labels that are unrelated to the videos also reduce RMSE, by shrinking all scores toward their mean.
        if self.level == "worse" or (self.level == "better" and self.is_informative):
            return self.level
        return "no clear difference"


def estimate_held_out_std(learner: Learner, labels: Labels, groups: Indices, seed: int) -> float:
    return estimate_error_std(_predict_held_out(learner, labels, groups, seed).quality[labels.rows], labels)


def estimate_error_std(held_out: Tensor, labels: Labels) -> float:
    """Return the expected error on the 1 to 5 scale, widened like Student's t for a small label count."""
    errors = (held_out - labels.quality)[~held_out.isnan()]
    sum_of_squares = float(errors.square().sum()) + PRIOR_ERROR_PSEUDOCOUNT * PRIOR_ERROR_STD**2
    degrees_of_freedom = len(errors) + PRIOR_ERROR_PSEUDOCOUNT
    return float((sum_of_squares / degrees_of_freedom) ** 0.5 * (1 + 1 / degrees_of_freedom))


def cross_validate(learner: Learner, base: Tensor, labels: Labels, groups: Indices, seed: int) -> Validation:
    """Compare `learner`'s held-out predictions with the `base` scores, in folds that never split one of `groups`."""
    predictions = _predict_held_out(learner, labels, groups, seed)
    held_out = predictions.quality[labels.rows]
    is_rated = ~held_out.isnan()
    is_voted = ~predictions.vote_differences.isnan() & (labels.preference != 0.5)
    rating_count = int(is_rated.sum())
    if rating_count < min(int(is_voted.sum()), MIN_LABELS):
        comparison = _compare_on_votes(base, predictions.vote_differences, labels, is_voted, groups, seed)
    else:
        comparison = _compare_on_ratings(base[labels.rows], held_out, labels, is_rated, groups, seed)

    curve = []
    if rating_count >= MIN_LABELS:
        partial_fits = [_predict_held_out(learner, labels, groups, seed, size) for size in LEARNING_CURVE_FRACTIONS]
        for point in [*partial_fits, predictions]:
            scores, targets = _select_values(is_rated, point.quality[labels.rows], labels.quality)
            if not np.isnan(srcc := float(correlation.compute_srcc(scores, targets))):
                curve.append((point.training_size, srcc))

    can_judge = len(comparison.sources) >= MIN_LABELS and len(np.unique(comparison.sources)) >= MIN_SOURCES
    return Validation(
        held_out=held_out,
        held_out_by_row=predictions.quality,
        before=comparison.before,
        after=comparison.after,
        gain=comparison.order_gain,
        level_gain=comparison.level_gain,
        order=_classify_change(comparison.order_gain, 0, SRCC_LOSS_TOLERANCE) if can_judge else None,
        level=_classify_change(comparison.level_gain, RMSE_TOLERANCE, RMSE_TOLERANCE) if can_judge else None,
        is_informative=_is_informative(comparison.after, labels.quality[is_rated]),
        is_constant=_is_constant(apply_soft_bounds(learner.fit(labels).quality), base, labels),
        curve=curve,
    )


@dataclass(frozen=True)
class _HeldOutPredictions:
    quality: Tensor  # per row of the features
    vote_differences: Tensor  # per vote, A - B; NaN unless one fold holds out both videos
    training_size: int  # the mean label count per fold


@dataclass(frozen=True)
class _Comparison:
    before: MetricsWithIntervals
    after: MetricsWithIntervals
    order_gain: Interval | None
    level_gain: Interval | None
    sources: Indices  # of each tested label


def _predict_held_out(
    learner: Learner, labels: Labels, groups: Indices, seed: int, training_fraction: float = 1
) -> _HeldOutPredictions:
    quality, differences = torch.full((len(groups),), torch.nan), torch.full(labels.a.shape, torch.nan)
    videos, training_sizes = labels.videos, []
    sources = groups[videos.numpy()]  # NumPy would treat a one-element tensor as a scalar index
    for train, test in split_group_folds(sources, FOLD_COUNT, seed):
        selected, _ = split_few_shot(sources[train], round(training_fraction * len(train)), seed)
        training_labels = labels.select_videos(videos[train[selected]])
        if len(training_labels):
            test_rows = videos[test][~torch.isin(videos[test], labels.untestable)]
            fold_quality = torch.full_like(quality, torch.nan)
            fold_quality[test_rows] = apply_soft_bounds(learner.fit(training_labels).quality[test_rows])
            quality[test_rows] = fold_quality[test_rows]
            differences = differences.where(~differences.isnan(), fold_quality[labels.a] - fold_quality[labels.b])
            training_sizes.append(len(training_labels))
    return _HeldOutPredictions(quality, differences, round(sum(training_sizes) / max(len(training_sizes), 1)))


def _compare_on_ratings(
    base: Tensor, held_out: Tensor, labels: Labels, is_tested: Tensor, groups: Indices, seed: int
) -> _Comparison:
    targets, base_scores, new_scores = _select_values(is_tested, labels.quality, base, held_out)
    sources = groups[labels.rows[is_tested].numpy()]
    resamples = resample_groups(sources, seed)
    before, base_samples = _compute_rating_metrics(base_scores, targets, resamples)
    after, new_samples = _compute_rating_metrics(new_scores, targets, resamples)
    order_gain = _compute_percentile_interval(new_samples["srcc"] - base_samples["srcc"])
    level_gain = _compute_percentile_interval(base_samples["rmse"] - new_samples["rmse"])
    return _Comparison(before, after, order_gain, level_gain, sources)


def _compare_on_votes(
    base: Tensor, differences: Tensor, labels: Labels, is_tested: Tensor, groups: Indices, seed: int
) -> _Comparison:
    direction = labels.preference - 0.5
    base_differences = base[labels.a] - base[labels.b]
    base_correct, new_correct = _select_values(is_tested, base_differences * direction > 0, differences * direction > 0)
    sources = groups[labels.a[is_tested].numpy()]
    resamples = resample_groups(sources, seed)
    before, after = (_compute_vote_metrics(is_correct, resamples) for is_correct in (base_correct, new_correct))
    gains = np.array([(new_correct - base_correct)[indices].mean() for indices in resamples])
    return _Comparison(before, after, _compute_percentile_interval(gains), None, sources)


def _compute_rating_metrics(
    scores: Array, targets: Array, resamples: Sequence[Indices]
) -> tuple[MetricsWithIntervals, dict[str, Array]]:
    """Return the metrics, and each metric's value on each resample, with NaN where it is undefined."""
    # The logistic is fitted once. A fit per resample would take most of a retrain's time.
    fitted = correlation.fit_logistic(scores, targets)
    accuracy = correlation.compute_accuracy(scores, targets, fitted)
    samples = correlation.compute_resampled_accuracy(scores, targets, fitted, resamples)
    intervals = {
        name: interval for name, values in samples.items() if (interval := _compute_percentile_interval(values))
    }
    return MetricsWithIntervals(accuracy, intervals), samples


def _compute_vote_metrics(is_correct: Array, resamples: Sequence[Indices]) -> MetricsWithIntervals:
    interval = _compute_percentile_interval(np.array([is_correct[indices].mean() for indices in resamples]))
    accuracy = Accuracy(srcc=None, plcc=None, krcc=None, rmse=None, pair_accuracy=float(is_correct.mean()))
    return MetricsWithIntervals(accuracy, {"pair_accuracy": interval} if interval else {})


def _compute_percentile_interval(samples: Array) -> Interval | None:
    """Return the 95% interval, or None unless most of `samples` are defined."""
    defined = samples[~np.isnan(samples)]
    if 2 * len(defined) <= len(samples):
        return None
    low, high = np.quantile(defined, [0.025, 0.975]).tolist()
    return low, high


def _classify_change(gain: Interval | None, gain_tolerance: float, loss_tolerance: float) -> Change | None:
    if gain is None:
        return None
    low, high = gain
    return "better" if low > gain_tolerance else "worse" if high < -loss_tolerance else "no clear difference"


def _is_informative(metrics: MetricsWithIntervals, targets: Tensor) -> bool:
    rmse, (srcc_low, _) = metrics.accuracy.rmse, metrics.intervals.get("srcc", (0, 0))
    return rmse is not None and (srcc_low > 0 or rmse < float(targets.std(correction=0)))


def _is_constant(quality: Tensor, base: Tensor, labels: Labels) -> bool:
    """A small spread is legitimate if the base's is as small (similar videos) or the labels' is (a narrow range)."""
    threshold = min(MIN_SCORE_STD, MIN_FRACTION_OF_BASE_STD * float(base[labels.videos].std(correction=0)))
    if len(labels.rows) and (label_std := float(labels.quality.std(correction=0))) > 1e-6:
        threshold = min(threshold, MIN_FRACTION_OF_LABEL_STD * label_std)
    elif len(labels.rows) >= MIN_LABELS and not len(labels.a):
        return True  # identical labels: any spread is left over from the prior, and more labels would remove it
    return float(quality[labels.videos].std(correction=0)) < threshold


def _select_values(mask: Tensor, *tensors: Tensor) -> list[Array]:
    return [tensor[mask].double().numpy() for tensor in tensors]
