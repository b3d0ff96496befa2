"""Attributing the points that a picture loses to their causes. It is learned from distortions, whose cause is known."""

import torch
from torch import Tensor

from ..causes import CAUSES
from ..perception.feature_matrix import FeatureMatrix, compute_column_weights

BLOCK_WEIGHTS = {"spatial": 1.0, "whole_frame": 0.1, "picture": 1.0, "format": 0.1}
WEIGHT_DECAY = 2e-5
MAX_ITERATIONS = 80


def fit_attribution(standardized: FeatureMatrix, fractions: Tensor) -> dict[str, Tensor]:
    """Fit a softmax over CAUSES and one more class, "unexplained".

    `fractions`, shape (videos, CAUSES), is the part of each video's lost points that is due to each cause.
    """
    column_scale = compute_column_weights(standardized.layout, BLOCK_WEIGHTS)
    inputs = standardized.values[:, column_scale > 0] * column_scale[column_scale > 0]
    targets = torch.cat([fractions, 1 - fractions.sum(dim=1, keepdim=True)], dim=1)
    weights = torch.zeros(inputs.shape[1], len(CAUSES) + 1, requires_grad=True)
    bias = torch.zeros(len(CAUSES) + 1, requires_grad=True)
    optimizer = torch.optim.LBFGS([weights, bias], max_iter=MAX_ITERATIONS, line_search_fn="strong_wolfe")

    def compute_loss() -> Tensor:
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(inputs @ weights + bias, targets)
        loss = loss + WEIGHT_DECAY * weights.square().sum()
        loss.backward()
        return loss

    optimizer.step(compute_loss)
    scaled_weights = torch.zeros(len(column_scale), len(CAUSES) + 1)
    scaled_weights[column_scale > 0] = weights.detach() * column_scale[column_scale > 0, None]
    return {"weights": scaled_weights, "bias": bias.detach()}


def predict_cause_fractions(standardized: FeatureMatrix, tensors: dict[str, Tensor]) -> Tensor:
    """Return the shape (videos, CAUSES), from the tensors of `fit_attribution`."""
    return (standardized.values @ tensors["weights"].float() + tensors["bias"]).softmax(dim=1)[:, :-1]
