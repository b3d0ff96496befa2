"""The tables of videos and their files."""

from typing import Any

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from .base import Base, CreationTime, DefaultFalse, Id

TAG_COLUMNS = ("source", "system", "prompt")


class Video(Base):
    """One content, identified by its hash. Features, scores and labels belong to it."""

    __tablename__ = "videos"
    __table_args__ = (Index("ix_videos_removed", "id", sqlite_where=text("removed = 1")),)
    id: Mapped[Id]
    hash: Mapped[str] = mapped_column(unique=True)
    info: Mapped[dict[str, Any]]
    kilobits: Mapped[float | None]  # per second; derived from `info`, for sorting and ranking
    created: Mapped[CreationTime]
    replaced: Mapped[bool] = mapped_column(default=False)  # all of its files were overwritten; only its labels count
    # Copied from its primary file by `video_files.save_files`. A replaced video keeps the last values.
    name: Mapped[str]
    path: Mapped[str] = mapped_column(index=True)
    stamp: Mapped[str]
    source: Mapped[str | None] = mapped_column(index=True)
    system: Mapped[str | None]
    prompt: Mapped[str | None]
    removed: Mapped[DefaultFalse]  # all of its files are removed, so its labels do not count
    demo: Mapped[bool] = mapped_column(default=False)


class VideoFile(Base):
    """One file of the library, with its tags. Byte-identical files share one `Video`."""

    __tablename__ = "video_files"
    id: Mapped[Id]
    video_id: Mapped[int] = mapped_column(ForeignKey("videos.id"), index=True)  # changes when the file is overwritten
    name: Mapped[str]
    origin: Mapped[str] = mapped_column(index=True)  # the absolute path that it was added from, or an upload's name
    path: Mapped[str]  # where it is read: `origin`, or a copy relative to the workspace
    stamp: Mapped[str]  # the size and modification time of `path` when its hash was last verified
    source: Mapped[str | None]
    system: Mapped[str | None]
    prompt: Mapped[str | None]
    extra_tags: Mapped[dict[str, str]] = mapped_column(default=dict)
    tag_priorities: Mapped[dict[str, Any]] = mapped_column(default=dict)  # tag name → `video_files.TagPriority`
    removed: Mapped[DefaultFalse]
    demo: Mapped[DefaultFalse]

    @property
    def tags(self) -> dict[str, str]:
        """Every tag that has a value, by name."""
        return {name: value for name in TAG_COLUMNS if (value := getattr(self, name))} | self.extra_tags
