"""The tables of scorers and their stored scores."""

from typing import Annotated, Any

from sqlalchemy import JSON, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from .base import Base, CreationTime, DefaultFalse

Amount = Annotated[float, mapped_column(server_default="0")]
LOSS_SUFFIX = "_loss"


class ScorerRecord(Base):
    """An immutable chain of heads, each named by the digest of its file."""

    __tablename__ = "scorers"
    id: Mapped[str] = mapped_column(primary_key=True)
    profile: Mapped[str]  # the fingerprint
    profile_name: Mapped[str | None]  # the same across releases; None if release 0.2.0 wrote it for another profile
    built_in_digest: Mapped[str | None]  # of the built-in scorer when this was written, or at the last upgrade
    ranker: Mapped[str | None]
    starter: Mapped[str | None]
    calibration: Mapped[str | None]
    question_id: Mapped[int | None] = mapped_column(ForeignKey("questions.id"))
    created: Mapped[CreationTime]


class ActiveScorer(Base):
    __tablename__ = "active_scorers"
    profile: Mapped[str] = mapped_column(primary_key=True)
    scorer_id: Mapped[str] = mapped_column(ForeignKey("scorers.id"))


class Score(Base):
    """On the scorer's inner scale, 1 to 5, where higher is always better."""

    __tablename__ = "scores"
    __table_args__ = (Index(None, "scorer_id", "quality"),)
    scorer_id: Mapped[str] = mapped_column(ForeignKey("scorers.id"), primary_key=True)
    video_id: Mapped[int] = mapped_column(ForeignKey("videos.id"), primary_key=True)
    quality: Mapped[float]
    deviation: Mapped[float]
    mos_deviation: Mapped[float]
    unfamiliar: Mapped[DefaultFalse]
    motion: Mapped[Amount]
    faults: Mapped[list[dict[str, Any]]] = mapped_column(JSON, server_default="[]")  # kind, start and end
    # The points lost to each cause.
    blur_loss: Mapped[Amount]
    noise_loss: Mapped[Amount]
    compression_loss: Mapped[Amount]
    resolution_loss: Mapped[Amount]
    exposure_loss: Mapped[Amount]
    shake_loss: Mapped[Amount]
    stutter_loss: Mapped[Amount]

    @property
    def causes(self) -> dict[str, float]:
        return {name.removesuffix(LOSS_SUFFIX): getattr(self, name) for name in LOSS_COLUMNS}


LOSS_COLUMNS = tuple(column.name for column in Score.__table__.columns if column.name.endswith(LOSS_SUFFIX))
