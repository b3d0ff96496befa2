"""What the distortion series demand of the starter's picture score, as bounds on the difference within each pair."""

from dataclasses import dataclass
from itertools import permutations

import torch
from torch import Tensor

from ...backend.training.ranker_data import RankerDataset
from ...backend.video.distortion_series import UNDISTORTED, DistortionSpec, compute_severity
from ...backend.video.distortions import DISTORTIONS

MIN_MARGIN_PER_LEVEL = 0.2
MIN_FRACTION_OF_RANKER_MARGIN = 0.7
INVARIANCE_WEIGHT, SHARPENING_WEIGHT = 6.0, 12.0
SHARPENING_MARGIN = 0.05


@dataclass(frozen=True)
class Constraints:
    """The score of row `better` must exceed that of row `worse` by at least `margin`."""

    better: Tensor
    worse: Tensor
    margin: Tensor
    weight: Tensor

    def compute_loss(self, scores: Tensor) -> Tensor:
        return self.weight @ (self.margin - scores[self.better] + scores[self.worse]).relu().square()


def build_constraints(dataset: RankerDataset, ranker_scores: Tensor) -> Constraints:
    """Motion is left out, since the picture score doesn't see it."""
    entries = []
    for rows in dataset.series_rows:
        picture_specs = [spec for spec in rows if all(DISTORTIONS[name].kind != "temporal" for name, _ in spec)]
        for a, b in permutations(picture_specs, 2):
            ranker_margin = float(ranker_scores[rows[a]] - ranker_scores[rows[b]])
            if constraint := _derive_constraint(a, b, ranker_margin):
                entries.append((rows[a], rows[b], *constraint))
    return Constraints(*map(torch.tensor, zip(*entries, strict=True)))


def _derive_constraint(a: DistortionSpec, b: DistortionSpec, ranker_margin: float) -> tuple[float, float] | None:
    """Return the margin and the weight of "a is at least as good as b", or None if that is not known."""
    severity_a, severity_b = compute_severity(a), compute_severity(b)
    differences = [severity_b.get(name, 0) - severity_a.get(name, 0) for name in {*severity_a, *severity_b}]
    if min(differences) < 0:
        return None
    if a and b[: len(a)] == a and "sharpen" in severity_b:
        return SHARPENING_MARGIN + MIN_MARGIN_PER_LEVEL * sum(differences), SHARPENING_WEIGHT
    if max(differences) > 0:
        return max(MIN_MARGIN_PER_LEVEL * sum(differences), MIN_FRACTION_OF_RANKER_MARGIN * ranker_margin), 1.0
    return (0.0, INVARIANCE_WEIGHT) if UNDISTORTED in (a, b) else None
