"""The fast profile's heads: a student that reads a subset of the compact features, distilled from the compact heads."""

from dataclasses import replace
from pathlib import Path

import torch

from ...backend.perception.feature_matrix import FeatureMatrix
from ...backend.perception.profile import FAST
from ...backend.training.dataset import TrainingSet
from ...backend.training.ranker_data import RankerDataset
from ...backend.workspace.jobs import Progress
from ...backend.workspace.workspace import Workspace
from .datasets import RATED_SETS, load_rated_set

PRIOR_BLOCKS = ("mosaic_embedding", "answer", "visual", "prior")


def select_student_features(features: FeatureMatrix) -> FeatureMatrix:
    """Return what the fast profile would extract from the key frames of the compact `features`."""
    (view,) = FAST.mosaic_views
    blocks = {name: features.get_block(name) for name in features.layout if name not in PRIOR_BLOCKS}
    blocks["spatial"] = blocks["spatial"][:, : 2 * len(view.layers)]  # a mean and a deviation for each layer
    layout = {name: (block.shape[1], block.shape[2]) for name, block in blocks.items()}
    return FeatureMatrix(torch.cat([block.flatten(1) for block in blocks.values()], dim=1), layout)


def select_student_data(dataset: RankerDataset) -> RankerDataset:
    """The distorted clips are so short that both profiles choose the same key frames."""
    return replace(dataset, features=select_student_features(dataset.features))


def load_student_sets(workspace: Workspace, data_directory: Path, progress: Progress) -> dict[str, TrainingSet]:
    """The rated sets are extracted again, since the fast profile has fewer key frames in a longer video."""
    student_workspace = Workspace(workspace.persistent_directory, FAST)
    return {name: load_rated_set(student_workspace, data_directory / name, progress) for name in RATED_SETS}
