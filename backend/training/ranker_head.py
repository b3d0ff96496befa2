"""Creating a ranker to train, and storing a trained one as a head."""

from dataclasses import replace

import torch
from torch import Tensor

from ..calibration.bounds import apply_soft_bounds
from ..calibration.encoder import CalibrationEncoder
from ..causes import CAUSES
from ..devices import select_device
from ..heads import Head, add_key_prefix, cast_large_to_float16
from ..model_cards import RankerCard, StarterCard
from ..perception.checkpoints import Checkpoint, find_checkpoint
from ..perception.feature_matrix import FeatureMatrix
from ..perception.profile import Profile
from ..ranking.attribution import fit_attribution
from ..ranking.light import LightComparator
from ..ranking.ranker import Ranker
from ..scoring.scorer import Scorer
from ..video.distortion_series import UNDISTORTED, compute_severity
from ..video.distortions import DISTORTIONS
from .calibration_fit import build_card_fields
from .ranker_data import RankerDataset

SMALL_LANGUAGE_MODEL = Checkpoint("HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac")
PAPER_LANGUAGE_MODEL = "Qwen/Qwen2-7B-Instruct"
MIN_CLEAN_QUANTILE = 0.25  # a source below this quantile has real faults, whose cause is unknown


def initialize_ranker(parent: Scorer, comparator: str, features: FeatureMatrix, seed: int) -> Ranker:
    """Return a copy of the parent's ranker if it has that kind of `comparator`, and otherwise an untrained one."""
    torch.manual_seed(seed)
    uses_language_model = comparator == "language"
    if parent.ranker_head and bool(parent.ranker_head.card.language_model) == uses_language_model:
        ranker = Ranker.load(parent.ranker_head)
        if isinstance(ranker.comparator, LightComparator):
            ranker.comparator.prior_mean.copy_(ranker.comparator.weights.detach())
    else:
        ranker = Ranker(features.layout, _select_language_model(parent.profile) if uses_language_model else None)
        ranker.standardizer.fit(features)
    return ranker.to(select_device())


def _select_language_model(profile: Profile) -> Checkpoint:
    return find_checkpoint(PAPER_LANGUAGE_MODEL) if profile.slowfast else SMALL_LANGUAGE_MODEL


def build_scorer_with_ranker(
    parent: Scorer,
    ranker: Ranker,
    dataset: RankerDataset,
    seed: int,
    self_trained: bool = True,
    supervised: bool = False,
) -> Scorer:
    """Return the parent's chain on top of `ranker`, without its calibration."""
    quality = ranker.score(dataset.features)
    hashes = [video.hash for video in dataset.videos]
    labelled_hashes = list(hashes) if supervised else []
    if parent.ranker_head:  # the starter's weights and the causes are only valid with the parent's encoder
        tensors = {name: t for name, t in parent.ranker_head.tensors.items() if not name.startswith("ranker.")}
        hashes += parent.ranker_head.card.trained_on
        labelled_hashes += parent.ranker_head.card.labelled
    else:
        encoder = CalibrationEncoder.create_pretrained(dataset.features, quality, dataset.distortion_pairs, seed)
        tensors = add_key_prefix("encoder", encoder.state_dict())
        if dataset.series_rows:
            rows, fractions = compute_cause_targets(dataset, apply_soft_bounds(quality))
            tensors |= add_key_prefix(
                "causes", fit_attribution(encoder.standardizer(dataset.features[rows]), fractions)
            )
        tensors = cast_large_to_float16(tensors)
    tensors |= add_key_prefix("ranker", ranker.export_tensors())
    language_model = ranker.language_model
    card = RankerCard(
        **build_card_fields(parent, dataset.features.layout, seed, hashes, labelled_hashes),
        language_model=(language_model.name, language_model.revision) if language_model else None,
        self_trained=self_trained,
    )
    scorer = Scorer(parent.profile, Head({name: tensor.cpu() for name, tensor in tensors.items()}, card))
    if not (parent.starter and parent.ranker):
        return scorer
    old_quality = parent.ranker.score(dataset.features)
    return replace(scorer, starter=_rebase_starter(parent.starter, scorer, old_quality, quality))


def compute_cause_targets(dataset: RankerDataset, quality: Tensor) -> tuple[list[int], Tensor]:
    """Return the rows that have at most one known cause, and the fraction of their lost points that it explains."""
    source_rows = [rows[UNDISTORTED] for rows in dataset.series_rows if UNDISTORTED in rows]
    min_clean_quality = quality[source_rows].quantile(MIN_CLEAN_QUANTILE)
    targets = {}
    for rows in dataset.series_rows:
        for spec, row in rows.items() if UNDISTORTED in rows else ():
            source_quality = quality[rows[UNDISTORTED]]
            distortions = [DISTORTIONS[name] for name, level in compute_severity(spec).items() if level]
            fractions = torch.zeros(len(CAUSES))
            if not distortions and source_quality >= min_clean_quality:
                targets[row] = fractions
            elif len(distortions) == 1 and distortions[0].cause and distortions[0].kind != "temporal":
                fraction = (source_quality - quality[row]) / (5 - quality[row])
                fractions[CAUSES.index(distortions[0].cause)] = fraction.clamp_min(0)
                targets[row] = fractions
    return list(targets), torch.stack(list(targets.values()))


def _rebase_starter(starter: Head[StarterCard], parent: Scorer, old: Tensor, new: Tensor) -> Head[StarterCard]:
    """The starter's labels are not shipped, so it keeps its residual and is refitted only to the new ranker's scale."""
    bias, slope = starter.tensors["fit.affine"]
    scale = old.std() / new.std()
    affine = torch.stack([bias + slope * (old.mean() - scale * new.mean()), slope * scale])
    return Head(starter.tensors | {"fit.affine": affine}, starter.card.model_copy(update={"parent": parent.id}))
