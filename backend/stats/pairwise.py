"""Scaling of pair votes. Each `votes` argument has the columns item, other, rater and value (preference for item)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from scipy.sparse import coo_array
from scipy.special import ndtri

from ..errors import UserError
from .correlation import Array
from .splits import Indices, label_connected_components
from .thurstone import MAX_ITERATIONS, compute_inverse_mills_ratio

JOD = ndtri(0.75)  # the score difference at which 75% of the votes go to the better item
MAX_CORRECTION_VOTES, MAX_CORRECTION_FRACTION = 0.5, 0.25
LEVERAGE_ITERATIONS = 12
TOLERANCE = 1e-4
MIN_CLUSTER_RATERS = 5
MAX_CONNECTED_ITEMS = 4000


@dataclass(frozen=True)
class _ComponentVotes:
    """The votes of one connected component, with one array element per vote and indices that start at 0."""

    a_indices: Indices
    b_indices: Indices
    rater_indices: Indices
    values: Array


def scale_votes(votes: pd.DataFrame, intervals: bool = True) -> pd.DataFrame:
    """Return `n`, `score` (in JOD), `low` and `high` (95%; NaN without `intervals`) and `group`, indexed by item.

    `group` is the item's connected component. Scores average 0 in each, and are comparable only within one.
    """
    item_indices, items = pd.factorize(votes[["item", "other"]].to_numpy().ravel())
    a_indices, b_indices = item_indices.reshape(-1, 2).T
    groups = label_connected_components(len(items), a_indices, b_indices)
    if (item_count := np.bincount(groups).max()) > MAX_CONNECTED_ITEMS:
        raise UserError(f"The votes connect {item_count} videos; the limit for one scale is {MAX_CONNECTED_ITEMS}.")
    values, rater_indices = votes["value"].to_numpy(float), pd.factorize(votes["rater"])[0]
    scores, margins = np.full((2, len(items)), np.nan)
    for rows in pd.Series(a_indices).groupby(groups[a_indices]).indices.values():
        members, local_indices = np.unique([a_indices[rows], b_indices[rows]], return_inverse=True)
        local_raters = np.unique(rater_indices[rows], return_inverse=True)[1]
        component = _ComponentVotes(local_indices[0], local_indices[1], local_raters, values[rows])
        scores[members], covariance = _fit_scores(component, len(members))
        if intervals:
            margins[members] = _compute_margins(component, scores[members], covariance)
    columns = {"score": scores / JOD, "low": (scores - margins) / JOD, "high": (scores + margins) / JOD}
    return pd.DataFrame({"n": np.bincount(item_indices), **columns, "group": groups}, pd.Index(items, name="item"))


def _fit_scores(votes: _ComponentVotes, item_count: int) -> tuple[Array, Array]:
    """Return Thurstone's maximum-likelihood scores and their covariance, by Newton's method.

    A unanimous pair can make the maximum infinite, and a prior on the scores would shrink long chains of comparisons.
    So each side of a pair gets at least a continuity correction, weighted by the pair's leverage. The leverage is 1 if
    only that pair determines the difference, and near 0 if other pairs already imply the outcome.
    """
    lower, upper = np.sort([votes.a_indices, votes.b_indices], axis=0)
    pair_keys, pair_indices = np.unique(lower * item_count + upper, return_inverse=True)
    first, second = np.divmod(pair_keys, item_count)
    first_values = np.where(votes.a_indices == lower, votes.values, 1 - votes.values)
    observed_wins = np.stack([np.bincount(pair_indices, first_values), np.bincount(pair_indices, 1 - first_values)])
    corrections = np.minimum(MAX_CORRECTION_VOTES, MAX_CORRECTION_FRACTION * observed_wins.sum(axis=0))
    scores, wins = np.zeros(item_count), observed_wins
    for iteration in range(MAX_ITERATIONS):
        differences = (scores[first] - scores[second]) * [[1], [-1]]  # from each side's point of view
        mills_ratios = compute_inverse_mills_ratio(differences)
        information = (wins * mills_ratios * (differences + mills_ratios)).sum(axis=0)
        covariance = _invert_laplacian(item_count, first, second, information)
        if iteration < LEVERAGE_ITERATIONS:  # after that the objective is fixed and concave, so the method converges
            variances = covariance[first, first] + covariance[second, second] - 2 * covariance[first, second]
            leverages = information * variances
            wins = np.maximum(observed_wins, corrections * leverages)
        gradient_terms = wins[0] * mills_ratios[0] - wins[1] * mills_ratios[1]
        gradient = np.bincount(first, gradient_terms, item_count) - np.bincount(second, gradient_terms, item_count)
        step = covariance @ gradient
        scores += step
        if np.abs(step).max() < TOLERANCE:
            break
    return scores, covariance


def _invert_laplacian(node_count: int, first: Indices, second: Indices, weights: Array) -> Array:
    """Return the pseudo-inverse of the Laplacian of a connected graph with the weighted edges (`first`, `second`)."""
    adjacency = np.zeros((node_count, node_count))
    adjacency[first, second] = adjacency[second, first] = weights
    return np.linalg.inv(np.diag(adjacency.sum(axis=1)) - adjacency + 1 / node_count) - 1 / node_count


def _compute_margins(votes: _ComponentVotes, scores: Array, covariance: Array) -> Array:
    """Return the 95% margins: the model's, or the cluster-robust ones where raters differ by more than it assumes."""
    margins: Array = stats.norm.ppf(0.975) * np.sqrt(covariance.diagonal().clip(0))
    if (rater_count := int(votes.rater_indices.max()) + 1) < MIN_CLUSTER_RATERS:
        return margins
    differences = scores[votes.a_indices] - scores[votes.b_indices]
    terms = votes.values * compute_inverse_mills_ratio(differences)
    terms -= (1 - votes.values) * compute_inverse_mills_ratio(-differences)
    coordinates = np.tile(votes.rater_indices, 2), np.concatenate([votes.a_indices, votes.b_indices])
    rater_gradients = coo_array((np.concatenate([terms, -terms]), coordinates), shape=(rater_count, len(scores)))
    variances = rater_count * (rater_gradients.tocsr() @ covariance).var(axis=0, ddof=1)
    return np.asarray(np.maximum(margins, stats.t.ppf(0.975, rater_count - 1) * np.sqrt(variances)))


def summarize_voters(votes: pd.DataFrame, scores: "pd.Series[float]") -> pd.DataFrame:
    """Return `n`, `bias` (toward the first side) and `inconsistency` (the fraction against `scores`) by rater."""
    margins = votes["value"] - 0.5
    is_discordant = margins * (votes["item"].map(scores) - votes["other"].map(scores)) < 0
    by_rater = pd.DataFrame({"margin": margins, "is_discordant": is_discordant}).groupby(votes["rater"], sort=False)
    return by_rater.agg(n=("margin", "count"), bias=("margin", "mean"), inconsistency=("is_discordant", "mean"))
