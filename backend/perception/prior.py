"""DPC-VQA's base score and confidence."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

QUALITY_WORDS = ("bad", "poor", "fair", "good", "excellent")


@dataclass(frozen=True)
class Prior:
    score: Tensor  # q_b, 0 to 1
    confidence: Tensor  # u_b, 0 to 1


def compute_prior(level_logits: Tensor) -> Prior:
    """Base score and confidence from the logits of the five quality words, worst first."""
    levels = level_logits.float().softmax(dim=-1)
    entropy = torch.special.entr(levels).sum(dim=-1)
    values = torch.linspace(0, 1, len(QUALITY_WORDS), device=levels.device)
    return Prior(score=levels @ values, confidence=1 - entropy / math.log(len(QUALITY_WORDS)))
