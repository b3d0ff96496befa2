"""Accuracy metrics of predictions against labels. An undefined metric is None."""

__lazy_modules__ = ["scipy"]

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special, stats

Array = NDArray[np.float64]
MIN_CORRELATION_SAMPLES = 3
MIN_LOGISTIC_SAMPLES = 12  # with fewer samples, the four parameters overfit


@dataclass(frozen=True)
class Accuracy:
    srcc: float | None
    plcc: float | None  # after the logistic fit
    krcc: float | None
    rmse: float | None  # before the logistic fit
    pair_accuracy: float | None


def compute_accuracy(predicted: Array, labels: Array, fitted: Array | None = None) -> Accuracy:
    """Return all metrics. `fitted` is the result of `fit_logistic`, if the caller has already computed it."""
    rmse = float(np.sqrt(np.mean((predicted - labels) ** 2))) if len(labels) else None
    if len(labels) < MIN_CORRELATION_SAMPLES or np.ptp(labels) == 0 or np.ptp(predicted) == 0:
        return Accuracy(None, None, None, rmse, None)
    krcc = float(stats.kendalltau(predicted, labels).statistic)
    return Accuracy(
        srcc=float(compute_srcc(predicted, labels)),
        plcc=float(compute_plcc(fit_logistic(predicted, labels) if fitted is None else fitted, labels)),
        krcc=krcc,
        rmse=rmse,
        pair_accuracy=compute_pair_accuracy(krcc, predicted, labels),
    )


def compute_resampled_accuracy(
    predicted: Array, labels: Array, fitted: Array, resamples: Sequence[NDArray[np.int64]]
) -> dict[str, Array]:
    """Return each field of `Accuracy` on each of `resamples`, with NaN where it is undefined.

    SciPy's overhead per call exceeds the computation, so resamples of equal length are processed as one batch.
    """
    metrics = {field.name: np.full(len(resamples), np.nan) for field in fields(Accuracy)}
    lengths = np.array([len(indices) for indices in resamples])
    for length in np.unique(lengths):
        batch = np.flatnonzero(lengths == length)
        indices = np.stack([resamples[index] for index in batch.tolist()])
        metrics["rmse"][batch] = np.sqrt(np.mean((predicted - labels)[indices] ** 2, axis=1))
        is_defined = (np.ptp(predicted[indices], axis=1) > 0) & (np.ptp(labels[indices], axis=1) > 0)
        if length < MIN_CORRELATION_SAMPLES or not is_defined.any():
            continue
        batch, indices = batch[is_defined], indices[is_defined]
        krcc = stats.kendalltau(predicted[indices], labels[indices], axis=1, method="asymptotic").statistic
        metrics["krcc"][batch] = krcc
        metrics["pair_accuracy"][batch] = list(map(compute_pair_accuracy, krcc, predicted[indices], labels[indices]))
        metrics["srcc"][batch] = compute_srcc(predicted[indices], labels[indices])
        metrics["plcc"][batch] = compute_plcc(fitted[indices], labels[indices])
    return metrics


def compute_plcc(predicted: Array, labels: Array) -> Array:
    """Return Pearson's correlation along the last axis: NaN for a constant input or fewer than two samples."""
    if labels.shape[-1] < 2:
        return np.full(labels.shape[:-1], np.nan)
    with warnings.catch_warnings(action="ignore", category=stats.DegenerateDataWarning):
        return np.asarray(stats.pearsonr(predicted, labels, axis=-1).statistic)


def compute_srcc(predicted: Array, labels: Array) -> Array:
    """Return Spearman's correlation along the last axis, an option that `scipy.stats.spearmanr` lacks for batches."""
    return compute_plcc(stats.rankdata(predicted, axis=-1), stats.rankdata(labels, axis=-1))


def compute_pair_accuracy(krcc: float, predicted: Array, labels: Array) -> float:
    """Return the correctly ordered fraction of the pairs whose `labels` differ. A predicted tie counts as half."""
    return float(1 + krcc * np.sqrt(_count_untied_pairs(predicted) / _count_untied_pairs(labels))) / 2


def _count_untied_pairs(values: Array) -> float:
    counts = np.unique(values, return_counts=True)[1]
    return float(len(values) ** 2 - (counts**2).sum()) / 2


def fit_logistic(predicted: Array, labels: Array) -> Array:
    """Map `predicted` through VQEG's four-parameter logistic. It is increasing, so a negative PLCC stays negative."""
    if len(labels) < MIN_LOGISTIC_SAMPLES or not (linear_plcc := compute_plcc(predicted, labels)) > 0:
        return predicted
    z_scores = (predicted - predicted.mean()) / predicted.std()

    def evaluate_logistic(parameters: Array) -> Array:
        minimum, log_height, midpoint, log_slope = parameters
        return np.asarray(minimum + np.exp(log_height) * special.expit((z_scores - midpoint) * np.exp(log_slope)))

    def compute_residuals(parameters: Array) -> Array:
        return evaluate_logistic(parameters) - labels

    initial_parameters = np.array([labels.min(), np.log(np.ptp(labels)), 0, 0])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        solution = optimize.least_squares(compute_residuals, initial_parameters, method="lm", max_nfev=100)
        fitted = evaluate_logistic(solution.x)
    # A straight line is a limiting case of the logistic, which the optimizer may not reach.
    return fitted if compute_plcc(fitted, labels) > linear_plcc else predicted
