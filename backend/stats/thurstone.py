"""Thurstone's Case V model, in which item i is preferred to item j with probability Φ(q_i − q_j)."""

import numpy as np
from scipy.special import log_ndtr

from .correlation import Array

MAX_ITERATIONS = 100
TOLERANCE = 1e-9


def compute_inverse_mills_ratio(differences: Array) -> Array:
    """Return φ / Φ of `differences`, which is the derivative of log Φ."""
    return np.asarray(np.exp(-(differences**2) / 2 - log_ndtr(differences)) / np.sqrt(2 * np.pi))


def fit_thurstone_map(wins: Array) -> Array:
    """Return the q that maximizes LMM-PVQA's objective, Σ M_ij log Φ(q_i − q_j) − Σ q_i² / 2.

    `wins` is M, shape (..., item_count, item_count): the count or probability with which i is preferred to j. Leading
    axes are independent problems. The objective is strictly concave, so Newton's method finds its unique maximum.
    """
    identity = np.eye(wins.shape[-1])
    scores = np.zeros(wins.shape[:-1])
    for _ in range(MAX_ITERATIONS):
        differences = scores[..., :, None] - scores[..., None, :]
        mills_ratios = compute_inverse_mills_ratio(differences)
        gradient_terms = wins * mills_ratios
        hessian_terms = gradient_terms * (differences + mills_ratios)
        hessian_terms = hessian_terms + hessian_terms.swapaxes(-1, -2)
        gradient = gradient_terms.sum(axis=-1) - gradient_terms.sum(axis=-2) - scores
        negative_hessian = identity * (hessian_terms.sum(axis=-1, keepdims=True) + 1) - hessian_terms
        step = np.linalg.solve(negative_hessian, gradient[..., None])[..., 0]
        scores = scores + step
        if np.abs(step).max(initial=0) < TOLERANCE:
            break
    return scores
