"""The shipped ranker. It trains on no human label."""

from pathlib import Path

from torch import Tensor

from ...backend.errors import UserError
from ...backend.extraction.pipeline import ExtractedVideo, extract_file_features, require_all_extracted
from ...backend.perception.profile import Profile
from ...backend.ranking.stages import run_training_stages
from ...backend.scoring.scorer import Scorer
from ...backend.training.distortion_cache import extract_distorted_features, plan_training_distortions
from ...backend.training.ranker_data import RankerDataset, make_step_tracker
from ...backend.training.ranker_head import build_scorer_with_ranker, initialize_ranker
from ...backend.video.distortion_series import UNDISTORTED, DistortionSpec, list_steps
from ...backend.workspace.jobs import Progress
from ...backend.workspace.workspace import Workspace
from .datasets import list_photos, list_scenes, write_training_tiles

DISTORTED_PHOTO_STRIDE = 3


def _plan_tile_distortions(tile: ExtractedVideo) -> list[DistortionSpec]:
    """Tiles teach resolution. A 4K one teaches nothing else, since it is slow to distort."""
    specs = plan_training_distortions(tile) if tile.features.info.height <= 1080 else [UNDISTORTED]
    return list(dict.fromkeys([*specs, *((step,) for step in list_steps("resolution") if step[1] != 3)]))


def build_ranker_dataset(workspace: Workspace, data_directory: Path, progress: Progress) -> RankerDataset:
    scenes, photos, tiles = (
        require_all_extracted(extract_file_features(workspace, paths, progress))
        for paths in (
            list_scenes(data_directory, held_out=False),
            list_photos(data_directory, held_out=False),
            write_training_tiles(workspace, data_directory),
        )
    )
    plans = [(source, plan_training_distortions(source)) for source in scenes + photos[::DISTORTED_PHOTO_STRIDE]]
    plans += [(tile, _plan_tile_distortions(tile)) for tile in tiles]
    all_series, failures = extract_distorted_features(workspace, plans, progress)
    if failures:
        raise UserError(failures[0].error)
    return RankerDataset.from_videos(scenes + photos, all_series)


def build_ranker(profile: Profile, dataset: RankerDataset, judges: list[Tensor], progress: Progress) -> Scorer:
    """Each of `judges` has a score for each of the dataset's videos."""
    parent = Scorer(profile)
    data = dataset.build_training_data(judges, 0, progress)
    untrained = initialize_ranker(parent, "light", dataset.features, seed=0)
    *_, ranker = run_training_stages(untrained, data, make_step_tracker(progress))
    return build_scorer_with_ranker(parent, ranker, dataset, seed=0, self_trained=False)
