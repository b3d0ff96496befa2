"""A ranker: a comparator, and five anchors that turn its answers into scores."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from ..devices import select_device
from ..heads import Head, cast_large_to_float16, get_layout
from ..model_cards import RankerCard
from ..perception.checkpoints import Checkpoint
from ..perception.feature_matrix import FeatureMatrix, Layout, get_block_columns
from ..perception.standardizer import Standardizer
from ..stats.thurstone import fit_thurstone_map
from .light import LightComparator

if TYPE_CHECKING:
    from .language import LanguageComparator

ANCHOR_COUNT = 5
ANCHOR_SAMPLE_SIZE, LANGUAGE_ANCHOR_SAMPLE_SIZE = 300, 40
LOWEST_ANCHOR, HIGHEST_ANCHOR = 1.4, 4.6  # the middles of the outer fifths of 1 to 5


class Ranker(nn.Module):
    def __init__(self, layout: Layout, language_model: Checkpoint | None = None) -> None:
        """With a language model it has the paper's comparator, and without one the light one."""
        super().__init__()
        self.language_model = language_model
        self.standardizer = Standardizer(layout)
        self.comparator: LightComparator | LanguageComparator
        if language_model:
            from . import language  # loads transformers

            self.comparator = language.LanguageComparator(layout, language_model)
        else:
            self.comparator = LightComparator(layout)
        self.anchors = torch.empty(0)  # their encodings, worst first
        self._wins = np.zeros((ANCHOR_COUNT, ANCHOR_COUNT))
        self._low, self._high = 0.0, 1.0

    @property
    def device(self) -> torch.device:
        return self.standardizer.mean.device

    @torch.no_grad()
    def encode(self, features: FeatureMatrix) -> Tensor:
        return self.comparator.encode(self.standardizer(features.to(self.device)))

    @torch.no_grad()
    def compare(self, features: FeatureMatrix, a: Tensor | list[int], b: Tensor | list[int]) -> Tensor:
        """Probabilities (pairs, 5) of the rows `a` relative to the rows `b`."""
        encodings = self.encode(features)
        return self.comparator(encodings[a], encodings[b]).softmax(dim=-1).cpu()  # type: ignore[no-any-return]

    @torch.no_grad()
    def _compute_preferences(self, a: Tensor, b: Tensor) -> np.ndarray:
        """Soft comparison of each of `a` with each of `b`: the five probabilities, weighted 0 to 1 in quarters."""
        rows, columns = torch.cartesian_prod(torch.arange(len(a)), torch.arange(len(b))).unbind(dim=1)
        levels = self.comparator(a[rows], b[columns]).cpu().double().softmax(dim=-1)
        return np.asarray(levels @ torch.linspace(0, 1, 5, dtype=torch.float64)).reshape(len(a), len(b))

    def _compute_thurstone_scores(self, encodings: Tensor) -> np.ndarray:
        """Each video's Case V score among the anchors, against their mean."""
        wins = np.zeros((len(encodings), ANCHOR_COUNT + 1, ANCHOR_COUNT + 1))
        wins[:, :-1, :-1] = self._wins
        wins[:, -1, :-1] = self._compute_preferences(encodings, self.anchors)
        wins[:, :-1, -1] = 1 - wins[:, -1, :-1]
        scores = fit_thurstone_map(wins)
        return np.asarray(scores[:, -1] - scores[:, :-1].mean(axis=1))

    def _score_encodings(self, encodings: Tensor) -> Tensor:
        fraction = (self._compute_thurstone_scores(encodings) - self._low) / (self._high - self._low)
        return torch.from_numpy(LOWEST_ANCHOR + fraction * (HIGHEST_ANCHOR - LOWEST_ANCHOR)).float()

    def score(self, features: FeatureMatrix) -> Tensor:
        """Return about 1 to 5. Scores are not clipped, so videos beyond the outer anchors keep their order."""
        return self._score_encodings(self.encode(features))

    @torch.no_grad()
    def score_components(self, features: FeatureMatrix) -> tuple[Tensor, Tensor]:
        """Return the score without motion faults, and the points that each motion fault takes from it."""
        standardized = self.standardizer(features.to(self.device))
        encodings = self.comparator.encode(standardized)
        standardized.values[:, get_block_columns(features.layout, "motion_faults")] = 0
        score, picture_score = self._score_encodings(
            torch.cat([encodings, self.comparator.encode(standardized)])
        ).chunk(2)
        fractions = nn.functional.normalize(features.get_block("motion_faults")[:, 0], p=1, dim=1)
        return picture_score, (picture_score - score).clamp_min(0)[:, None] * fractions

    def _set_anchors(self, anchors: Tensor) -> None:
        self.anchors = anchors.to(self.device)
        self._wins = self._compute_preferences(self.anchors, self.anchors)
        anchor_scores = self._compute_thurstone_scores(self.anchors)
        self._low, self._high = anchor_scores.min(), max(anchor_scores.max(), anchor_scores.min() + 1e-6)

    def select_anchors(self, features: FeatureMatrix) -> None:
        """One from each fifth of the videos, in order of quality."""
        sample_size = LANGUAGE_ANCHOR_SAMPLE_SIZE if self.language_model else ANCHOR_SAMPLE_SIZE
        encodings = self.encode(features[:: -(-len(features) // sample_size)])
        references = encodings[np.linspace(0, len(encodings) - 1, 2 * ANCHOR_COUNT).astype(int).tolist()]
        order = np.argsort(self._compute_preferences(encodings, references).mean(axis=1))
        self._set_anchors(encodings[order[(np.linspace(0.03, 0.98, ANCHOR_COUNT) * len(order)).astype(int)].tolist()])

    def export_tensors(self) -> dict[str, Tensor]:
        """Return the trained tensors, without a language model's frozen weights."""
        trained = {name: parameter.detach() for name, parameter in self.named_parameters() if parameter.requires_grad}
        statistics = cast_large_to_float16(self.standardizer.state_dict(prefix="standardizer."))
        return {**trained, **statistics, "anchors": self.anchors}

    @staticmethod
    def load(head: Head[RankerCard]) -> "Ranker":
        tensors, language_model = head.get_tensor_group("ranker"), head.card.language_model
        ranker = Ranker(get_layout(head.card), Checkpoint(*language_model) if language_model else None)
        ranker.load_state_dict(tensors, strict=False)
        if ranker.language_model:
            ranker.to(select_device())
        ranker._set_anchors(tensors["anchors"].float())
        return ranker
