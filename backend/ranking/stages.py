"""LMM-PVQA's training: distortions first, then three stages in which each model joins the judges of the next."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from ..perception.feature_matrix import FeatureMatrix
from .judges import label_pairs_with_judges
from .pairs import Pairs, sample_random_pairs
from .ranker import Ranker

STAGE_FRACTIONS = (5 / 7, 1 / 7, 1 / 7)  # the paper's 500k, 100k and 100k pairs
PAIRS_PER_VIDEO = 20
StepTracker = Callable[[str, range], Iterable[int]]


@dataclass(frozen=True)
class RankerTrainingData:
    features: FeatureMatrix
    distortion_pairs: Pairs
    judged_rows: Tensor  # the videos that the judges can be trusted on
    judges: list[Tensor]  # each scores those rows
    seed: int = 0
    stage_fractions: tuple[float, ...] = STAGE_FRACTIONS
    soft: bool = True


def fit_ranker(
    ranker: Ranker, features: FeatureMatrix, groups: list[Pairs], step_fraction: float, track: StepTracker, stage: str
) -> None:
    standardized = ranker.standardizer(features.to(ranker.device))
    ranker.comparator.fit(
        standardized, [pairs for pairs in groups if len(pairs)], step_fraction, lambda s: track(stage, s)
    )
    ranker.select_anchors(features)


def train_distortion_judge(features: FeatureMatrix, distortion_pairs: Pairs, track: StepTracker) -> Ranker:
    """A light ranker that has seen only distortions. It is a judge of the first stage."""
    judge = Ranker(features.layout)
    judge.standardizer.fit(features)
    fit_ranker(judge, features, [distortion_pairs], 1, track, "Learning the distortions")
    return judge


def run_training_stages(ranker: Ranker, data: RankerTrainingData, track: StepTracker) -> Iterable[Ranker]:
    """Trains the ranker in place, and yields it after each stage."""
    generator = torch.Generator().manual_seed(data.seed)
    pool = data.features[data.judged_rows]
    judges, judged_pairs = list(data.judges), Pairs.from_triples([])
    for stage, fraction in enumerate(data.stage_fractions, start=1):
        pair_count = round(fraction * PAIRS_PER_VIDEO * len(pool))
        if stage == 1:
            new_pairs = label_pairs_with_judges(
                judges, *sample_random_pairs(torch.arange(len(pool)), pair_count, generator)
            )
        else:  # the paper's authors keep the pairs that the last model gets wrong
            judges.append(ranker.score(pool))
            new_pairs = label_pairs_with_judges(
                judges, *sample_random_pairs(torch.arange(len(pool)), 2 * pair_count, generator)
            )
            new_pairs = new_pairs[ranker.compare(pool, new_pairs.a, new_pairs.b).argmax(dim=-1) != new_pairs.level][
                :pair_count
            ]
        judged_pairs += Pairs(data.judged_rows[new_pairs.a], data.judged_rows[new_pairs.b], new_pairs.level)
        groups = (
            [data.distortion_pairs, judged_pairs]
            if data.soft
            else [data.distortion_pairs.to_hard_labels(), judged_pairs.to_hard_labels()]
        )
        fit_ranker(ranker, data.features, groups, fraction, track, f"Stage {stage} of {len(data.stage_fractions)}")
        yield ranker
