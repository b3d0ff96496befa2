"""Fitting a residual. A learner prepares its videos once, and then fits any subset of their labels."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..devices import select_device
from ..heads import add_key_prefix, select_key_prefix
from ..perception.feature_matrix import FeatureMatrix
from .bayesian_head import compute_row_basis, fit_bayesian_head
from .encoder import CalibrationEncoder
from .head import ResidualHead, call_with_seed, train_head
from .labels import Labels

PAPER_TRAINING_STEPS = 150
FADE_RANGE = 0.8  # in points of the base score


@dataclass(frozen=True)
class FitResult:
    quality: Tensor  # of each of the learner's videos
    tensors: dict[str, Tensor]


class Learner:
    """`head` is "default" for the closed form, or "paper"."""

    def __init__(
        self,
        encoder: CalibrationEncoder,
        features: FeatureMatrix,
        base: Tensor,
        head: str = "default",
        seed: int = 0,
    ) -> None:
        standardized = encoder.standardizer(features)
        self.inputs, self._base = encoder(standardized), base
        self._solver = (
            _GradientSolver(standardized, base, seed)
            if head == "paper"
            else _ClosedFormSolver(encoder, self.inputs, base, seed)
        )

    def fit(self, labels: Labels) -> FitResult:
        fit, min_base = self._solver.fit(labels), self._base[labels.videos].min()
        return FitResult(_fade_gain(fit.quality, self._base, min_base), fit.tensors | {"min_base": min_base})


class _ClosedFormSolver:
    """The pre-trained head is frozen, and only its last step is solved."""

    def __init__(self, encoder: CalibrationEncoder, inputs: Tensor, base: Tensor, seed: int) -> None:
        self._encoder, device = encoder, select_device()
        inputs = encoder.shrink_distortion_directions(inputs).to(device)
        self._basis = compute_row_basis(inputs, seed)
        self._inputs, self._base = inputs @ self._basis, base.to(device)

    def fit(self, labels: Labels) -> FitResult:
        head = fit_bayesian_head(self._inputs, self._base, labels)
        weights = self._encoder.shrink_distortion_directions((self._basis @ head.weights).cpu())
        tensors = {"affine": torch.tensor([head.bias, head.slope]), "weights": weights}
        return FitResult(head(self._inputs, self._base).cpu(), tensors)


class _GradientSolver:
    """DPC-VQA's own training, from random weights."""

    def __init__(self, standardized: FeatureMatrix, base: Tensor, seed: int) -> None:
        self._features, self._base, self._seed = standardized.to(select_device()), base.to(select_device()), seed

    def fit(self, labels: Labels) -> FitResult:
        features, base = self._features, self._base
        head = call_with_seed(
            self._seed, lambda: train_head(ResidualHead(features.layout), features, base, labels, PAPER_TRAINING_STEPS)
        )
        with torch.no_grad():
            return FitResult((base + head(features)).cpu(), add_key_prefix("head", head.cpu().state_dict()))


@torch.no_grad()
def apply_residual(
    tensors: dict[str, Tensor], standardized: FeatureMatrix | None, inputs: Tensor, base: Tensor
) -> Tensor:
    """Return base + Δ, from the tensors of a FitResult. `inputs` is the encoder's output."""
    if "weights" in tensors:
        quality = apply_linear_head(tensors, inputs, base)
    else:
        assert standardized is not None  # only this head reads it
        head = ResidualHead(standardized.layout).eval()
        head.load_state_dict(select_key_prefix("head", tensors))
        quality = base + head(standardized)
    return _fade_gain(quality, base, tensors["min_base"])


def _fade_gain(quality: Tensor, base: Tensor, min_labelled_base: Tensor) -> Tensor:
    """Fade out the gain of `quality` over `base` for videos that are worse than any that has a label.

    A loss doesn't fade, because distortion could then raise a score.
    """
    return quality - (quality - base).clamp_min(0) * ((min_labelled_base - base) / FADE_RANGE).clamp(0, 1)


def apply_linear_head(tensors: dict[str, Tensor], inputs: Tensor, base: Tensor) -> Tensor:
    bias, slope = tensors["affine"].unbind()
    return bias + slope * base + inputs @ tensors["weights"].float()
