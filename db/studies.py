"""Queries about studies, their raters and their trials."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session, aliased

from .tables import Batch, Item, Rater, Rating, Score, ScorerRecord, Study, Trial, Video, VideoFile, Vote
from .videos import IS_ACTIVE

VideoIds = tuple[int, ...]  # one video, or a pair with the lower id first


class TrialRow(NamedTuple):
    id: int
    rater_id: int
    kind: str
    video_ids: VideoIds
    outcome: str | None
    is_active: bool  # false if one of its videos has been removed or replaced
    is_demo: bool
    stalled: bool


def list_studies(session: Session) -> Sequence[Study]:
    """Return all studies, newest first."""
    return session.scalars(select(Study).order_by(Study.batch_id.desc())).all()


def find_by_link(session: Session, link: str) -> Study | None:
    return session.scalar(select(Study).join(Batch).where(Study.link == link, ~Batch.removed))


def list_pool_rows(session: Session, batch_id: int | None) -> list[tuple[Any, ...]]:
    """Return the id, source, system, demo flag and quality of the active videos of `batch_id`, or of the library.

    The quality is the mean of the stored scores (3 if there is none), so no model has to be loaded.
    """
    scores = select(func.avg(Score.quality)).where(
        Score.scorer_id.in_(select(ScorerRecord.id)), Score.video_id == Video.id
    )
    quality = func.coalesce(scores.scalar_subquery(), 3.0)
    query = select(Video.id, Video.source, Video.system, Video.demo, quality).where(IS_ACTIVE).order_by(Video.id)
    if batch_id is not None:
        query = query.where(Video.id.in_(select(Item.video_id).filter_by(batch_id=batch_id)))
    return list(map(tuple, session.connection().execute(query)))


def list_file_tags(session: Session) -> list[tuple[Any, ...]]:
    """Return the video id, source and system of each active file. Identical files may have different tags."""
    query = select(Video.id, VideoFile.source, VideoFile.system).join(VideoFile, VideoFile.video_id == Video.id)
    return list(map(tuple, session.connection().execute(query.where(IS_ACTIVE, ~VideoFile.removed))))


def list_raters(session: Session, batch_id: int) -> Sequence[Rater]:
    return session.scalars(select(Rater).filter_by(batch_id=batch_id).order_by(Rater.id)).all()


def find_rater(session: Session, batch_id: int, session_key: str) -> Rater | None:
    return session.scalar(select(Rater).filter_by(batch_id=batch_id, key=session_key))


def find_trial(session: Session, batch_id: int, key: str) -> Trial | None:
    return session.scalar(select(Trial).join(Rater).where(Trial.key == key, Rater.batch_id == batch_id))


def list_trials(session: Session, batch_id: int, rater_id: int | None = None) -> list[TrialRow]:
    """Return the trials of a study, or of one of its raters, in presentation order."""
    a_video, b_video = aliased(Video), aliased(Video)
    is_inactive = a_video.removed | a_video.replaced | b_video.removed | b_video.replaced
    stall_count = func.json_extract(Trial.playback, "$.stall_count")
    query = (
        select(Trial.id, Trial.rater_id, Trial.kind, a_video.id, b_video.id, Trial.outcome)
        .add_columns(is_inactive, a_video.demo, stall_count)
        .select_from(Trial)
        .join(Rater)
        .join(a_video, a_video.id == Trial.a_video_id)
        .join(b_video, b_video.id == func.coalesce(Trial.b_video_id, Trial.a_video_id))
        .where(Rater.batch_id == batch_id if rater_id is None else Trial.rater_id == rater_id)
        .order_by(Trial.id)
    )
    return [
        TrialRow(trial_id, rater, kind, tuple(sorted({a_id, b_id})), outcome, not inactive, demo, bool(stalls))
        for trial_id, rater, kind, a_id, b_id, outcome, inactive, demo, stalls in session.connection().execute(query)
    ]


def list_finished_trials(session: Session, batch_id: int) -> Sequence[tuple[Trial, Rater]]:
    query = select(Trial, Rater).join(Rater).where(Rater.batch_id == batch_id, Trial.outcome.is_not(None))
    return session.execute(query.order_by(Rater.id, Trial.id)).all()


def delete_pending_trials(session: Session, trial_ids: Sequence[int]) -> None:
    session.execute(delete(Trial).where(Trial.id.in_(trial_ids), Trial.outcome.is_(None)))


def count_labels(session: Session, batch_id: int) -> int:
    rater_ids = select(Rater.id).filter_by(batch_id=batch_id)
    queries = (select(func.count()).where(table.rater_id.in_(rater_ids)) for table in (Rating, Vote))
    return sum(session.scalar(query) or 0 for query in queries)


def delete_answers(session: Session, rater_id: int, item_ids: Sequence[int]) -> None:
    """Delete the answers of `rater_id` to all questions about one item, or about one pair of items."""
    if len(item_ids) == 1:
        session.execute(delete(Rating).filter_by(rater_id=rater_id, item_id=item_ids[0]))
    else:
        session.execute(delete(Vote).filter_by(rater_id=rater_id, a_item_id=item_ids[0], b_item_id=item_ids[1]))


def find_videos_by_name(session: Session, name: str) -> Sequence[Video]:
    """Return the active videos whose file name, `system/name`, or hash (12 digits or more) is `name`."""
    is_match = (Video.name == name) | (Video.system + "/" + Video.name == name)
    if len(name) >= 12:
        is_match |= Video.hash.startswith(name, autoescape=True)
    return session.scalars(select(Video).where(IS_ACTIVE, is_match).order_by(Video.id)).all()
