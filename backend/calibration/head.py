"""DPC-VQA's residual head (arXiv 2604.12813), and its training."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..perception.feature_matrix import FeatureMatrix, Layout
from .labels import VOTE_STD, Labels

TOKEN_WIDTH, QUERY_COUNT = 16, 4
RESIDUAL_PENALTY = 0.05
BATCH_SIZE = 256
EXCLUDED_BLOCKS = ("prior", "format", "fault_coverage", "motion_faults")


class ResidualHead(nn.Module):
    """Reads standardized features. Its Δ is exactly 0 until it is trained."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        bank = {name: shape for name, shape in layout.items() if name not in EXCLUDED_BLOCKS}
        # A matrix for each token, since the tokens of one block come from different layers.
        self.projections = nn.ParameterDict(
            {name: torch.randn(tokens, width, TOKEN_WIDTH) / width**0.5 for name, (tokens, width) in bank.items()}
        )
        self.position_embeddings = nn.Parameter(
            torch.randn(sum(tokens for tokens, _ in bank.values()), TOKEN_WIDTH) / 4
        )
        self.queries = nn.Parameter(torch.randn(QUERY_COUNT, TOKEN_WIDTH) / 4)
        self.attention = nn.MultiheadAttention(TOKEN_WIDTH, num_heads=2, batch_first=True)
        self.modulation = nn.Linear(2, 2 * TOKEN_WIDTH)
        self.magnitude, self.direction, self.importance = (nn.Linear(TOKEN_WIDTH, 1) for _ in range(3))
        for weights in (*self.modulation.parameters(), *self.direction.parameters()):
            nn.init.zeros_(weights)

    def build_token_bank(self, features: FeatureMatrix) -> Tensor:
        """(videos, tokens, WIDTH)"""
        projected = [torch.einsum("vtd,tdw->vtw", features.get_block(name), p) for name, p in self.projections.items()]
        return torch.cat(projected, dim=1) + self.position_embeddings

    def aggregate_tokens(self, bank: Tensor) -> Tensor:
        """The calibration queries attend to the bank: (videos, QUERIES, WIDTH)."""
        return self.attention(self.queries.expand(len(bank), -1, -1), bank, bank, need_weights=False)[0]  # type: ignore[no-any-return]

    def compute_calibration_tokens(self, features: FeatureMatrix) -> Tensor:
        """Scaled and shifted by the base score and the confidence."""
        scale, shift = self.modulation(features.prior).chunk(2, dim=-1)
        return self.aggregate_tokens(self.build_token_bank(features)) * (1 + scale) + shift  # type: ignore[no-any-return]

    def forward(self, features: FeatureMatrix) -> Tensor:
        """Δ: each token proposes a magnitude and a direction, and importance weights pool the proposals."""
        tokens = self.compute_calibration_tokens(features)
        proposals = functional.softplus(self.magnitude(tokens)) * self.direction(tokens).tanh()
        return (self.importance(tokens).softmax(dim=1) * proposals).sum(dim=(1, 2))  # type: ignore[no-any-return]


def train_head(
    head: ResidualHead,
    features: FeatureMatrix,
    base: Tensor,
    labels: Labels,
    steps: int,
    penalty: float = RESIDUAL_PENALTY,
) -> ResidualHead:
    """Smooth L1 on base + Δ, plus a penalty on |Δ|. Votes add a probit loss on the gap."""
    head, labels = head.to(base.device), labels.to(base.device)
    optimizer = torch.optim.AdamW(head.parameters(), lr=3e-3, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    weights = labels.weights
    for _ in range(steps):
        rating_indices, vote_indices = (
            torch.randperm(len(rows))[:BATCH_SIZE].to(base.device) for rows in (labels.rows, labels.a)
        )
        rows = torch.cat([labels.rows[rating_indices], labels.a[vote_indices], labels.b[vote_indices]])
        delta = head(features[rows])
        rated_scores, a, b = (base[rows] + delta).split([len(rating_indices), len(vote_indices), len(vote_indices)])
        errors = (
            functional.smooth_l1_loss(rated_scores, labels.quality[rating_indices], reduction="none", beta=0.5)
            * weights[rating_indices]
        )
        win_probabilities = torch.distributions.Normal(0, VOTE_STD).cdf(a - b).clamp(1e-5, 1 - 1e-5)
        vote_losses = functional.binary_cross_entropy(
            win_probabilities, labels.preference[vote_indices], reduction="none"
        )
        loss = torch.cat([errors, vote_losses]).mean() + penalty * delta.abs().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return head.eval()


def call_with_seed(seed: int, create_head: Callable[[], ResidualHead]) -> ResidualHead:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return create_head()
