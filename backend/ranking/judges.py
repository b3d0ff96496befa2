"""Judges: quality models whose scores, on one scale, label pairs. Their labels are model-labelled, never ratings."""

import torch
from torch import Tensor

from ..perception.feature_matrix import FeatureMatrix
from .pairs import Pairs, compute_soft_ranking


def compute_frozen_judge_scores(features: FeatureMatrix, quality_directions: Tensor) -> list[Tensor]:
    """Return the verbalizer's score, and SigLIP's for each of `quality_directions` on a mosaic and the whole frame.

    A profile without a language model has only the last.
    """

    def score_embeddings(block_name: str) -> Tensor:
        return quality_directions @ torch.nn.functional.normalize(features.get_block(block_name)[:, 0], dim=-1).T

    prior_scores = [features.base_score, *score_embeddings("mosaic_embedding")] if "prior" in features.layout else []
    return [*prior_scores, score_embeddings("embedding").mean(dim=0)]


def compute_normal_scores(scores: Tensor) -> Tensor:
    """The normal score of each one's rank, which no unit or outlier can change. NaN stays NaN."""
    sorted_scores = scores[~scores.isnan()].sort().values
    ranks = (torch.searchsorted(sorted_scores, scores) + torch.searchsorted(sorted_scores, scores, right=True)) / 2
    return torch.where(scores.isnan(), torch.nan, torch.special.ndtri(ranks / len(sorted_scores)))


def label_pairs_with_judges(judges: list[Tensor], a: Tensor, b: Tensor) -> Pairs:
    """Each judge gives a score for each row, or NaN."""
    scores = torch.stack([compute_normal_scores(judge.cpu().contiguous()) for judge in judges])
    mean = scores.nanmean(dim=0)
    variance = (scores - mean).square().nanmean(dim=0)
    # A few judges can agree by chance, so a video's own variance is averaged with the usual one.
    return compute_soft_ranking(mean, (variance + variance.nanmean()) / 2, a, b)
