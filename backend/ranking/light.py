"""The light comparator: a linear strength for each video, and an ordinal logit on the difference."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from ..perception.feature_matrix import FeatureMatrix, Layout, compute_column_weights
from .pairs import Pairs

# The relative prior variance of each block's weights.
BLOCK_WEIGHTS = {"spatial": 0.5, "whole_frame": 0.2, "embedding": 0.2, "picture": 0.1, "slowfast": 0.2}
MAX_MOTION_FAULT_COST = 4.0  # in logits. People forgive motion faults more than distortion levels suggest.
WEIGHT_DECAY = 5e-5
OPTIMIZER_STEPS, MAX_ITERATIONS_PER_STEP = 5, 25


class LightComparator(nn.Module):
    """Its answers are transitive and antisymmetric, since both videos pass through one function."""

    column_scale: Tensor
    is_motion_fault: Tensor
    prior_mean: Tensor  # what the weights decay toward: zero, or those of the ranker that is being fine-tuned

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        is_motion_fault = compute_column_weights(layout, {"motion_faults": 1}) > 0
        self.register_buffer("column_scale", compute_column_weights(layout, BLOCK_WEIGHTS), persistent=False)
        self.register_buffer("prior_mean", torch.zeros_like(self.column_scale), persistent=False)
        self.register_buffer("is_motion_fault", is_motion_fault, persistent=False)
        self.weights = nn.Parameter(torch.zeros_like(self.column_scale))
        self.log_widths = nn.Parameter(torch.zeros(2))  # of the "similar" and "better" intervals

    @property
    def direction(self) -> Tensor:
        """The strength that one unit of each standardized feature adds."""
        # Unconstrained, the motion weights would offset each other and read content as quality.
        motion_costs = MAX_MOTION_FAULT_COST * self.weights.sigmoid()
        return torch.where(self.is_motion_fault, -motion_costs, self.weights * self.column_scale)

    def encode(self, features: FeatureMatrix) -> Tensor:
        return (features.values @ self.direction)[:, None]

    def forward(self, a: Tensor, b: Tensor) -> Tensor:
        """Return the log probabilities (pairs, 5) of A relative to B, from their encodings."""
        inner, outer = self.log_widths.exp().cumsum(dim=0)
        cumulative = torch.sigmoid(torch.stack([-outer, -inner, inner, outer]) - (a - b))
        return (nn.functional.pad(nn.functional.pad(cumulative, (1, 0)), (0, 1), value=1).diff() + 1e-7).log()

    def fit(
        self,
        features: FeatureMatrix,
        groups: list[Pairs],
        step_fraction: float,
        track: Callable[[range], Iterable[int]],
    ) -> None:
        """Each group of pairs has equal weight. The fit always converges, so `step_fraction` is ignored."""
        optimizer = torch.optim.LBFGS(
            self.parameters(), max_iter=MAX_ITERATIONS_PER_STEP, line_search_fn="strong_wolfe"
        )

        def compute_loss() -> Tensor:
            optimizer.zero_grad()
            strengths = self.encode(features)
            loss = WEIGHT_DECAY * (self.weights - self.prior_mean).square().sum()
            for pairs in groups:
                log_probabilities = self(strengths[pairs.a], strengths[pairs.b])
                levels = pairs.level.to(log_probabilities.device)
                loss = loss + nn.functional.nll_loss(log_probabilities, levels) / len(groups)
            loss.backward()
            return loss

        for _ in track(range(OPTIMIZER_STEPS)):
            optimizer.step(compute_loss)
