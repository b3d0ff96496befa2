"""Queries that sort, search and summarize all files of the library."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Select, String, and_, exists, func, or_, select, true, type_coerce
from sqlalchemy.orm import Session

from .tables import TAG_COLUMNS, Score, Video, VideoFile
from .tables.scores import LOSS_SUFFIX

SORT_COLUMNS: dict[str, Any] = {
    "score": Score.quality,
    "name": VideoFile.name.collate("NOCASE"),
    "source": VideoFile.source.collate("NOCASE"),
    "system": VideoFile.system.collate("NOCASE"),
    "bitrate": Video.kilobits,
}
SNAPSHOT_COLUMNS: dict[str, Any] = {
    "file_id": VideoFile.id,
    "id": VideoFile.video_id,
    "hash": Video.hash,
    "name": VideoFile.name,
    "path": VideoFile.path,
    "stamp": VideoFile.stamp,
    "source": VideoFile.source,
    "system": VideoFile.system,
    "prompt": VideoFile.prompt,
    "extra_tags": type_coerce(VideoFile.extra_tags, String),  # JSON text, which is parsed only when a tag is needed
    "demo": VideoFile.demo,
    "kilobits": Video.kilobits,
    "quality": Score.quality,
    "deviation": Score.deviation,
    "unfamiliar": Score.unfamiliar,
}


def _select_files(scorer_id: str, *columns: Any, with_unscored: bool) -> Select[*tuple[Any, ...]]:
    has_score = and_(Score.video_id == VideoFile.video_id, Score.scorer_id == scorer_id)
    return select(*columns).select_from(VideoFile).join(Video).join(Score, has_score, isouter=with_unscored)


def list_snapshot_rows(session: Session, scorer_id: str) -> list[tuple[Any, ...]]:
    """Return the `SNAPSHOT_COLUMNS` of each active file that has a score."""
    query = _select_files(scorer_id, *SNAPSHOT_COLUMNS.values(), with_unscored=False).where(~VideoFile.removed)
    return list(map(tuple, session.connection().execute(query).all()))


def list_sorted_ids(
    session: Session,
    scorer_id: str,
    order: str,
    descending: bool,
    removed: bool,
    fault_kind: str | None,
    min_losses: Mapping[str, float],
) -> list[tuple[Any, ...]]:
    """Return the id and the video id of each file, sorted by `SORT_COLUMNS[order]`.

    Only files with a fault of `fault_kind`, if given, and at least `min_losses` points lost to each cause are listed.
    """
    query = _select_files(scorer_id, VideoFile.id, VideoFile.video_id, with_unscored=True)
    query = query.where(VideoFile.removed == removed)
    query = query.where(*(getattr(Score, cause + LOSS_SUFFIX) >= points for cause, points in min_losses.items()))
    if fault_kind:
        fault = func.json_each(Score.faults).table_valued("value")
        query = query.where(exists().select_from(fault).where(func.json_extract(fault.c.value, "$.kind") == fault_kind))
    key = SORT_COLUMNS[order].desc() if descending else SORT_COLUMNS[order].asc()
    query = query.order_by(key.nulls_last(), Score.quality.desc(), VideoFile.id)
    return list(map(tuple, session.connection().execute(query)))


def search_files(session: Session, terms: Iterable[str]) -> Sequence[int]:
    """Return the ids of the files that match every term.

    A term matches a substring of the name or of a tag. A term `name=value` also matches that tag's whole value.
    """
    return session.connection().execute(select(VideoFile.id).where(*map(_match_term, terms))).scalars().all()


def _match_term(term: str) -> ColumnElement[bool]:
    # LIKE ignores the case of ASCII letters only.
    spellings = {term} if term.isascii() else {term, term.lower(), term.upper(), term.capitalize()}
    patterns = ["%" + re.sub("([%_/])", r"/\1", spelling) + "%" for spelling in spellings]
    extra_tag = func.json_each(VideoFile.extra_tags).table_valued("key", "value")
    columns = [getattr(VideoFile, name) for name in ("name", *TAG_COLUMNS)]
    conditions = [column.like(pattern, escape="/") for column in columns for pattern in patterns]
    extra_conditions: list[ColumnElement[bool]] = [extra_tag.c.value.like(pattern, escape="/") for pattern in patterns]
    name, separator, value = term.partition("=")
    if separator and name.lower() in TAG_COLUMNS:
        conditions.append(getattr(VideoFile, name.lower()) == value)
    elif separator:
        extra_conditions.append(and_(extra_tag.c.key == name.lower(), extra_tag.c.value == value))
    return or_(*conditions, exists().select_from(extra_tag).where(or_(*extra_conditions)))


def count_removed_files(session: Session) -> int:
    return session.scalar(select(func.count()).select_from(VideoFile).filter_by(removed=True)) or 0


def list_extra_tag_names(session: Session) -> list[str]:
    extra_tag = func.json_each(VideoFile.extra_tags).table_valued("key")
    query = select(extra_tag.c.key).select_from(VideoFile).join(extra_tag, true()).where(~VideoFile.removed)
    return sorted(session.scalars(query.distinct()))
