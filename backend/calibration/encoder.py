"""The encoder that every calibration reads through. It is trained without labels, and stored with the ranker."""

import torch
from torch import Tensor, nn

from ..perception.feature_matrix import FeatureMatrix, Layout, compute_column_weights
from ..perception.standardizer import Standardizer
from ..ranking.pairs import Pairs
from .head import QUERY_COUNT, TOKEN_WIDTH, ResidualHead, call_with_seed, train_head
from .labels import Labels

# Each block's fraction of the last step's prior variance.
BLOCK_VARIANCE_FRACTIONS = {
    "spatial": 0.3,
    "whole_frame": 0.15,
    "embedding": 0.2,
    "mosaic_embedding": 0.2,
    "answer": 0.05,
    "visual": 0.02,
    "picture": 0.03,
    "motion": 0.1,
    "slowfast": 0.1,
}
TOKEN_VARIANCE_FRACTION = 0.05
PRETRAINING_STEPS = 300
COLUMNS_PER_DIRECTION, MIN_DIRECTION_COUNT = 340, 16  # 48 distortion directions in the compact profile
DISTORTION_PENALTY = 1e4
INT8_MAX = 127


class CalibrationEncoder(nn.Module):
    """The last step's inputs: the pre-trained head's calibration tokens, and beside them the bank that they read."""

    token_mean: Tensor
    token_scale: Tensor
    # The directions are the largest tensor of a head file, so they are stored as int8, with a scale for each column.
    direction_levels: Tensor
    direction_scale: Tensor

    def __init__(self, layout: Layout, direction_count: int = 0) -> None:
        super().__init__()
        self.standardizer = Standardizer(layout)
        self.head = call_with_seed(0, lambda: ResidualHead(layout)).eval()
        self.register_buffer("token_mean", torch.zeros(QUERY_COUNT * TOKEN_WIDTH))
        # Zero, so that the tokens of an untrained head have no effect.
        self.register_buffer("token_scale", torch.zeros(QUERY_COUNT * TOKEN_WIDTH))
        column_count = len(self.standardizer.mean) + QUERY_COUNT * TOKEN_WIDTH
        self.register_buffer("direction_levels", torch.zeros(direction_count, column_count, dtype=torch.int8))
        self.register_buffer("direction_scale", torch.zeros(column_count))

    @staticmethod
    def create_untrained(features: FeatureMatrix) -> "CalibrationEncoder":
        """For a profile that has no ranker."""
        encoder = CalibrationEncoder(features.layout)
        encoder.standardizer.fit(features)
        return encoder

    @staticmethod
    def create_pretrained(
        features: FeatureMatrix, pseudo_quality: Tensor, distortion_pairs: Pairs, seed: int
    ) -> "CalibrationEncoder":
        """Train the head to map q_b to the ranker's score. A residual must not reorder `distortion_pairs`."""
        encoder = CalibrationEncoder.create_untrained(features).to(features.values.device)
        standardized = encoder.standardizer(features)
        labels = Labels(torch.arange(len(features)), pseudo_quality, torch.ones(len(features)))
        base = features.base_score - features.base_score.mean() + pseudo_quality.mean()
        encoder.head = call_with_seed(
            seed, lambda: train_head(ResidualHead(features.layout), standardized, base, labels, PRETRAINING_STEPS)
        )
        with torch.no_grad():
            tokens = encoder.head.compute_calibration_tokens(standardized).flatten(1)
        encoder.token_mean = tokens.mean(dim=0)
        encoder.token_scale = (TOKEN_VARIANCE_FRACTION / tokens.shape[1]) ** 0.5 / (tokens.std(dim=0) + 1e-3)
        directions = _compute_distortion_directions(encoder(standardized), pseudo_quality, distortion_pairs)
        if len(directions):
            encoder.direction_scale = directions.abs().amax(dim=0)
            encoder.direction_levels = (directions / encoder.direction_scale * INT8_MAX).nan_to_num().round().char()
        return encoder.cpu()

    @staticmethod
    def load(layout: Layout, tensors: dict[str, Tensor]) -> "CalibrationEncoder":
        encoder = CalibrationEncoder(layout, len(tensors["direction_levels"]))
        encoder.load_state_dict(tensors)
        return encoder

    @torch.no_grad()
    def forward(self, standardized: FeatureMatrix) -> Tensor:
        """`standardized` is the output of this encoder's `standardizer`."""
        tokens = (self.head.compute_calibration_tokens(standardized).flatten(1) - self.token_mean) * self.token_scale
        bank = standardized.values * compute_column_weights(standardized.layout, BLOCK_VARIANCE_FRACTIONS).to(tokens)
        return torch.cat([bank, tokens], dim=1)

    def shrink_distortion_directions(self, inputs: Tensor) -> Tensor:
        """Shrink `inputs` along the directions in which distortions move a video. The map is symmetric."""
        directions = self.direction_levels * (self.direction_scale / INT8_MAX)
        return inputs - inputs @ directions.T @ directions


def _compute_distortion_directions(inputs: Tensor, quality: Tensor, distortion_pairs: Pairs) -> Tensor:
    """Return the prior that a residual changes little with distortion: (I + penalty · E[d dᵀ])⁻¹, in low rank.

    A pair's weight is inverse to the base's margin on it, since a small margin is the easiest to reverse.
    """
    margins = (quality[distortion_pairs.a] - quality[distortion_pairs.b]).abs().clamp_min(0.15)
    differences = (
        (inputs[distortion_pairs.a] - inputs[distortion_pairs.b])
        * (0.15 / margins[:, None])
        / max(len(distortion_pairs), 1) ** 0.5
    )
    direction_count = max(inputs.shape[1] // COLUMNS_PER_DIRECTION, MIN_DIRECTION_COUNT)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        _, singular_values, directions = torch.svd_lowrank(
            differences.cpu(), q=min(2 * direction_count, len(differences)), niter=3
        )
    shrinkage = 1 - (1 + DISTORTION_PENALTY * singular_values**2) ** -0.5
    return (directions * shrinkage.sqrt()).T[:direction_count].to(inputs)
