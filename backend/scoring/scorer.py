"""A scorer: the chain of heads from features to a score. Each head is optional, and corrects the one before."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import NormalDist
from typing import Any, Protocol

import torch
from torch import Tensor

from ..calibration.bounds import apply_soft_bounds, invert_soft_bounds
from ..calibration.encoder import CalibrationEncoder
from ..calibration.learners import apply_residual
from ..calibration.novelty import UNFAMILIAR_NOVELTY, compute_novelty, compute_novelty_weight
from ..errors import Hint, UserError
from ..heads import HASH_PREFIX_LENGTH, Head, get_layout
from ..model_cards import CalibrationCard, RankerCard, StarterCard
from ..perception.feature_matrix import FeatureMatrix
from ..perception.profile import Profile
from ..perception.signature import compute_scene_similarity
from ..perception.video_features import VideoFeatures
from ..ranking.attribution import predict_cause_fractions
from ..ranking.ranker import Ranker
from ..ranking.verdict import Verdict, compute_verdict
from ..stats.scale import Scale
from .estimates import apply_ranker, apply_starter
from .temporal_costs import compute_fault_costs, sum_costs_by_cause

BASES = ("starter", "ranker", "verbalizer")
UNFAMILIAR_STD = 0.5  # added in quadrature for a video that is far from every head's training videos
Z_90 = NormalDist().inv_cdf(0.95)


@dataclass(frozen=True)
class Scores:
    """All values are on the 1 to 5 scale."""

    quality: Tensor
    deviation: Tensor  # the standard deviation of its error relative to other videos, for verdicts
    mos_deviation: Tensor  # the standard deviation of its error against a MOS, for intervals
    base: Tensor  # the quality before the last head
    unfamiliar: Tensor
    causes: Tensor  # (videos, CAUSES): the points lost to each
    latent: Tensor  # the quality before the soft bounds, which the next head corrects


@dataclass(frozen=True)
class BaseOutput:
    """What the heads before the calibration compute. Each tensor has one row per video."""

    latent: Tensor
    previous_latent: Tensor  # before the starter
    deviations: Tensor  # (videos, 2): Scores.deviation and Scores.mos_deviation, for a familiar video
    novelties: Tensor  # (videos, heads that were trained on labels)
    causes: Tensor  # before they are limited to the points that were lost in all
    inputs: Tensor  # the encoder's output


def compute_interval(quality: float, deviation: float) -> tuple[float, float]:
    return max(quality - Z_90 * deviation, 1), min(quality + Z_90 * deviation, 5)


class HasScore(Protocol):
    @property
    def quality(self) -> float: ...
    @property
    def deviation(self) -> float: ...


def compute_pair_verdict(a: HasScore, b: HasScore, features_a: VideoFeatures, features_b: VideoFeatures) -> Verdict:
    score_difference = invert_soft_bounds(a.quality) - invert_soft_bounds(b.quality)
    similarity = compute_scene_similarity(features_a.signature, features_b.signature)
    are_stills = features_a.info.frames == features_b.info.frames == 1
    return compute_verdict(score_difference, a.deviation, b.deviation, similarity, are_stills)


@dataclass(frozen=True)
class Scorer:
    profile: Profile
    ranker_head: Head[RankerCard] | None = None
    starter: Head[StarterCard] | None = None
    calibration: Head[CalibrationCard] | None = None

    @property
    def heads(self) -> list[Head[Any]]:
        return [head for head in (self.ranker_head, self.starter, self.calibration) if head]

    @cached_property
    def id(self) -> str:
        ids = [self.profile.fingerprint, *(head.id for head in self.heads)]
        return hashlib.sha256(" ".join(ids).encode()).hexdigest()[:12]

    @property
    def scale(self) -> Scale:
        return Scale(**self.calibration.card.scale) if self.calibration else Scale()

    @property
    def question(self) -> str | None:
        return self.calibration.card.question if self.calibration else None

    @property
    def is_validated(self) -> bool:
        """Whether its calibration had enough labels for a held-out accuracy."""
        return bool(self.calibration and self.calibration.card.outcome != "provisional")

    @property
    def last_base(self) -> str:
        return "starter" if self.starter else "ranker" if self.ranker_head else "verbalizer"

    @property
    def description(self) -> str:
        if self.calibration:
            card, suffix = self.calibration.card, "" if self.is_validated else ", provisional"
            return f"a calibration on {card.labels} of your labels for {card.question}{suffix}"
        if not self.ranker_head:
            return "the verbalizer alone"
        ranker_name = "your self-trained ranker" if self.ranker_head.card.self_trained else "the built-in ranker"
        return f"{ranker_name} and starter calibration" if self.starter else f"{ranker_name}, uncalibrated"

    def was_trained_on(self, video_hash: str) -> bool:
        return video_hash[:HASH_PREFIX_LENGTH] in self._training_hashes

    def was_trained_on_label(self, video_hash: str) -> bool:
        return video_hash[:HASH_PREFIX_LENGTH] in self._labelled_hashes

    @cached_property
    def _training_hashes(self) -> frozenset[str]:
        return frozenset(prefix for head in self.heads for prefix in head.card.trained_on)

    @cached_property
    def _labelled_hashes(self) -> frozenset[str]:
        return frozenset(prefix for head in self.heads for prefix in head.card.labelled)

    def truncate_to_base(self, base: str) -> "Scorer":
        """Return the chain without the heads after `base`."""
        if BASES.index(base) < BASES.index(self.last_base) or (base == "verbalizer" and not self.profile.prior):
            advice = f"Choose the base {self.last_base}."
            hint = Hint(cli=f"Use --base {self.last_base}.", web=advice, python=advice)
            raise UserError(f"The profile {self.profile.name} has no {base}.", hint=hint)
        ranker_head = self.ranker_head if base != "verbalizer" else None
        return Scorer(self.profile, ranker_head, self.starter if base == "starter" else None)

    @cached_property
    def ranker(self) -> Ranker | None:
        return Ranker.load(self.ranker_head) if self.ranker_head else None

    @cached_property
    def encoder(self) -> CalibrationEncoder | None:
        """It is stored with the ranker. A calibration of the verbalizer has its own."""
        head = self.ranker_head or self.calibration
        return CalibrationEncoder.load(get_layout(head.card), head.get_tensor_group("encoder")) if head else None

    @property
    def reusable_base_id(self) -> str | None:
        """The id of the chain before the calibration, or None if `score_base_output` also needs the features."""
        if not self.ranker_head or (self.calibration and self.calibration.card.head == "paper"):
            return None
        return replace(self, calibration=None).id

    def __call__(self, features: FeatureMatrix) -> Scores:
        return self.score_base_output(self.compute_base_output(features), features)

    def compute_base_output(self, features: FeatureMatrix) -> BaseOutput:
        """Run the heads before the calibration, which take nearly all of the time."""
        estimate = first_estimate = apply_ranker(self.ranker, features)
        cause_fractions, inputs = torch.zeros(len(features), 1), torch.zeros(len(features), 0)
        if self.encoder:
            standardized = self.encoder.standardizer(features)
            inputs = self.encoder(standardized)
            if self.ranker_head and (cause_tensors := self.ranker_head.get_tensor_group("causes")):
                cause_fractions = predict_cause_fractions(standardized, cause_tensors)
            if self.starter:
                estimate = apply_starter(self.starter, estimate, features, standardized, inputs)
        causes = cause_fractions * (5 - apply_soft_bounds(estimate.picture))[:, None]
        causes = causes + sum_costs_by_cause(compute_fault_costs(features), estimate.motion_costs)
        novelties = torch.stack(estimate.novelties, dim=1) if estimate.novelties else torch.zeros(len(features), 0)
        return BaseOutput(
            estimate.latent, first_estimate.latent.clone(), estimate.deviations.T, novelties, causes, inputs
        )

    def score_base_output(self, output: BaseOutput, features: FeatureMatrix | None = None) -> Scores:
        """Apply the calibration, if there is one. `features` is optional if `reusable_base_id` is not None."""
        latent, deviations, novelties = output.latent, output.deviations.T, output.novelties
        if head := self.calibration:
            needs_features = head.card.head == "paper"
            standardized = self.encoder.standardizer(features) if self.encoder and needs_features else None
            latent = apply_residual(head.get_tensor_group("fit"), standardized, output.inputs, latent)
            novelty = compute_novelty(output.inputs, head.get_tensor_group("novelty"))
            deviations, novelties = (
                torch.full_like(deviations, head.card.deviation),
                torch.column_stack([novelties, novelty]),
            )

        unfamiliar = torch.zeros(len(latent), dtype=torch.bool)
        if novelties.shape[1]:
            min_novelty = novelties.amin(dim=1)
            deviations = deviations.hypot(UNFAMILIAR_STD * compute_novelty_weight(min_novelty))
            # A calibration makes its videos familiar only once it has enough labels to be validated.
            unfamiliar = (min_novelty if self.is_validated else novelties[:, 0]) > UNFAMILIAR_NOVELTY
        quality = apply_soft_bounds(latent)
        causes = output.causes * ((5 - quality) / output.causes.sum(dim=1)).clamp(max=1)[:, None]  # at most all lost
        base = output.latent if self.calibration else output.previous_latent
        return Scores(quality, deviations[0], deviations[1], apply_soft_bounds(base), unfamiliar, causes, latent)
