"""The points that faults and poor motion cost, and the causes under which they are reported."""

import torch
from torch import Tensor

from ..causes import CAUSES
from ..perception.feature_matrix import FeatureMatrix
from ..perception.temporal import FAULT_KINDS, MOTION_FAULT_SCALES

# No rated data has these faults, so their costs are chosen: a fixed part, plus one in proportion to the duration.
FIXED_FAULT_COST = 0.25
# A drop's picture is already scored, by the key frame inside it.
FULL_COVERAGE_COSTS = {"black": 2.5, "frozen": 1.0, "drop": 0.5}
FAULT_CAUSES = {"black": "exposure", "frozen": "stutter", "drop": "compression"}
MOTION_FAULT_CAUSES = {
    "frozen": "stutter",
    "hold": "stutter",
    "stutter": "stutter",
    "shake": "shake",
    "flicker": "exposure",
}


def compute_fault_costs(features: FeatureMatrix) -> Tensor:
    """Return the shape (videos, FAULT_KINDS)."""
    coverage = features.get_block("fault_coverage")[:, 0]
    return FIXED_FAULT_COST * (coverage > 0) + coverage * torch.tensor([FULL_COVERAGE_COSTS[k] for k in FAULT_KINDS])


def sum_costs_by_cause(fault_costs: Tensor, motion_costs: Tensor) -> Tensor:
    """Return the shape (videos, CAUSES). `motion_costs` has a column for each of MOTION_FAULT_SCALES."""
    causes = [*map(FAULT_CAUSES.__getitem__, FAULT_KINDS), *map(MOTION_FAULT_CAUSES.__getitem__, MOTION_FAULT_SCALES)]
    columns = torch.tensor([CAUSES.index(cause) for cause in causes])
    return torch.zeros(len(fault_costs), len(CAUSES)).index_add(1, columns, torch.cat([fault_costs, motion_costs], 1))
