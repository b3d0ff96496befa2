"""Pairs with five-level labels, from distortions, from judges and from human MOS."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import torch
from torch import Tensor

SIMILAR_LEVEL = 2  # its index in verdict.LEVELS
MOS_STD = 0.3
Severity = Mapping[str, int]  # distortion → how many visible levels of it


@dataclass(frozen=True)
class Pairs:
    a: Tensor  # rows of the features
    b: Tensor
    level: Tensor  # of A relative to B, from 0 (inferior) to 4 (superior)

    def __len__(self) -> int:
        return len(self.a)

    def __getitem__(self, rows: Tensor | slice) -> "Pairs":
        return Pairs(self.a[rows], self.b[rows], self.level[rows])

    def __add__(self, other: "Pairs") -> "Pairs":
        return Pairs(torch.cat([self.a, other.a]), torch.cat([self.b, other.b]), torch.cat([self.level, other.level]))

    @staticmethod
    def from_triples(triples: Sequence[tuple[int, int, int]]) -> "Pairs":
        return Pairs(*torch.tensor(triples, dtype=torch.long).reshape(-1, 3).unbind(dim=1))

    def swap_sides(self) -> "Pairs":
        return Pairs(self.b, self.a, 2 * SIMILAR_LEVEL - self.level)

    def to_hard_labels(self) -> "Pairs":
        """Hard ranking keeps only better and worse."""
        hard_pairs = self[self.level != SIMILAR_LEVEL]
        return Pairs(hard_pairs.a, hard_pairs.b, SIMILAR_LEVEL + (hard_pairs.level - SIMILAR_LEVEL).sign())

    def compute_order_accuracy(self, scores: Tensor) -> float | None:
        hard_pairs = self.to_hard_labels()
        is_correct = (scores[hard_pairs.a] - scores[hard_pairs.b]) * (hard_pairs.level - SIMILAR_LEVEL) > 0
        return float(is_correct.float().mean()) if len(hard_pairs) else None


def build_distortion_pairs(severities: Mapping[int, Severity]) -> Pairs:
    """Pair the rows of one distortion series. One level apart is better or worse, and further is superior or inferior.

    Two variants are paired only if one has no more of any distortion than the other.
    """
    triples = []
    for (a, severity_a), (b, severity_b) in combinations(severities.items(), 2):
        differences = [severity_b.get(name, 0) - severity_a.get(name, 0) for name in {*severity_a, *severity_b}]
        if all(difference >= 0 for difference in differences) or all(difference <= 0 for difference in differences):
            triples.append((a, b, SIMILAR_LEVEL + max(-2, min(2, sum(differences)))))
    return Pairs.from_triples(triples)


def compute_soft_ranking(mean: Tensor, variance: Tensor, a: Tensor, b: Tensor) -> Pairs:
    """With σ = √(var_A + var_B), cuts at ±σ and ±2σ on the difference of the means give the five levels."""
    z_scores = (mean[a] - mean[b]) / (variance[a] + variance[b]).sqrt().clamp_min(1e-6)
    return Pairs(a, b, SIMILAR_LEVEL + z_scores.clamp(-2, 2).trunc().long())


def build_mos_pairs(quality: Tensor, a: Tensor, b: Tensor) -> Pairs:
    """From human MOS on 1 to 5."""
    return compute_soft_ranking(quality, torch.full_like(quality, MOS_STD**2), a, b)


def sample_random_pairs(rows: Tensor, count: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Of two different rows each; none if there aren't two."""
    if len(rows) < 2:
        return rows[:0], rows[:0]
    first = torch.randint(len(rows), (count,), generator=generator)
    second = (first + torch.randint(1, len(rows), (count,), generator=generator)) % len(rows)
    return rows[first], rows[second]
