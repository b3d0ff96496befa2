"""The head's last step in closed form: Bayesian regression of the labels on the base score and the head's inputs.

    quality = bias + slope · base + weights · inputs + noise

The variances of the weights and of the noise are not tuned. They are marginalized over a grid, weighted by the
evidence, so few or random labels give small weights and many consistent labels give large ones.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from .labels import VOTE_STD, Labels

# With labels and base scores both at unit variance:
SIGNAL_GRID = torch.tensor([0.003, 0.01, 0.03, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4], dtype=torch.float64)
SIGNAL_PRIOR = torch.tensor([3, 1, 1, 1, 1, 1, 1, 0.7, 0.3, 0.1], dtype=torch.float64)
NOISE_GRID = torch.tensor([0.06, 0.1, 0.15, 0.22, 0.33, 0.5, 0.75, 1.1], dtype=torch.float64)
SLOPE_MEAN, SLOPE_STD = 0.65, 0.35
NULL_MODEL_PRIOR = 10.0  # beside SIGNAL_PRIOR: that the labels have nothing to do with the videos
# The base ranks distortions correctly, and labels that never compare versions of a scene must not override that.
MIN_SLOPE = 0.3
MIN_RESCALE_FACTOR = 0.4
BIAS_STD = 1.5
PRIOR_STD, PRIOR_STD_PSEUDOCOUNT = 0.7, 2  # a few labels say little about their affine_gram spread
MAX_BASIS_SIZE = 1200  # beyond that many videos, the inputs are projected on the span of a sample
NEWTON_STEPS = 4


@dataclass(frozen=True)
class BayesianLinearHead:
    bias: float
    slope: float
    weights: Tensor

    def __call__(self, inputs: Tensor, base: Tensor) -> Tensor:
        return self.bias + self.slope * base + inputs @ self.weights


def compute_row_basis(inputs: Tensor, seed: int) -> Tensor:
    """Return an orthonormal basis (width, directions) of the rows. The fitted weights lie in their span."""
    sample = inputs[torch.randperm(len(inputs), generator=torch.Generator().manual_seed(seed))[:MAX_BASIS_SIZE]]
    values, vectors = _decompose_gram(sample @ sample.T)
    is_retained = values > 1e-6 * values[-1]
    return sample.T @ (vectors[:, is_retained] / values[is_retained].sqrt()).to(sample)


def _decompose_gram(gram: Tensor) -> tuple[Tensor, Tensor]:
    """In float64, which Apple's GPUs lack."""
    values, vectors = torch.linalg.eigh((gram if gram.is_cuda else gram.cpu()).double())
    return values.clamp_min(0).cpu(), vectors.cpu()


def _estimate_std(values: Tensor) -> float:
    sum_of_squares = float(((values - values.mean()) ** 2).sum())
    return float(
        ((sum_of_squares + PRIOR_STD_PSEUDOCOUNT * PRIOR_STD**2) / (len(values) - 1 + PRIOR_STD_PSEUDOCOUNT)) ** 0.5
    )


def fit_bayesian_head(inputs: Tensor, base: Tensor, labels: Labels) -> BayesianLinearHead:
    labels = labels.to(base.device)
    videos = labels.videos
    center, base_mean, base_std = inputs[videos].mean(dim=0), float(base[videos].mean()), _estimate_std(base[videos])
    label_std = _estimate_std(labels.quality) if len(labels.rows) else base_std
    design = torch.cat([inputs - center, torch.ones_like(base)[:, None], (base[:, None] - base_mean) / base_std], 1)

    rating_rows = torch.cat([design[labels.rows], (labels.quality[:, None] - base_mean) / label_std], dim=1)
    rating_rows *= labels.weights.sqrt()[:, None]
    gram, vote_design = rating_rows.T @ rating_rows, design[labels.a] - design[labels.b]
    coefficients = torch.zeros_like(design[0])
    coefficients[-1] = SLOPE_MEAN
    for _ in range(NEWTON_STEPS if len(labels.a) else 1):
        vote_rows = _linearize_votes(vote_design, coefficients, labels.preference, VOTE_STD / label_std)
        coefficients = _compute_posterior_mean(gram + vote_rows.T @ vote_rows, len(labels)).to(design)

    if not len(labels.a):  # if MIN_SLOPE overshoots the labels, scale everything down, which preserves the order
        fitted, targets = (v - v.mean() for v in (design[labels.rows] @ coefficients, labels.quality / label_std))
        rescale_factor = ((fitted @ targets + 1) / (fitted @ fitted + 1)).clamp(MIN_RESCALE_FACTOR, 1)
        coefficients = torch.cat(
            [coefficients[:-2] * rescale_factor, coefficients[-2:-1], coefficients[-1:] * rescale_factor]
        )

    weights, slope = coefficients[:-2] * label_std, float(coefficients[-1]) * label_std / base_std
    bias = base_mean + float(coefficients[-2]) * label_std - slope * base_mean - float(center @ weights)
    return BayesianLinearHead(bias, slope, weights)


