"""Queries about batches, and the items and raters that their labels refer to."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.orm import Session

from .rows import select_values
from .tables import Batch, Item, Rater, Rating, Vote

KEY_COLUMNS: dict[str, tuple[str, ...]] = {  # the unique key of each table of labels
    "ratings": ("question_id", "rater_id", "item_id", "repeat"),
    "votes": ("question_id", "rater_id", "a_item_id", "b_item_id", "repeat"),
    "imported_mos": ("question_id", "item_id"),
    "imported_scores": ("model", "item_id"),
}


def upsert_label(session: Session, table: type[Rating | Vote], **columns: Any) -> None:
    """Insert an answer, or overwrite the same rater's earlier answer."""
    statement = insert(table).values(columns)
    new_values = {name: statement.excluded[name] for name in ("value", "created")} | {"import_id": None}
    session.execute(statement.on_conflict_do_update(KEY_COLUMNS[table.__tablename__], set_=new_values))


def get_ids_by_name(session: Session, table: type[Item | Rater], batch_id: int) -> dict[str, int]:
    return dict(session.execute(select(table.name, table.id).filter_by(batch_id=batch_id)).all())


def get_or_create_ids(
    session: Session, table: type[Item | Rater], batch_id: int, names: Iterable[str]
) -> dict[str, int]:
    """Insert the `names` that the batch lacks, and return the ids of all its items or raters."""
    if rows := [{"batch_id": batch_id, "name": name} for name in names]:
        session.connection().execute(insert(table).on_conflict_do_nothing(), rows)
    return get_ids_by_name(session, table, batch_id)


def find_batch_by_uid(session: Session, uid: str) -> Batch | None:
    return session.scalar(select(Batch).filter_by(uid=uid))


def list_item_links(session: Session, batch_id: int) -> Sequence[tuple[int, str, int | None]]:
    """Return the id, name and video id of each item."""
    return session.execute(select(Item.id, Item.name, Item.video_id).filter_by(batch_id=batch_id)).all()


def link_items(session: Session, batch_id: int, links: Mapping[int, tuple[int | None, dict[str, str]]]) -> None:
    """Set the video id and metadata of the items in `links` that have no video yet."""
    pending_ids = session.scalars(select(Item.id).filter_by(batch_id=batch_id, video_id=None))
    rows = [{"id": id_, "video_id": links[id_][0], "facts": links[id_][1]} for id_ in pending_ids if id_ in links]
    if rows:
        session.execute(update(Item), rows)


def exclude_raters(session: Session, rater_ids: Iterable[int]) -> None:
    session.execute(update(Rater).where(Rater.id.in_(select_values(rater_ids))).values(excluded=True))


def list_video_ids_of_other_batches(session: Session, batch_ids: Iterable[int]) -> set[int | None]:
    return set(session.scalars(select(Item.video_id).where(Item.batch_id.not_in(batch_ids)).distinct()))


def list_pending_items(session: Session) -> Sequence[Item]:
    """Return the items whose video has not been added yet."""
    return session.scalars(select(Item).filter_by(video_id=None)).all()
