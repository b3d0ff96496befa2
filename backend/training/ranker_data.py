"""A ranker's training data: videos, their distortion series, and the judges' scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..extraction.pipeline import ExtractedVideo
from ..perception.feature_matrix import FeatureMatrix
from ..perception.profile import Profile
from ..ranking.judges import compute_frozen_judge_scores
from ..ranking.pairs import Pairs, build_distortion_pairs
from ..ranking.stages import RankerTrainingData, StepTracker, train_distortion_judge
from ..video.distortion_series import DistortionSpec, compute_severity
from ..workspace.jobs import Progress
from .distortion_cache import DistortionSeries


@dataclass(frozen=True)
class RankerDataset:
    """The rows of `features` are the videos, followed by every variant of every series."""

    videos: list[ExtractedVideo]
    features: FeatureMatrix
    distortion_pairs: Pairs
    series_rows: list[dict[DistortionSpec, int]]

    @staticmethod
    def from_videos(videos: Sequence[ExtractedVideo], all_series: Sequence[DistortionSeries]) -> "RankerDataset":
        row_features, pairs, series_rows = [video.features for video in videos], Pairs.from_triples([]), []
        for series in all_series:
            variants = series.visible_variants
            rows = {spec: row for row, spec in enumerate(variants, len(row_features))}
            pairs += build_distortion_pairs({row: compute_severity(spec) for spec, row in rows.items()})
            series_rows.append(rows)
            row_features += variants.values()
        return RankerDataset(list(videos), FeatureMatrix.from_videos(row_features), pairs, series_rows)

    @property
    def undistorted(self) -> FeatureMatrix:
        return self.features[: len(self.videos)]

    def compute_external_judge_scores(
        self, profile: Profile, imported: Sequence[Mapping[str, float]] = ()
    ) -> list[Tensor]:
        """Return the videos' scores by models that are independent of any ranker. `imported` are keyed by hash."""
        from ..perception.text_prompts import compute_quality_directions  # loads transformers

        tables = [torch.tensor([scores.get(video.hash, torch.nan) for video in self.videos]) for scores in imported]
        return [*compute_frozen_judge_scores(self.undistorted, compute_quality_directions(profile)), *tables]

    def build_training_data(self, judges: list[Tensor], seed: int, progress: Progress) -> RankerTrainingData:
        distortion_judge = train_distortion_judge(self.features, self.distortion_pairs, make_step_tracker(progress))
        judges = [*judges, distortion_judge.score(self.undistorted)]
        return RankerTrainingData(self.features, self.distortion_pairs, torch.arange(len(self.videos)), judges, seed)


def make_step_tracker(progress: Progress) -> StepTracker:
    return lambda stage, steps: progress.track(stage, steps, len(steps))
