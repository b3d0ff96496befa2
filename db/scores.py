"""Queries about the stored scores of the library's videos."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, String, and_, func, select, type_coerce
from sqlalchemy.orm import Session

from .rows import select_values
from .tables import Item, Score, Video
from .tables.scores import LOSS_COLUMNS
from .videos import IS_ACTIVE, bump_library_revision

SCORE_ROW_COLUMNS = (
    "video_id",
    "motion",
    "faults",
    "quality",
    "deviation",
    "mos_deviation",
    "unfamiliar",
    *LOSS_COLUMNS,
)
type ScoreRow = tuple[Any, ...]  # one value for each of SCORE_ROW_COLUMNS, with `faults` as JSON text


def get_scores(session: Session, scorer_id: str, ids: Iterable[int]) -> dict[int, Score]:
    query = select(Score).where(Score.scorer_id == scorer_id, Score.video_id.in_(select_values(ids)))
    return {score.video_id: score for score in session.scalars(query)}


def list_unscored_hashes(session: Session, scorer_id: str) -> dict[str, int]:
    """Return the id by content hash of each video without a score. Removed ones count, since they may be restored."""
    scored_ids = select(Score.video_id).filter_by(scorer_id=scorer_id)
    query = select(Video.hash, Video.id).where(Video.id.not_in(scored_ids))
    return dict(session.connection().execute(query).all())


def list_video_hashes(session: Session) -> Sequence[str]:
    return session.connection().execute(select(Video.hash).order_by(Video.id)).scalars().all()


def insert_scores(session: Session, scorer_id: str, rows: Iterable[ScoreRow]) -> None:
    """This bypasses SQLAlchemy's parameter processing, which takes longer than the insert itself."""
    columns = ("scorer_id", *SCORE_ROW_COLUMNS)
    statement = f"INSERT OR IGNORE INTO scores ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    session.connection().exec_driver_sql(statement, [(scorer_id, *row) for row in rows])
    bump_library_revision(session)


def list_score_details(session: Session, scorer_id: str) -> list[tuple[Any, ...]]:
    """Return id, hash, faults as JSON text, mos_deviation, motion and LOSS_COLUMNS for each scored video."""
    losses = (getattr(Score, name) for name in LOSS_COLUMNS)
    columns = (Video.id, Video.hash, type_coerce(Score.faults, String), Score.mos_deviation, Score.motion, *losses)
    return list(map(tuple, session.connection().execute(_select_scored_videos(scorer_id, *columns)).all()))


def _match_score(scorer_id: str) -> ColumnElement[bool]:
    return and_(Score.video_id == Video.id, Score.scorer_id == scorer_id)


def _select_scored_videos(scorer_id: str, *columns: Any) -> Select[*tuple[Any, ...]]:
    return select(*columns).select_from(Video).join(Score, _match_score(scorer_id)).where(IS_ACTIVE)


def list_snapshot_rows(session: Session, scorer_id: str, batch_id: int | None = None) -> list[tuple[Any, ...]]:
    """Return a row per scored video or, with `batch_id`, per video of that batch, with quality 3 if it is unscored."""
    video_columns = (Video.id, Video.source, Video.system, Video.demo, Video.kilobits)
    query = _select_scored_videos(scorer_id, *video_columns, Score.quality, Score.unfamiliar)
    if batch_id:
        query = (
            select(*video_columns, func.coalesce(Score.quality, 3), Score.unfamiliar)
            .outerjoin(Score, _match_score(scorer_id))
            .where(IS_ACTIVE, Video.id.in_(select(Item.video_id).filter_by(batch_id=batch_id)))
        )
    return list(map(tuple, session.connection().execute(query).all()))


def list_sorted_video_ids(session: Session, scorer_id: str) -> Sequence[int]:
    """Return the ids of the scored videos, the best first."""
    query = _select_scored_videos(scorer_id, Video.id).order_by(Score.quality.desc())
    return session.connection().execute(query).scalars().all()
