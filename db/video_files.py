"""Queries that look up and change the library's files and their tags.

A `Video` repeats the columns of its primary file, so that code which works on content needs no join. Every change
to a file goes through this module, which keeps that copy current.
"""

from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from .rows import select_values
from .tables import TAG_COLUMNS, Video, VideoFile
from .videos import bump_library_revision

COPIED_COLUMNS = ("name", "path", "stamp", *TAG_COLUMNS, "removed", "demo")
PRIMARY_FIRST = (VideoFile.removed, VideoFile.demo.desc(), VideoFile.id)

# File id → tag name → [old value, old priority, new value]. It can be stored as JSON.
type TagChanges = dict[str, dict[str, list[Any]]]


class TagPriority(IntEnum):
    """Who set a tag. A tag is overwritten only at the same priority or a higher one."""

    LAYOUT = 1
    PATTERN = 2
    USER = 3


def get_files_by_id(session: Session, file_ids: Iterable[int]) -> dict[int, VideoFile]:
    query = select(VideoFile).where(VideoFile.id.in_(select_values(file_ids)))
    return {file.id: file for file in session.scalars(query)}


def get_files_by_origin(session: Session, origins: Iterable[str]) -> dict[str, VideoFile]:
    query = select(VideoFile).where(VideoFile.origin.in_(select_values(origins)))
    return {file.origin: file for file in session.scalars(query)}


def list_files_of_videos(session: Session, video_ids: Iterable[int]) -> Sequence[VideoFile]:
    """Return the files that have the content of `video_ids`. Each video's primary file precedes its others."""
    query = select(VideoFile).where(VideoFile.video_id.in_(select_values(video_ids)))
    return session.scalars(query.order_by(*PRIMARY_FIRST)).all()


def get_primary_file_ids(session: Session, video_ids: Iterable[int]) -> dict[int, int]:
    """Return the id of each video's primary file. A video whose files were all overwritten has none."""
    return {file.video_id: file.id for file in reversed(list_files_of_videos(session, video_ids))}


def list_names(session: Session, removed: bool) -> Sequence[tuple[int, int, str]]:
    """Return the id, video id and origin of each file."""
    query = select(VideoFile.id, VideoFile.video_id, VideoFile.origin).filter_by(removed=removed)
    return session.execute(query).all()


def list_locations(session: Session) -> Sequence[tuple[int, str, str]]:
    """Return the video id, path and stamp of each active file."""
    return session.execute(select(VideoFile.video_id, VideoFile.path, VideoFile.stamp).filter_by(removed=False)).all()


def list_by_system(session: Session, systems: Iterable[str]) -> Sequence[tuple[int, str | None, str | None]]:
    """Return the video id, system and source of each active file of `systems`."""
    query = select(VideoFile.video_id, VideoFile.system, VideoFile.source)
    return session.execute(query.where(VideoFile.system.in_(select_values(systems)), ~VideoFile.removed)).all()


def save_files(session: Session, files: Sequence[VideoFile], previous_video_ids: Iterable[int] = ()) -> None:
    """Write new or modified `files`. `previous_video_ids` are the contents that any of them no longer has."""
    if not files:
        return
    session.add_all(files)
    session.flush()
    video_ids = {*previous_video_ids, *(file.video_id for file in files)}
    rows: dict[int, dict[str, Any]] = {video_id: {"replaced": True} for video_id in video_ids}
    for file in reversed(list_files_of_videos(session, video_ids)):
        rows[file.video_id] = {"replaced": False} | {name: getattr(file, name) for name in COPIED_COLUMNS}
    session.execute(update(Video), [{"id": video_id, **columns} for video_id, columns in rows.items()])
    bump_library_revision(session)


def update_files(session: Session, columns_by_id: Mapping[int, Mapping[str, Any]]) -> None:
    """Set the given columns of each file. Unknown ids are ignored."""
    files = list(get_files_by_id(session, columns_by_id).values())
    for file in files:
        for name, value in columns_by_id[file.id].items():
            setattr(file, name, value)
    save_files(session, files)


def relocate_contents(session: Session, paths_by_video_id: Mapping[int, str]) -> None:
    """Make each video, and all of its files, read from a new path."""
    for video_id, path in paths_by_video_id.items():  # a video with no file keeps its own columns
        session.execute(update(Video).filter_by(id=video_id).values(path=path))
    files = list_files_of_videos(session, paths_by_video_id)
    update_files(session, {file.id: {"path": paths_by_video_id[file.video_id]} for file in files})


def set_tags(
    session: Session, tags_by_id: Mapping[int, Mapping[str, str]], priority: TagPriority, overwrite: bool = True
) -> TagChanges:
    """Set the tags of each file, except those that were set at a higher priority. An empty value clears a tag.

    With `overwrite=False`, only tags that were never set are filled in. Returns the values that changed.
    """
    changes: TagChanges = {}
    modified_files = {}
    for file in get_files_by_id(session, (file_id for file_id, tags in tags_by_id.items() if tags)).values():
        old_tags = file.tags
        for name, value in tags_by_id[file.id].items():
            old_value, old_priority, new_value = old_tags.get(name), file.tag_priorities.get(name, 0), value or None
            is_writable = old_priority <= priority if overwrite else not (old_value or old_priority)
            if is_writable and (old_value, old_priority) != (new_value, priority):
                _write_tag(file, name, new_value, priority)
                modified_files[file.id] = file
                if old_value != new_value:
                    changes.setdefault(str(file.id), {})[name] = [old_value, old_priority, new_value]
    save_files(session, list(modified_files.values()))
    return changes


def restore_tags(session: Session, changes: TagChanges) -> None:
    """Revert the `changes` that `set_tags` returned. A tag that was changed again since then keeps its value."""
    files = list(get_files_by_id(session, map(int, changes)).values())
    for file in files:
        for name, (old_value, old_priority, new_value) in changes[str(file.id)].items():
            if file.tags.get(name) == new_value:
                _write_tag(file, name, old_value, old_priority)
    save_files(session, files)


def _write_tag(file: VideoFile, name: str, value: str | None, priority: int) -> None:
    if name in TAG_COLUMNS:
        setattr(file, name, value)
    else:
        file.extra_tags = {key: text for key, text in (file.extra_tags | {name: value}).items() if text}
    file.tag_priorities = file.tag_priorities | {name: int(priority)}
