"""Labelled videos as tensors, from the workspace or from a label file."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from ...db import labels, videos
from ...db.tables import Question
from ..calibration.labels import PANEL_SIZE, Labels
from ..errors import Hint, UserError
from ..extraction.pipeline import ExtractedVideo, FileFailure
from ..labels.video_matching import MatchedLabels
from ..library import human_scores
from ..library.display_names import format_display_name
from ..perception.feature_matrix import FeatureMatrix
from ..perception.signature import find_same_scene_pairs
from ..scoring.questions import get_question_scale
from ..scoring.score_store import extract_library_features
from ..stats.scale import Scale
from ..stats.splits import Indices, group_by_source
from ..workspace.jobs import Progress
from ..workspace.workspace import Workspace

type MeanLabel = tuple[str, float, float]  # a video's hash, its mean label, and the number of ratings in that mean
type Preference = tuple[str, str, float]  # the hashes of A and B, and the preference for A, from 0 to 1


class NoLabelledVideosError(UserError):
    """No label has a readable video."""


@dataclass(frozen=True)
class TrainingVideo:
    extracted: ExtractedVideo
    name: str
    source: str | None


@dataclass(frozen=True)
class TrainingSet:
    """`videos`, `features` and `groups` have one entry per row. A split never separates the rows of a group."""

    videos: list[TrainingVideo]
    features: FeatureMatrix
    labels: Labels
    groups: Indices
    question: str
    scale: Scale

    def select_rows(self, rows: Indices) -> "TrainingSet":
        """Return the subset with `rows`, renumbered from 0."""
        selected = self.labels.select_videos(torch.from_numpy(rows))
        new_index = torch.zeros(len(self.videos), dtype=torch.long)
        new_index[rows] = torch.arange(len(rows))
        renumbered = replace(selected, rows=new_index[selected.rows], a=new_index[selected.a], b=new_index[selected.b])
        row_videos = [self.videos[row] for row in rows]
        return TrainingSet(row_videos, self.features[rows], renumbered, self.groups[rows], self.question, self.scale)


def compute_source_groups(extracted_videos: Sequence[ExtractedVideo], sources: Sequence[str | None]) -> Indices:
    """Return a group index per video. Videos share a group if they share a source tag or show the same scene."""
    signatures = np.stack([video.features.signature for video in extracted_videos])
    return group_by_source(sources, find_same_scene_pairs(signatures))


def build_training_set(
    candidates: Iterable[TrainingVideo],
    means: Iterable[MeanLabel],
    votes: Iterable[Preference],
    question: str,
    scale: Scale,
) -> TrainingSet:
    """Omit the labels of videos that are not among `candidates`, and pool several `means` of one video."""
    candidates_by_hash = {video.extracted.hash: video for video in candidates}
    totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))  # the weighted sum, and the rating count
    for video_hash, mean, count in means:
        if video_hash in candidates_by_hash:
            totals[video_hash] += (scale.to_quality(mean) * count, count)
    votes = [(a, b, value) for a, b, value in votes if a in candidates_by_hash and b in candidates_by_hash and a != b]
    labelled_hashes = {*totals, *(video_hash for vote in votes for video_hash in vote[:2])}
    labelled_videos = [video for video_hash, video in candidates_by_hash.items() if video_hash in labelled_hashes]
    if not labelled_videos:
        raise NoLabelledVideosError(
            "No label has a readable video. Rate a few videos, or add those that the labels name.",
            hint=Hint(cli="For a label file, --videos gives their directory."),
        )
    row_index = {video.extracted.hash: index for index, video in enumerate(labelled_videos)}
    sums, counts = torch.tensor(np.array(list(totals.values())).reshape(-1, 2)).unbind(dim=1)
    row_labels = Labels(
        rows=torch.tensor([row_index[video_hash] for video_hash in totals], dtype=torch.long),
        quality=(sums / counts).float(),
        counts=counts.float(),
        a=torch.tensor([row_index[a] for a, _, _ in votes], dtype=torch.long),
        b=torch.tensor([row_index[b] for _, b, _ in votes], dtype=torch.long),
        preference=torch.tensor([value for _, _, value in votes], dtype=torch.float32),
    )
    extracted_videos = [video.extracted for video in labelled_videos]
    features = FeatureMatrix.from_videos([video.features for video in extracted_videos])
    groups = compute_source_groups(extracted_videos, [video.source for video in labelled_videos])
    return TrainingSet(labelled_videos, features, row_labels, groups, question, scale)


def build_training_set_from_table(matched: MatchedLabels, excluded_hashes: Collection[str] = ()) -> TrainingSet:
    table = matched.table
    candidates = [
        TrainingVideo(video, name, table.item_metadata[name].get("source"))
        for name, video in matched.extracted_videos.items()
        if video.hash not in excluded_hashes
    ]
    hash_by_name = defaultdict(str, {name: video.hash for name, video in matched.extracted_videos.items()})
    hashes, values = [hash_by_name[name] for name in table.rows["item"]], table.rows["value"].tolist()
    if table.kind == "votes":
        votes = zip(hashes, (hash_by_name[name] for name in table.rows["other"]), values, strict=True)
        return build_training_set(candidates, [], votes, table.column, table.scale)
    counts = [PANEL_SIZE if table.kind == "mos" else 1] * len(hashes)
    return build_training_set(candidates, zip(hashes, values, counts, strict=True), [], table.column, table.scale)


def load_training_set(
    workspace: Workspace, question: Question, progress: Progress, stage: str = "Reading the labelled videos"
) -> tuple[TrainingSet, list[FileFailure]]:
    """Return the workspace's labels for `question`, and a failure for each labelled video that can't be read."""
    with workspace.sessions() as session:
        opinions, vote_rows = (
            human_scores.load_mean_opinions(session, question.id),
            labels.list_votes(session, question.id),
        )
        videos_by_id = videos.get_videos_by_id(session, {*opinions, *(id_ for row in vote_rows for id_ in row[:2])})
    labelled_videos = [videos_by_id[video_id] for video_id in sorted(videos_by_id)]
    results = list(extract_library_features(workspace, labelled_videos, progress, stage))
    candidates = [
        TrainingVideo(result, format_display_name(video.name, video.system, video.source), video.source)
        for video, result in zip(labelled_videos, results, strict=True)
        if isinstance(result, ExtractedVideo)
    ]
    means = [(videos_by_id[video_id].hash, mean.value, mean.weight) for video_id, mean in opinions.items()]
    votes = [(videos_by_id[a].hash, videos_by_id[b].hash, preference) for a, b, preference, *_ in vote_rows]
    failures = [result for result in results if isinstance(result, FileFailure)]
    return build_training_set(candidates, means, votes, question.name, get_question_scale(question)), failures
