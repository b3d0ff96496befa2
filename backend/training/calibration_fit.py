"""Fitting a calibration on top of a scorer."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from ..calibration.encoder import CalibrationEncoder
from ..calibration.learners import Learner
from ..calibration.novelty import fit_novelty
from ..calibration.validation import Validation, cross_validate, estimate_error_std, estimate_held_out_std
from ..heads import HASH_PREFIX_LENGTH, Head, add_key_prefix
from ..model_cards import CalibrationCard
from ..perception.feature_matrix import Layout
from ..scoring.scorer import Scorer
from .dataset import TrainingSet


def build_card_fields(
    parent: Scorer, layout: Layout, seed: int, training_hashes: list[str], labelled_hashes: list[str]
) -> dict[str, Any]:
    """Return the fields of a HeadCard."""
    return {
        "profile": parent.profile.fingerprint,
        "parent": parent.id,
        "seed": seed,
        "layout": [(name, *shape) for name, shape in layout.items()],
        "trained_on": sorted({video_hash[:HASH_PREFIX_LENGTH] for video_hash in training_hashes}),
        "labelled": [video_hash[:HASH_PREFIX_LENGTH] for video_hash in labelled_hashes],
    }


class CalibrationTrainer:
    def __init__(self, base: Scorer, data: TrainingSet, head: str = "default", seed: int = 0) -> None:
        leaked_groups = data.groups[[base.was_trained_on_label(video.extracted.hash) for video in data.videos]]
        untestable = torch.from_numpy(np.flatnonzero(np.isin(data.groups, leaked_groups)))
        data = replace(data, labels=replace(data.labels, untestable=untestable))
        self._base, self._data, self._head, self._seed = base, data, head, seed
        self._encoder = base.encoder or CalibrationEncoder.create_untrained(data.features)
        scores = base(data.features)
        self.base_quality = scores.quality
        self._learner = Learner(self._encoder, data.features, scores.latent, head, seed)

    @cached_property
    def validation(self) -> Validation:
        return cross_validate(self._learner, self.base_quality, self._data.labels, self._data.groups, self._seed)

    def fit_with_validation(self) -> Scorer:
        """The calibration's card has its held-out metrics."""
        validation = self.validation
        return self._build_scorer(
            deviation=estimate_error_std(validation.held_out, self._data.labels),
            outcome=validation.outcome,
            srcc=validation.after.accuracy.srcc,
            base_srcc=validation.before.accuracy.srcc,
            pair_accuracy=validation.after.accuracy.pair_accuracy,
        )

    def fit_without_validation(self) -> Scorer:
        """Give the same scores and intervals as `fit_with_validation`, without its bootstrap."""
        deviation = estimate_held_out_std(self._learner, self._data.labels, self._data.groups, self._seed)
        return self._build_scorer(deviation=deviation)

    def _build_scorer(self, **metrics: Any) -> Scorer:
        data = self._data
        tensors = add_key_prefix("fit", self._learner.fit(data.labels).tensors)
        novelty_tensors = fit_novelty(self._learner.inputs, torch.from_numpy(data.groups), data.labels.videos)
        tensors |= add_key_prefix("novelty", novelty_tensors)
        if not self._base.encoder:
            tensors |= add_key_prefix("encoder", self._encoder.state_dict())
        # The rows of these labels index the card's `labelled`, so that a version can be traced to them.
        tensors |= add_key_prefix("labels", data.labels.export_tensors())
        hashes = [video.extracted.hash for video in data.videos]
        card = CalibrationCard(
            **build_card_fields(self._base, data.features.layout, self._seed, hashes, hashes),
            question=data.question,
            scale={"low": data.scale.low, "high": data.scale.high, "higher_is_better": data.scale.higher_is_better},
            labels=len(data.labels),
            head=self._head,
            **metrics,
        )
        return replace(self._base, calibration=Head(tensors, card))
