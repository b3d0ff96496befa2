"""Standardizing features to zero mean and unit variance."""

import torch
from torch import Tensor, nn

from .feature_matrix import FeatureMatrix, Layout, get_block_columns

MAX_Z_SCORE = 6  # a black frame is hundreds of standard deviations away, and would dominate a linear head
UNSCALED_BLOCKS = ("motion_faults",)  # their range of 0 to 1 is what bounds their cost


class Standardizer(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        column_count = sum(token_count * width for token_count, width in layout.values())
        self.register_buffer("mean", torch.zeros(column_count))
        self.register_buffer("std", torch.ones(column_count))

    def fit(self, features: FeatureMatrix) -> "Standardizer":
        mean, std = features.values.mean(dim=0), features.values.std(dim=0, correction=0)
        for name in features.layout:
            columns = get_block_columns(features.layout, name)
            std[columns].clamp_(min=max(0.05 * float(std[columns].median()), 1e-3))
            if name in UNSCALED_BLOCKS:
                mean[columns], std[columns] = 0, 1
        self.mean, self.std = mean.half().float(), std.half().float()  # large tensors are stored in float16
        return self

    def forward(self, features: FeatureMatrix) -> FeatureMatrix:
        z_scores = (features.values - self.mean).div_(self.std * MAX_Z_SCORE)
        return FeatureMatrix(z_scores.tanh_().mul_(MAX_Z_SCORE), features.layout)
