"""The query behind a score threshold: every active file with its score and its properties."""

from typing import Any

from sqlalchemy import and_, select
from sqlalchemy.orm import Session

from .tables import Score, Video, VideoFile

AUDIT_COLUMNS: dict[str, Any] = {
    "file_id": VideoFile.id,
    "file": VideoFile.origin,
    "name": VideoFile.name,
    "path": VideoFile.path,
    "stamp": VideoFile.stamp,
    "demo": VideoFile.demo,
    "source": VideoFile.source,
    "system": VideoFile.system,
    "hash": Video.hash,
    "width": Video.info["width"].as_integer(),
    "height": Video.info["height"].as_integer(),
    "frame_count": Video.info["frames"].as_integer(),
    "duration": Video.info["seconds"].as_float(),
    "quality": Score.quality,
    "mos_deviation": Score.mos_deviation,
    "motion": Score.motion,
    "faults": Score.faults,
}


def list_audit_rows(session: Session, scorer_id: str) -> list[tuple[Any, ...]]:
    """Return the `AUDIT_COLUMNS` of each active file, in the order of addition. An unscored file has null scores."""
    has_score = and_(Score.video_id == VideoFile.video_id, Score.scorer_id == scorer_id)
    query = select(*AUDIT_COLUMNS.values()).select_from(VideoFile).join(Video).outerjoin(Score, has_score)
    return list(map(tuple, session.connection().execute(query.where(~VideoFile.removed).order_by(VideoFile.id))))
