"""Applying the shipped starter. scripts/build_assets/starter.py trains it."""

import torch
from torch import Tensor
from torch.nn import functional

# People rate photos more strictly than videos, and over a wider range.
STILL_GAIN = 1.4
# Above the knee, a video's ratings rise more slowly than its picture score. A fault thus stays visible at the top.
KNEE, SLOPE_ABOVE_KNEE, KNEE_SHARPNESS = 4.0, 0.45, 4.0
GENERATED_RAMP = (0.3, 0.65)  # of the detector's output, which is trained toward 1 for generated clips and 0 for others


def map_picture_score(picture_score: Tensor, is_still: Tensor, still_offset: Tensor) -> Tensor:
    """Map the score that videos and stills share to the scale on which people rate each."""
    excess = functional.softplus(picture_score - KNEE, beta=KNEE_SHARPNESS)
    video_score = picture_score - (1 - SLOPE_ABOVE_KNEE) * excess
    return torch.where(is_still, 3 + still_offset + STILL_GAIN * (picture_score - 3), video_score)


def compute_generated_weight(detector_output: Tensor) -> Tensor:
    """Return how much a video resembles the generated clips that the starter was trained on, from 0 to 1."""
    low, high = GENERATED_RAMP
    return ((detector_output - low) / (high - low)).clamp(0, 1)
