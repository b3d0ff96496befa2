"""Queries for reference videos and full-reference metric scores."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import delete, select, true
from sqlalchemy.orm import Session

from .rows import select_values
from .tables import MetricScore, VideoReference
from .videos import bump_library_revision


def get_references(session: Session, video_ids: Iterable[int] | None = None) -> dict[int, VideoReference]:
    """Return the reference of each of `video_ids` that has one, or of every video if `video_ids` is None."""
    query = select(VideoReference)
    if video_ids is not None:
        query = query.where(VideoReference.video_id.in_(select_values(video_ids)))
    return {reference.video_id: reference for reference in session.scalars(query)}


def list_metric_scores(
    session: Session, video_ids: Iterable[int] | None = None
) -> Sequence[tuple[str, bool, int, float]]:
    """Return rows of (metric, higher_is_better, video_id, value), like `labels.list_model_scores`."""
    query = select(MetricScore.metric, true(), MetricScore.video_id, MetricScore.value)
    if video_ids is not None:
        query = query.where(MetricScore.video_id.in_(select_values(video_ids)))
    return session.execute(query).all()


def save_reference(session: Session, reference: VideoReference, values_by_metric: Mapping[str, float]) -> None:
    """Store a video's reference and scores. Scores against a different reference are deleted."""
    previous = session.get(VideoReference, reference.video_id)
    if previous and previous.reference_video_id != reference.reference_video_id:
        session.execute(delete(MetricScore).filter_by(video_id=reference.video_id))
    session.merge(reference)
    for metric, value in values_by_metric.items():
        session.merge(MetricScore(video_id=reference.video_id, metric=metric, value=value))
    bump_library_revision(session)
