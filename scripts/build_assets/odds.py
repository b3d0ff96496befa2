"""Fitting and checking the probability that one video of a pair is better."""

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

Array = NDArray[np.floating]
BIN_EDGES = np.linspace(0, 1, 6)


def list_pair_differences(values: Array) -> Array:
    """Return A − B for every ordered pair of different items."""
    return (values[:, None] - values)[~np.eye(len(values), dtype=bool)]


def fit_probit_std(score_differences: Array, true_differences: Array) -> float:
    """Return the σ for which Φ(score difference / σ) gives the signs of `true_differences` the highest likelihood."""
    margins = (score_differences * np.sign(true_differences))[true_differences != 0]
    result = optimize.minimize_scalar(lambda std: -special.log_ndtr(margins / std).mean(), bounds=(0.01, 3))
    return float(result.x)


def compute_reliability(probabilities: Array, true_differences: Array) -> list[tuple[int, float, float]]:
    """Return the pair count, the mean probability and the observed frequency in each fifth of the probabilities."""
    bins, wins = np.digitize(probabilities, BIN_EDGES[1:-1]), (np.sign(true_differences) + 1) / 2
    masks = [bins == index for index in np.unique(bins)]
    return [(int(mask.sum()), float(probabilities[mask].mean()), float(wins[mask].mean())) for mask in masks]
