"""The tables of studies and their trials."""

import secrets
from typing import Any

from sqlalchemy import JSON, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from .base import Base, Id, RaterId


class Study(Base):
    """The configuration and link of a batch whose labels come from raters."""

    __tablename__ = "studies"
    batch_id: Mapped[int] = mapped_column(ForeignKey("batches.id"), primary_key=True)
    link: Mapped[str | None] = mapped_column(unique=True)  # None while it is revoked
    config: Mapped[dict[str, Any]] = mapped_column("design")
    question_ids: Mapped[list[int]]
    reference_ids: Mapped[dict[str, int]] = mapped_column(JSON, default=dict, server_default="{}")  # by video id
    practice_trials: Mapped[list[list[int]]] = mapped_column(JSON, default=list, server_default="[]")  # video ids


class Trial(Base):
    """One presentation to one rater. Trials are presented in the order of their ids, with A on the left."""

    __tablename__ = "trials"
    __table_args__ = (Index(None, "rater_id"),)
    id: Mapped[Id]
    key: Mapped[str] = mapped_column(unique=True, default=lambda: secrets.token_urlsafe(12))
    rater_id: Mapped[RaterId]
    kind: Mapped[str]  # "practice", "trial" or "check"
    a_video_id: Mapped[int] = mapped_column(ForeignKey("videos.id"))
    b_video_id: Mapped[int | None] = mapped_column(ForeignKey("videos.id"))
    degraded_side: Mapped[str | None] = mapped_column("wrecked")  # of an attention check: "a" or "b"
    outcome: Mapped[str | None]  # "answered", "flagged" or "failed"; None while it is pending
    requested_at: Mapped[float | None]  # the Unix time of the first request for one of its clips
    playback: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))  # a `PlaybackReport`