def _linearize_votes(vote_design: Tensor, coefficients: Tensor, preference: Tensor, vote_std: float) -> Tensor:
    """Fisher scoring: near the current fit, probit votes act as these weighted rows and targets."""
    normal = torch.distributions.Normal(0, 1)
    z_scores = (vote_design @ coefficients / vote_std).clamp(-2.5, 2.5)
    win_probabilities, density = normal.cdf(z_scores), normal.log_prob(z_scores).exp()
    targets = vote_design @ coefficients + (preference - win_probabilities) / density * vote_std
    precision = density**2 / (win_probabilities * (1 - win_probabilities)) / vote_std**2
    typical_noise = float(NOISE_GRID.median())  # so that a vote's error is on a par with a rating's
    return torch.cat([vote_design, targets[:, None]], dim=1) * (precision * typical_noise).sqrt()[:, None]  # type: ignore[no-any-return]


def _compute_posterior_mean(gram: Tensor, label_count: int) -> Tensor:
    """From the Gram matrix of [inputs, 1, base, target] to the coefficients of [inputs, 1, base]."""
    values, vectors = _decompose_gram(gram[:-3, :-3])
    cross, affine_gram = vectors.T @ gram[:-3, -3:].cpu().double(), gram[-3:, -3:].cpu().double()
    signal, noise = (grid.flatten()[:, None] for grid in torch.meshgrid(SIGNAL_GRID, NOISE_GRID, indexing="ij"))
    shrinkage = signal / (signal * values + noise)  # (grid, directions)

    # With the weights integrated out, what remains is a regression on 1 and base.
    residual_gram = (affine_gram - torch.einsum("da,gd,db->gab", cross, shrinkage, cross)) / noise[:, :, None]
    prior_precision = torch.tensor([BIAS_STD, SLOPE_STD], dtype=torch.float64) ** -2
    precision = residual_gram[:, :2, :2] + prior_precision.diag()
    gradient_terms = residual_gram[:, :2, 2] + prior_precision * torch.tensor([0, SLOPE_MEAN])
    affine = torch.linalg.solve(precision, gradient_terms)
    log_determinant = (
        label_count * noise[:, 0].log() + (signal * values / noise).log1p().sum(dim=1) + precision.logdet()
    )
    log_evidence = -(log_determinant + residual_gram[:, 2, 2] - (gradient_terms * affine).sum(dim=1)) / 2
    log_posterior = log_evidence + SIGNAL_PRIOR.log().repeat_interleave(len(NOISE_GRID))
    posterior = log_posterior.softmax(dim=0)
    signal_probability = (
        log_posterior.logsumexp(dim=0) - _compute_null_log_posterior(affine_gram, label_count)
    ).sigmoid()

    slope = affine[:, 1].clamp_min(MIN_SLOPE)
    affine = torch.stack([(gradient_terms[:, 0] - precision[:, 0, 1] * slope) / precision[:, 0, 0], slope], dim=1)
    weights = shrinkage * (cross[:, 2] - affine @ cross[:, :2].T)
    return torch.cat([signal_probability * vectors @ (posterior @ weights), posterior @ affine])


def _compute_null_log_posterior(affine_gram: Tensor, label_count: int) -> Tensor:
    """Return the log posterior that the labels are a bias plus noise. `slope_constant` makes it comparable."""
    precision = affine_gram[0, 0] / NOISE_GRID + BIAS_STD**-2
    squared_error = affine_gram[2, 2] / NOISE_GRID - (affine_gram[0, 2] / NOISE_GRID) ** 2 / precision
    slope_constant = (SLOPE_MEAN / SLOPE_STD) ** 2 + 2 * math.log(SLOPE_STD)
    log_evidence = -(label_count * NOISE_GRID.log() + precision.log() + squared_error - slope_constant) / 2
    return log_evidence.logsumexp(dim=0) + math.log(NULL_MODEL_PRIOR)
