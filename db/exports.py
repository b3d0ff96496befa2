"""The query for every label with all its metadata, for a lossless export."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import String, func, literal, select, type_coerce
from sqlalchemy.orm import Session, aliased

from .tables import Batch, ImportedMos, ImportedScore, Item, Question, Rater, Rating, Video, VideoFile, Vote
from .video_files import PRIMARY_FIRST

TABLES_BY_KIND: dict[str, Any] = {"rating": Rating, "vote": Vote, "mos": ImportedMos, "score": ImportedScore}
STANDARD_FIELDS = ("hash", "source", "system", "prompt")


def _select_item_columns(prefix: str, item: Any, video: Any) -> list[Any]:
    """Take each field from the item's video or, if that is missing, from the table that named the item."""
    columns = {"item": item.name, "file": func.coalesce(video.name, func.json_extract(item.facts, "$.file"), item.name)}
    for name in STANDARD_FIELDS:
        columns[name] = func.coalesce(getattr(video, name), func.json_extract(item.facts, f"$.{name}"))
    file_tags = select(type_coerce(VideoFile.extra_tags, String)).where(VideoFile.video_id == video.id)
    item_tags = func.json_remove(item.facts, *(f"$.{name}" for name in ("file", *STANDARD_FIELDS)))
    custom_tags = func.coalesce(file_tags.order_by(*PRIMARY_FIRST).limit(1).scalar_subquery(), item_tags)
    columns["tags"] = func.nullif(func.nullif(func.json(custom_tags), "{}"), "null")
    return [column.label(prefix + name) for name, column in columns.items()]


def iterate_labels(session: Session, kind: str) -> Iterator[dict[str, Any]]:
    """Yield the labels of `kind`, including those of removed videos and excluded raters, but not of removed studies."""
    table, other_item, other_video = TABLES_BY_KIND[kind], aliased(Item), aliased(Video)
    query = (
        select(literal(kind).label("kind"), table.value.label("score"), *_select_item_columns("", Item, Video))
        .add_columns(Batch.name.label("batch"), Batch.uid.label("batch_id"))
        .select_from(table)
        .join(Item, Item.id == (Vote.a_item_id if kind == "vote" else table.item_id))
        .outerjoin(Video, Video.id == Item.video_id)
        .join(Batch, Batch.id == Item.batch_id)
        .where(~Batch.removed)
        .order_by(table.id)
    )
    if kind == "score":
        query = query.add_columns(table.model.label("question"), table.higher_is_better)
    else:
        scale = (Question.low.label("scale_low"), Question.high.label("scale_high"), Question.higher_is_better)
        query = query.add_columns(Question.name.label("question"), *scale)
        query = query.join(Question, Question.id == table.question_id)
    if kind in ("rating", "vote"):
        time = type_coerce(table.created, String).label("time_utc")
        query = query.add_columns(Rater.name.label("rater"), Rater.excluded, table.repeat, time)
        query = query.join(Rater, Rater.id == table.rater_id)
    if kind == "vote":
        other_columns = _select_item_columns("other_", other_item, other_video)
        query = query.add_columns((~Vote.sighted).label("blind"), *other_columns)
        query = query.join(other_item, other_item.id == Vote.b_item_id)
        query = query.outerjoin(other_video, other_video.id == other_item.video_id)
    result = session.connection().execute(query)
    names = list(result.keys())
    return (dict(zip(names, row, strict=True)) for row in result)
