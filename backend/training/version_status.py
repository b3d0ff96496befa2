"""Whether the labels that each scorer version was trained on are still in the workspace."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from ...db import labels, videos
from ..heads import HASH_PREFIX_LENGTH
from ..library import human_scores
from ..scoring.registry import get_version_reference
from ..scoring.versions import ScorerVersion, list_versions
from ..workspace.roles import Role
from ..workspace.workspace import Workspace


@dataclass(frozen=True)
class VersionStatus:
    version: ScorerVersion
    missing_label_count: int  # a lower bound; a video's mean rating counts as one label, and so does each vote

    @property
    def is_declined(self) -> bool:
        """Whether retraining found it worse than its base, and did not activate it."""
        return self.version.outcome == "worse"


@dataclass(frozen=True)
class _QuestionLabels:
    hash_prefixes: set[str]  # of the labelled videos
    label_count: int


def list_version_statuses(workspace: Workspace, role: Role) -> list[VersionStatus]:
    """Return the status of each version, in the order of `list_versions`."""
    versions = list_versions(workspace, role)
    question_names = {version.question for version in versions}
    with workspace.sessions() as session:
        labels_by_question: dict[str | None, _QuestionLabels] = {
            question.name: _load_question_labels(session, question.id)
            for question in labels.list_questions(session)
            if question.name in question_names
        }
    no_labels = _QuestionLabels(set(), 0)
    return [
        VersionStatus(
            version, _count_missing_labels(workspace, version, labels_by_question.get(version.question, no_labels))
        )
        for version in versions
    ]


def _load_question_labels(session: Session, question_id: int) -> _QuestionLabels:
    means, votes = human_scores.load_mean_opinions(session, question_id), labels.list_votes(session, question_id)
    labelled_videos = videos.get_videos_by_id(session, {*means, *(video_id for vote in votes for video_id in vote[:2])})
    hash_prefixes = {video.hash[:HASH_PREFIX_LENGTH] for video in labelled_videos.values()}
    return _QuestionLabels(hash_prefixes, len(means) + len(votes))


def _count_missing_labels(workspace: Workspace, version: ScorerVersion, current: _QuestionLabels) -> int:
    calibration = get_version_reference(workspace, version.id).load().calibration
    if calibration is None or version.labels is None:
        return 0
    unlabelled_video_count = len(set(calibration.card.labelled) - current.hash_prefixes)
    return min(max(unlabelled_video_count, version.labels - current.label_count), version.labels)
