"""The estimates of the heads that precede a user's calibration: the ranker and the starter."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..calibration.learners import apply_linear_head, apply_residual
from ..calibration.novelty import MAX_NOVELTY, compute_novelty
from ..calibration.starter import compute_generated_weight, map_picture_score
from ..heads import Head
from ..model_cards import StarterCard
from ..perception.feature_matrix import FeatureMatrix
from ..ranking.ranker import Ranker
from .temporal_costs import compute_fault_costs

UNCALIBRATED_STD = 0.7  # assumed for a scorer that was trained on no human label


@dataclass(frozen=True)
class Estimate:
    """What one head of the chain passes to the next."""

    latent: Tensor
    picture: Tensor  # the latent score without motion and fault costs
    motion_costs: Tensor  # (videos, MOTION_FAULT_SCALES)
    deviations: Tensor  # (2, videos): Scores.deviation and Scores.mos_deviation, for a familiar video
    novelties: list[Tensor]  # one for each head that was trained on labels


def _subtract_costs(picture: Tensor, motion_costs: Tensor, features: FeatureMatrix) -> Tensor:
    return picture - motion_costs.sum(dim=1) - compute_fault_costs(features).sum(dim=1)


def apply_ranker(ranker: Ranker | None, features: FeatureMatrix) -> Estimate:
    """Without a `ranker`, the verbalizer's score is the estimate."""
    if ranker:
        picture, motion_costs = ranker.score_components(features)
    else:
        picture, motion_costs = 1 + 4 * features.base_score, 0 * features.get_block("motion_faults")[:, 0]
    latent = _subtract_costs(picture, motion_costs, features)
    return Estimate(latent, picture, motion_costs, torch.full((2, len(features)), UNCALIBRATED_STD), [])


def apply_starter(
    head: Head[StarterCard], base: Estimate, features: FeatureMatrix, standardized: FeatureMatrix, inputs: Tensor
) -> Estimate:
    tensors, generated_tensors = head.get_tensor_group("fit"), head.get_tensor_group("generated")
    picture = apply_linear_head(tensors, inputs, base.picture)
    picture = map_picture_score(picture, features.is_still, tensors["still_offset"])
    motion_costs = features.get_block("motion_faults")[:, 0] * tensors["motion_costs"]
    latent = _subtract_costs(picture, motion_costs, features)
    generated_weight = compute_generated_weight(inputs @ generated_tensors["detector"].float()) * ~features.is_still
    latent = latent.lerp(apply_residual(generated_tensors, standardized, inputs, latent), generated_weight)
    # The generated clips' labels are few and weak, so such clips count as unfamiliar.
    novelty = compute_novelty(inputs, head.get_tensor_group("novelty")).maximum(MAX_NOVELTY * generated_weight)
    video_deviations = torch.tensor([[head.card.pair_deviation], [head.card.deviation]])
    deviations = torch.where(features.is_still, head.card.still_deviation, video_deviations)
    return Estimate(latent, picture, motion_costs, deviations, [novelty])
