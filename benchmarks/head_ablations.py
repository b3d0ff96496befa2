"""DPC-VQA's protocol (five folds, training on one) and its three ablations, beside ridge regression and BRISQUE."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..backend.calibration.head import ResidualHead, call_with_seed, train_head
from ..backend.calibration.labels import Labels
from ..backend.calibration.learners import PAPER_TRAINING_STEPS, Learner
from ..backend.labels.video_matching import LabelFile, match_labels
from ..backend.perception.feature_matrix import FeatureMatrix, get_block_columns
from ..backend.scoring.registry import load_built_in_scorer
from ..backend.scoring.scorer import Scorer
from ..backend.stats.correlation import compute_srcc
from ..backend.stats.splits import split_group_folds
from ..backend.training.dataset import TrainingSet, build_training_set_from_table
from ..backend.workspace.jobs import Progress
from ..backend.workspace.workspace import Workspace
from .brisque import compute_brisque_features
from .common import create_parser, print_table

Method = Callable[[Labels], Tensor]  # from some labels to a score for every video
LANGUAGE_BLOCKS = ("answer", "visual")
AUXILIARY_BLOCKS = ("spatial", "whole_frame", "embedding", "mosaic_embedding", "picture", "motion")


class MeanPooling(ResidualHead):
    def aggregate_tokens(self, bank: Tensor) -> Tensor:
        return bank.mean(dim=1, keepdim=True)


class SelfAttention(ResidualHead):
    def aggregate_tokens(self, bank: Tensor) -> Tensor:
        attended: Tensor = self.attention(bank, bank, bank, need_weights=False)[0]
        return attended


def fit_kernel_ridge(kernel: Tensor, labels: Labels) -> Tensor:
    """The penalty is the one with the least leave-one-out error."""
    training_kernel, targets = (
        kernel[labels.rows][:, labels.rows].double(),
        (labels.quality - labels.quality.mean()).double(),
    )
    inverses = [
        torch.linalg.inv(training_kernel + penalty * torch.eye(len(training_kernel)))
        for penalty in (0.01, 0.03, 0.1, 0.3, 1, 3)
    ]
    best = min(inverses, key=lambda inverse: float((inverse @ targets / inverse.diagonal()).square().sum()))
    scores: Tensor = kernel[:, labels.rows].double() @ best @ targets
    return scores


def build_methods(ranker: Scorer, data: TrainingSet) -> dict[str, Method]:
    assert ranker.encoder
    standardized = ranker.encoder.standardizer(data.features)
    inputs = ranker.encoder(standardized)
    verbalizer_scores, ranker_scores = 1 + 4 * data.features.base_score, ranker(data.features).latent
    prior_column = get_block_columns(standardized.layout, "prior").start

    def make_paper_method(
        head: type[ResidualHead] = ResidualHead,
        excluded_blocks: tuple[str, ...] = (),
        excluded_conditions: tuple[int, ...] = (),
        residual: bool = True,
    ) -> Method:
        """Trained from scratch, without those blocks and conditions (0 is q_b and 1 is u_b)."""
        values = standardized.values.clone()
        values[:, [prior_column + condition for condition in excluded_conditions]] = 0
        features = FeatureMatrix(values, standardized.layout)
        layout = {name: shape for name, shape in features.layout.items() if name not in excluded_blocks}

        def fit(labels: Labels) -> Tensor:
            base = verbalizer_scores if residual else torch.full_like(verbalizer_scores, float(labels.quality.mean()))
            penalty = {} if residual else {"penalty": 0}
            trained = call_with_seed(
                0, lambda: train_head(head(layout), features, base, labels, PAPER_TRAINING_STEPS, **penalty)
            )
            scores: Tensor = base + trained(features).detach()
            return scores

        return fit

    statistics = torch.tensor([compute_brisque_features(video.extracted.path) for video in data.videos])
    statistics = (statistics - statistics.mean(dim=0)) / statistics.std(dim=0)
    default = Learner(ranker.encoder, data.features, ranker_scores)
    return {
        "the verbalizer alone": lambda _: verbalizer_scores,
        "the ranker alone": lambda _: ranker_scores,
        "ClipJury's head on the ranker": lambda labels: default.fit(labels).quality,
        "ridge regression on the same inputs": partial(fit_kernel_ridge, inputs @ inputs.T),
        "BRISQUE, with an RBF kernel ridge": partial(
            fit_kernel_ridge, (-(torch.cdist(statistics, statistics) ** 2) / 72).exp()
        ),
        "the paper's head on the verbalizer": make_paper_method(),
        "… direct regression": make_paper_method(excluded_conditions=(0, 1), residual=False),
        "… score-conditioned regression": make_paper_method(residual=False),
        "… without the language model's tokens": make_paper_method(excluded_blocks=LANGUAGE_BLOCKS),
        "… without the auxiliary tokens": make_paper_method(excluded_blocks=AUXILIARY_BLOCKS),
        "… without q_b as a condition": make_paper_method(excluded_conditions=(0,)),
        "… without u_b": make_paper_method(excluded_conditions=(1,)),
        "… mean pooling in place of queries": make_paper_method(MeanPooling),
        "… self-attention in place of queries": make_paper_method(SelfAttention),
    }


def load_unseen_labels(workspace: Workspace, directory: Path) -> TrainingSet:
    """Exclude the videos that the shipped ranker trained on."""
    ranker = load_built_in_scorer(workspace.profile).truncate_to_base("ranker")
    matched = match_labels(workspace, LabelFile(directory / "labels.csv"), Progress())
    hashes = [video.hash for video in matched.extracted_videos.values()]
    return build_training_set_from_table(matched, set(filter(ranker.was_trained_on, hashes)))


def compute_label_srcc(scores: Tensor, labels: Labels) -> float:
    return float(compute_srcc(scores[labels.rows].double().numpy(), labels.quality.double().numpy()))


def main() -> None:
    arguments = create_parser(__doc__).parse_args()
    workspace = Workspace(arguments.workspace)
    ranker, results = load_built_in_scorer(workspace.profile).truncate_to_base("ranker"), []
    for name in ("clive", "fetv"):
        data = load_unseen_labels(workspace, arguments.data / name)
        splits = [
            [data.labels.select_videos(torch.from_numpy(rows)) for rows in split]
            for split in split_group_folds(data.groups, 5, 0)
        ]
        results.append(
            {
                title: float(np.mean([compute_label_srcc(method(fold), rest) for rest, fold in splits]))
                for title, method in build_methods(ranker, data).items()
            }
        )
    print_table(
        "SRCC, mean of five folds", ["method", "CLIVE", "FETV"], ([t, *(r[t] for r in results)] for t in results[0])
    )


if __name__ == "__main__":
    main()
