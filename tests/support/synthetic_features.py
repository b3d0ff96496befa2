"""Features with a known truth, for the parts that only see tensors."""

import torch

from clipjury.backend.calibration.labels import Labels
from clipjury.backend.perception.feature_matrix import FeatureMatrix

LAYOUT = {"spatial": (2, 128), "answer": (1, 16), "motion": (1, 10), "prior": (1, 2)}
COLUMN_COUNT = sum(token_count * width for token_count, width in LAYOUT.values())


def make_synthetic_features(count, seed=0):
    """Features of some videos, and six hidden factors behind them."""
    mixing = torch.randn(6, COLUMN_COUNT, generator=torch.Generator().manual_seed(99))
    generator = torch.Generator().manual_seed(seed)
    factors = torch.randn(count, 6, generator=generator)
    return FeatureMatrix(
        factors @ mixing + 0.3 * torch.randn(count, COLUMN_COUNT, generator=generator), LAYOUT
    ), factors


def make_labels(rows, quality):
    rows = torch.as_tensor(rows)
    return Labels(rows, quality[rows], torch.full((len(rows),), 20.0))


def iterate_without_progress(_stage, steps):
    return steps
