"""The tables of questions, batches, labels and imports."""

import secrets
from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from .base import Base, BatchId, CreationTime, DefaultFalse, Id, ImportId, ItemId, QuestionId, RaterId


class Question(Base):
    __tablename__ = "questions"
    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    low: Mapped[float]
    high: Mapped[float]
    higher_is_better: Mapped[bool]


class Batch(Base):
    """The labels of one study or one import."""

    __tablename__ = "batches"
    id: Mapped[Id]
    kind: Mapped[str]  # "study" or "import"
    name: Mapped[str]
    key: Mapped[str] = mapped_column(unique=True)
    path: Mapped[str | None]  # of the file that was last imported into this batch
    file_signature: Mapped[str | None]  # that file's size and modification time
    # The same in every workspace that its labels are exported to. The letter keeps spreadsheets from seeing a number.
    uid: Mapped[str] = mapped_column(default=lambda: f"b{secrets.token_hex(8)}", server_default="")
    removed: Mapped[DefaultFalse]
    created: Mapped[CreationTime]


class Item(Base):
    """A video as a batch names it. Labels refer to items, so they can be stored before their video is added."""

    __tablename__ = "items"
    __table_args__ = (UniqueConstraint("batch_id", "name"),)
    id: Mapped[Id]
    batch_id: Mapped[BatchId]
    name: Mapped[str]
    video_id: Mapped[int | None] = mapped_column(ForeignKey("videos.id"), index=True)
    facts: Mapped[dict[str, str] | None]  # the hash, file name and tags that its table gave


class Rater(Base):
    __tablename__ = "raters"
    __table_args__ = (UniqueConstraint("batch_id", "name"),)
    id: Mapped[Id]
    batch_id: Mapped[BatchId]
    name: Mapped[str]
    key: Mapped[str | None] = mapped_column(index=True)  # of the rater's current session in a study
    resume_token: Mapped[str | None]  # the secret in the rater's cookie and personal link
    excluded: Mapped[DefaultFalse]  # from results and training; the labels are retained
    reviewed: Mapped[DefaultFalse]  # the owner has set `excluded`, so attention checks no longer change it
    watched_until: Mapped[float | None]  # the earliest Unix time at which the last answered trial can have ended


class Rating(Base):
    """One person's answer about one video."""

    __tablename__ = "ratings"
    __table_args__ = (UniqueConstraint("question_id", "rater_id", "item_id", "repeat"),)
    id: Mapped[Id]
    question_id: Mapped[QuestionId]
    rater_id: Mapped[RaterId]
    item_id: Mapped[ItemId]
    repeat: Mapped[int] = mapped_column(default=0)  # some studies show a rater one video twice
    value: Mapped[float]
    created: Mapped[CreationTime]
    import_id: Mapped[ImportId]


class Vote(Base):
    """One person's answer about a pair."""

    __tablename__ = "votes"
    __table_args__ = (UniqueConstraint("question_id", "rater_id", "a_item_id", "b_item_id", "repeat"),)
    id: Mapped[Id]
    question_id: Mapped[QuestionId]
    rater_id: Mapped[RaterId]
    a_item_id: Mapped[ItemId]
    b_item_id: Mapped[ItemId]
    repeat: Mapped[int] = mapped_column(default=0)
    value: Mapped[float]  # 1 for A, 0 for B, 0.5 for a tie, and quarters between
    sighted: Mapped[DefaultFalse]  # not blind: cast beside the names and the model's verdict
    created: Mapped[CreationTime]
    import_id: Mapped[ImportId]


class ImportedMos(Base):
    """A mean of ratings that were collected elsewhere."""

    __tablename__ = "imported_mos"
    __table_args__ = (UniqueConstraint("question_id", "item_id"),)
    id: Mapped[Id]
    question_id: Mapped[QuestionId]
    item_id: Mapped[ItemId]
    value: Mapped[float]
    import_id: Mapped[ImportId]


class ImportedScore(Base):
    """Another model's score, such as VMAF. It is shown, and never trained on."""

    __tablename__ = "imported_scores"
    __table_args__ = (UniqueConstraint("model", "item_id"),)
    id: Mapped[Id]
    model: Mapped[str]
    higher_is_better: Mapped[bool]
    item_id: Mapped[ItemId]
    value: Mapped[float]
    import_id: Mapped[ImportId]


class Import(Base):
    """One import of a file, with the data that is needed to undo it."""

    __tablename__ = "imports"
    __table_args__ = ({"sqlite_autoincrement": True},)  # a stale page must never undo a later import with its id
    id: Mapped[Id]
    name: Mapped[str]
    added: Mapped[int]
    changed: Mapped[int]
    removed: Mapped[int] = mapped_column(server_default="0")
    batch_ids: Mapped[list[int]]
    replaced: Mapped[dict[str, Any]]  # the undo log, which db/imports.py describes
    created: Mapped[CreationTime]
