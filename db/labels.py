"""Queries that read labels. They ignore the labels of removed videos, removed studies and excluded raters."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Row, Select, func, or_, select
from sqlalchemy.orm import Session, aliased

from .rows import select_values
from .tables import Batch, ImportedMos, ImportedScore, Item, Question, Rater, Rating, Video, Vote

type Rows = Sequence[Row[*tuple[Any, ...]]]
type Query = Select[*tuple[Any, ...]]

SECOND_ITEM = aliased(Item)  # side B of a vote


def _has_active_video(item: Any) -> Any:
    return item.video_id.is_not(None) & item.video_id.not_in(select(Video.id).filter_by(removed=True))


def _select_active_labels(
    table: Any, *columns: Any, video_ids: Iterable[int] | None = None, include_excluded: bool = False
) -> Query:
    item_id = table.a_item_id if table is Vote else table.item_id
    query = select(*columns).select_from(table).join(Item, Item.id == item_id)
    query = query.where(_has_active_video(Item), Item.batch_id.not_in(select(Batch.id).filter_by(removed=True)))
    if table in (Rating, Vote) and not include_excluded:
        query = query.where(table.rater_id.not_in(select(Rater.id).filter_by(excluded=True).correlate(None)))
    if table is Vote:
        query = query.join(SECOND_ITEM, SECOND_ITEM.id == Vote.b_item_id)
        query = query.where(_has_active_video(SECOND_ITEM), SECOND_ITEM.video_id != Item.video_id)
    return query if video_ids is None else query.where(Item.video_id.in_(select_values(video_ids)))


def list_questions(session: Session) -> Sequence[Question]:
    return session.scalars(select(Question).order_by(Question.id)).all()


def count_labels(session: Session, question_id: int) -> int:
    queries = (
        _select_active_labels(table, func.count()).where(table.question_id == question_id)
        for table in (Rating, ImportedMos, Vote)
    )
    return sum(session.scalar(query) or 0 for query in queries)


def _count_item_labels(session: Session, item_ids: Select[Any]) -> int:
    queries = (
        select(func.count()).where(Rating.item_id.in_(item_ids)),
        select(func.count()).where(ImportedMos.item_id.in_(item_ids)),
        select(func.count()).where(or_(Vote.a_item_id.in_(item_ids), Vote.b_item_id.in_(item_ids))),
    )
    return sum(session.scalar(query) or 0 for query in queries)


def count_video_labels(session: Session, video_ids: Iterable[int]) -> int:
    """Count the videos' labels for every question."""
    return _count_item_labels(session, select(Item.id).where(Item.video_id.in_(select_values(video_ids))))


def count_pending_labels(session: Session) -> int:
    """Count the labels whose video has not been added yet."""
    return _count_item_labels(session, select(Item.id).filter_by(video_id=None))


def list_mean_values(
    session: Session, question_id: int, table: type[Rating | ImportedMos], video_ids: Iterable[int] | None = None
) -> Rows:
    """Return each video's id, mean value and number of values."""
    query = _select_active_labels(table, Item.video_id, func.avg(table.value), func.count(), video_ids=video_ids)
    # For a few videos, + 0 disables the index on question_id, which would scan all of the question's labels.
    question_column = table.question_id if video_ids is None else table.question_id + 0
    return session.execute(query.where(question_column == question_id).group_by(Item.video_id)).all()


def list_ratings(session: Session, question_id: int, batch_id: int, include_excluded: bool = False) -> Rows:
    """Return each rating's video id, rater name and value."""
    query = _select_active_labels(Rating, Item.video_id, Rater.name, Rating.value, include_excluded=include_excluded)
    query = query.join(Rater, Rater.id == Rating.rater_id)
    return session.execute(query.where(Rating.question_id == question_id, Item.batch_id == batch_id)).all()


def list_votes(
    session: Session,
    question_id: int,
    video_ids: Iterable[int] | None = None,
    batch_id: int | None = None,
    include_excluded: bool = False,
) -> Rows:
    """Return each vote's two video ids, its preference for the first, its rater name, and whether it was sighted."""
    columns = (Item.video_id, SECOND_ITEM.video_id, Vote.value, Rater.name, Vote.sighted)
    query = _select_active_labels(Vote, *columns, video_ids=video_ids, include_excluded=include_excluded)
    query = query.join(Rater, Rater.id == Vote.rater_id).where(Vote.question_id == question_id)
    return session.execute(query.where(Item.batch_id == batch_id) if batch_id else query).all()


def list_model_scores(session: Session, video_ids: Iterable[int] | None = None) -> Rows:
    """Return each score's model, whether higher is better, video id and value. The latest import is last."""
    columns = (ImportedScore.model, ImportedScore.higher_is_better, Item.video_id, ImportedScore.value)
    query = _select_active_labels(ImportedScore, *columns, video_ids=video_ids)
    return session.execute(query.order_by(ImportedScore.id)).all()


def list_answered_video_ids(session: Session, rater_id: int) -> set[tuple[int, ...]]:
    """Return the rated videos as 1-tuples, and the voted pairs as sorted 2-tuples."""
    ratings = _select_active_labels(Rating, Item.video_id, include_excluded=True).where(Rating.rater_id == rater_id)
    votes = _select_active_labels(Vote, Item.video_id, SECOND_ITEM.video_id, include_excluded=True)
    rows = [*session.execute(ratings), *session.execute(votes.where(Vote.rater_id == rater_id))]
    return {tuple(sorted(row)) for row in rows}
