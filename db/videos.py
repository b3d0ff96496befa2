"""Queries about video content. Files and their tags are in `video_files`."""

import secrets
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import func, select, update
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.orm import Session

from . import settings
from .rows import select_values
from .tables import Video

IS_ACTIVE = ~Video.replaced & ~Video.removed
REVISION_SETTING = "edition"
MIN_HASH_PREFIX_LENGTH = 12


def get_library_revision(session: Session) -> str:
    """Return a cache key that changes whenever any process changes a video, a tag or a score."""
    return settings.get_setting(session, REVISION_SETTING)


def bump_library_revision(session: Session) -> None:
    settings.set_setting(session, REVISION_SETTING, secrets.token_hex(8))


def get_or_create_video(session: Session, content_hash: str, **defaults: Any) -> tuple[Video, bool]:
    """Return the video with `content_hash`, and whether it was created."""
    statement = insert(Video).values(hash=content_hash, **defaults).on_conflict_do_nothing().returning(Video.id)
    is_created = session.scalar(statement) is not None
    return session.scalars(select(Video).filter_by(hash=content_hash)).one(), is_created


def count_videos(session: Session, demo_only: bool) -> int:
    """Count the videos, including removed ones."""
    query = select(func.count()).select_from(Video)
    return session.scalar(query.where(Video.demo) if demo_only else query) or 0


def list_videos(session: Session, removed_too: bool = False) -> Sequence[Video]:
    query = select(Video) if removed_too else select(Video).where(~Video.removed)
    return session.scalars(query.order_by(Video.id)).all()


def get_videos_by_id(session: Session, video_ids: Iterable[int]) -> dict[int, Video]:
    return {video.id: video for video in session.scalars(select(Video).where(Video.id.in_(select_values(video_ids))))}


def find_by_hash_prefix(session: Session, prefix: str) -> Video | None:
    if len(prefix) < MIN_HASH_PREFIX_LENGTH:
        return None
    return session.scalar(select(Video).where(Video.hash.between(prefix, f"{prefix}~")))


def get_ids_by_hash(session: Session, hashes: Iterable[str]) -> dict[str, int]:
    return dict(session.execute(select(Video.hash, Video.id).where(Video.hash.in_(select_values(hashes)))).all())


def list_without_stream_size(session: Session) -> Sequence[Video]:
    """Return the active videos, other than stills, that were recorded before the video stream was measured."""
    stream_bytes, frame_count = (func.json_extract(Video.info, f"$.{key}") for key in ("stream_bytes", "frames"))
    return session.scalars(select(Video).where(stream_bytes.is_(None), frame_count > 1, IS_ACTIVE)).all()


def update_contents(session: Session, rows: Sequence[dict[str, Any]]) -> None:
    """Write `rows`, each of which has an `id` and columns that describe the content, such as `info`."""
    session.execute(update(Video), rows)
    bump_library_revision(session)
