"""The shipped starter: a residual that is fitted to human ratings, under constraints from the distortion series.

Generated clips get a second residual, which applies only to clips like them. They are small, so in the main fit
they would teach that low resolution is good.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...backend.calibration.bounds import apply_soft_bounds
from ...backend.calibration.encoder import BLOCK_VARIANCE_FRACTIONS
from ...backend.calibration.labels import Labels
from ...backend.calibration.learners import Learner
from ...backend.calibration.novelty import fit_novelty
from ...backend.calibration.starter import compute_generated_weight, map_picture_score
from ...backend.heads import Head, add_key_prefix, cast_large_to_float16
from ...backend.model_cards import StarterCard
from ...backend.perception.feature_matrix import FeatureMatrix, compute_column_weights
from ...backend.perception.temporal import MOTION_FAULT_SCALES
from ...backend.scoring.scorer import Scorer
from ...backend.scoring.temporal_costs import compute_fault_costs
from ...backend.stats.splits import split_group_folds
from ...backend.training.calibration_fit import build_card_fields
from ...backend.training.dataset import TrainingSet
from ...backend.training.ranker_data import RankerDataset
from .constraints import build_constraints
from .odds import fit_probit_std, list_pair_differences

FOLD_COUNT = 10
MAX_ITERATIONS = 80
BLOCK_WEIGHTS = {"spatial": 0.65, "whole_frame": 0.15, "embedding": 0.15, "picture": 0.05}
LABEL_WEIGHTS = {"konvid": 3.0, "clive": 1.0, "fetv": 0.0}  # of one label, in the main fit
WEIGHT_DECAY, DETECTOR_WEIGHT_DECAY = 0.4, 0.3
TEACHER_WEIGHT = 1.0  # of one row's squared difference from the teacher
SLOPE_MEAN, SLOPE_PENALTY = 0.4, 30.0
# The least and the most points that each motion fault may cost. Within these bounds the ratings decide.
MOTION_COST_BOUNDS = {
    "frozen": (0.9, 1.2),
    "hold": (0.9, 1.2),
    "stutter": (0.3, 1.0),
    "shake": (0.5, 1.0),
    "flicker": (0.25, 1.0),
}


class StarterTrainer:
    """The rows are the rated videos of every set, followed by those of the ranker's dataset.

    With a `teacher` on the same rows, the fit also follows the teacher's scores, which exist for the unrated rows too.
    """

    def __init__(
        self,
        base: Scorer,
        dataset: RankerDataset,
        rated_sets: dict[str, TrainingSet],
        teacher: "StarterTrainer | None" = None,
    ) -> None:
        assert base.ranker and base.encoder
        self._teacher = teacher
        self._base, self._encoder, self._dataset = base, base.encoder, dataset
        rated = [(name, data, data.labels.rows) for name, data in rated_sets.items()]
        self._hashes = [data.videos[row].extracted.hash for _, data, rows in rated for row in rows]
        self.set_names = np.array([name for name, _, rows in rated for _ in rows])
        self.mos = torch.cat([data.labels.quality for _, data, _ in rated])
        groups = [f"{name} {group}" for name, data, rows in rated for group in data.groups[rows.numpy()]]
        self._groups = np.unique(groups, return_inverse=True)[1]
        values = torch.cat([*(data.features.values[rows] for _, data, rows in rated), dataset.features.values])
        self._features = FeatureMatrix(values, dataset.features.layout)
        self._base_scores, _ = base.ranker.score_components(self._features)
        self._constraints = build_constraints(dataset, self._base_scores[len(self.mos) :])

        standardized = self._encoder.standardizer(self._features)
        self._encoder_inputs = self._encoder(standardized)
        self._column_scale = compute_column_weights(standardized.layout, BLOCK_WEIGHTS)
        # The weights lie in the span of the rows, so the fits run on the rows' Gram matrix.
        self._inputs = standardized.values * self._column_scale
        self._gram = self._inputs @ self._inputs.T
        eigenvalues, eigenvectors = torch.linalg.eigh(self._gram)
        is_retained = eigenvalues > 1e-6 * eigenvalues[-1]
        self._eigenvalues, self._eigenvectors = eigenvalues[is_retained], eigenvectors[:, is_retained]

    def fit(self, training_rows: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """Return the latent score of each rated video, and the head's tensors."""
        latent, tensors = self._fit_main_residual(training_rows)
        detector_output, detector_weights = self._fit_generated_detector(training_rows)
        rows = torch.from_numpy(np.flatnonzero(self.set_names == "fetv"))
        learner = Learner(self._encoder, self._features[rows], latent[rows])
        labelled = torch.isin(rows, training_rows).nonzero()[:, 0]
        fit = learner.fit(Labels(labelled, self.mos[rows][labelled], torch.ones(len(labelled))))
        latent[rows] = latent[rows].lerp(fit.quality, compute_generated_weight(detector_output[rows]))
        generated_tensors = fit.tensors | {"detector": detector_weights}
        return latent[: len(self.mos)], add_key_prefix("fit", tensors) | add_key_prefix("generated", generated_tensors)

    def _fit_main_residual(self, training_rows: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        label_weights = torch.tensor([LABEL_WEIGHTS[name] for name in self.set_names])[training_rows]
        min_costs, max_costs = torch.tensor([MOTION_COST_BOUNDS[name] for name in MOTION_FAULT_SCALES]).T
        motion_faults, is_still = self._features.get_block("motion_faults")[:, 0], self._features.is_still
        fault_costs = compute_fault_costs(self._features).sum(dim=1)
        teacher_rows = self._append_unrated_rows(training_rows)
        teacher_latent = self._teacher._fit_main_residual(training_rows)[0] if self._teacher else None
        preconditioner = (self._eigenvalues + WEIGHT_DECAY) ** -0.5
        coordinates = torch.zeros(len(self._eigenvalues), requires_grad=True)
        scalars = torch.zeros(3 + len(min_costs), requires_grad=True)
        optimizer = torch.optim.LBFGS([coordinates, scalars], max_iter=MAX_ITERATIONS, line_search_fn="strong_wolfe")

        def predict() -> tuple[Tensor, Tensor, dict[str, Tensor]]:
            level, slope, still_offset = scalars[:3] / 10 + torch.tensor([3, SLOPE_MEAN, 0])
            motion_costs = min_costs + (max_costs - min_costs) * (scalars[3:] - 1).sigmoid()
            residual = self._eigenvectors @ (self._eigenvalues.sqrt() * preconditioner * coordinates)
            picture = level + slope * (self._base_scores - 3) + residual
            latent = map_picture_score(picture, is_still, still_offset) - motion_faults @ motion_costs - fault_costs
            affine = torch.stack([level - 3 * slope, slope])
            return picture, latent, {"affine": affine, "still_offset": still_offset, "motion_costs": motion_costs}

        def compute_loss() -> Tensor:
            optimizer.zero_grad()
            picture, latent, tensors = predict()
            quality, mos = apply_soft_bounds(latent[training_rows]), self.mos[training_rows]
            loss: Tensor = (
                label_weights @ functional.smooth_l1_loss(quality, mos, reduction="none", beta=0.5)
                + self._constraints.compute_loss(picture[len(self.mos) :])
                + WEIGHT_DECAY * (preconditioner * coordinates).square().sum()
                + SLOPE_PENALTY * (tensors["affine"][1] - SLOPE_MEAN) ** 2
            )
            if teacher_latent is not None:
                loss = loss + TEACHER_WEIGHT * (latent - teacher_latent)[teacher_rows].square().sum()
            loss.backward()
            return loss

        optimizer.step(compute_loss)
        with torch.no_grad():
            _, latent, tensors = predict()
            dual_weights = self._eigenvectors @ (preconditioner * coordinates / self._eigenvalues.sqrt())
            return latent, tensors | {"weights": self._convert_weights(dual_weights @ self._inputs)}

    def _fit_generated_detector(self, training_rows: Tensor) -> tuple[Tensor, Tensor]:
        """Ridge regression to 1 for generated clips and 0 for all else, the distorted camera clips included."""
        rows = self._append_unrated_rows(training_rows)
        targets = functional.pad(torch.from_numpy(self.set_names == "fetv").float(), (0, len(self._dataset.features)))
        gram = self._gram[rows][:, rows] + DETECTOR_WEIGHT_DECAY * torch.eye(len(rows))
        dual_weights = torch.linalg.solve(gram, targets[rows])
        return self._gram[:, rows] @ dual_weights, self._convert_weights(dual_weights @ self._inputs[rows])

    def _append_unrated_rows(self, training_rows: Tensor) -> Tensor:
        return torch.cat([training_rows, torch.arange(len(self.mos), len(self._features))])

    def _convert_weights(self, weights: Tensor) -> Tensor:
        """Return the equivalent weights on the encoder's output, which has other column scales and more columns."""
        encoder_scale = compute_column_weights(self._features.layout, BLOCK_VARIANCE_FRACTIONS)
        converted = (weights * self._column_scale / encoder_scale).nan_to_num()
        return functional.pad(converted, (0, self._encoder_inputs.shape[1] - len(converted)))

    def predict_held_out(self) -> Tensor:
        """Return each rated video's quality, by a head that saw no label of its source."""
        quality = torch.empty_like(self.mos)
        for training_rows, test_rows in split_group_folds(self._groups, FOLD_COUNT, seed=0):
            quality[test_rows] = apply_soft_bounds(self.fit(torch.from_numpy(training_rows))[0][test_rows])
        return quality

    def build_scorer(self) -> Scorer:
        held_out, mos = self.predict_held_out().numpy(), self.mos.numpy()
        is_video, is_still = self.set_names == "konvid", self.set_names == "clive"
        pair_std = fit_probit_std(list_pair_differences(held_out[is_video]), list_pair_differences(mos[is_video]))
        card = StarterCard(
            **build_card_fields(self._base, self._features.layout, 0, self._hashes, self._hashes),
            deviation=float(np.sqrt(np.square(held_out - mos)[is_video].mean())),
            still_deviation=float(np.sqrt(np.square(held_out - mos)[is_still].mean())),
            pair_deviation=pair_std / 2**0.5,
        )
        tensors = self.fit(torch.arange(len(mos)))[1] | add_key_prefix("novelty", self._fit_novelty())
        return replace(self._base, starter=Head(cast_large_to_float16(tensors), card))

    def _fit_novelty(self) -> dict[str, Tensor]:
        """The references are the rated videos, and a sample of the photos and of the distortion series."""
        rows = [*np.flatnonzero(self.set_names == "konvid"), *np.flatnonzero(self.set_names == "clive")[::6]]
        groups = torch.from_numpy(np.pad(self._groups, (0, len(self._dataset.features))))
        for index, series in enumerate(self._dataset.series_rows):
            series_rows = [len(self.mos) + row for row in series.values()]
            groups[series_rows] = -1 - index
            rows += series_rows[index % 7 :: 7]
        return fit_novelty(self._encoder_inputs, groups, torch.tensor(rows))
