"""How far a video lies from those that a head was fitted on."""

import math

import torch
from torch import Tensor

COLUMN_STRIDE = 16  # the inputs are so redundant that every 16th column is enough
MAX_REFERENCES = 400
THRESHOLD_QUANTILE = 0.9
UNFAMILIAR_NOVELTY, MAX_NOVELTY = 1.1, 1.7  # a video is partly unfamiliar from the first, and wholly from the second


def fit_novelty(inputs: Tensor, groups: Tensor, rows: Tensor) -> dict[str, Tensor]:
    """Keep a sample of `rows`, and the usual distance from one of them to the nearest of another group."""
    rows = rows[:: math.ceil(len(rows) / MAX_REFERENCES)]
    references, groups = inputs[:, ::COLUMN_STRIDE][rows].half(), groups[rows]
    if len(groups.unique()) < 2:
        return {}
    distances = torch.cdist(references.float(), references.float()).square()
    nearest = distances.masked_fill(groups[:, None] == groups, torch.inf).amin(dim=1)
    return {"references": references, "threshold": nearest.quantile(THRESHOLD_QUANTILE).clamp_min(1e-9)}


def compute_novelty(inputs: Tensor, fitted: dict[str, Tensor]) -> Tensor:
    """Return the squared distance to the nearest reference, over the threshold. It is infinite without references."""
    if not fitted:
        return torch.full((len(inputs),), torch.inf)
    distances = torch.cdist(inputs[:, ::COLUMN_STRIDE].contiguous(), fitted["references"].float())
    return distances.amin(dim=1).square() / fitted["threshold"]


def compute_novelty_weight(novelty: Tensor) -> Tensor:
    """Rise from 0 at UNFAMILIAR_NOVELTY to 1 at MAX_NOVELTY."""
    return ((novelty - UNFAMILIAR_NOVELTY) / (MAX_NOVELTY - UNFAMILIAR_NOVELTY)).clamp(0, 1)
