"""Detecting files that were overwritten since they were added, and scoring their new content."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from ...db import video_files, videos
from ..files import get_stat_signature, is_file_unchanged
from ..raw_formats import restore_raw_format
from ..workspace.jobs import Progress
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .bitrates import correct_stored_bitrates
from .videos import add_videos


def refresh_files(workspace: Workspace, role: Role, progress: Progress) -> list[str]:
    """Add again each active file whose size or modification time has changed, and return notes for the user."""
    role.require(Role.OWNER, "add videos")
    correct_stored_bitrates(workspace, progress)
    with workspace.sessions() as session:
        rows = video_files.list_locations(session)
        modified = {path: video_id for video_id, path, stamp in rows if _was_modified(path, stamp)}
        videos_by_id = videos.get_videos_by_id(session, modified.values())
    old_video_ids = {
        restore_raw_format(Path(path), videos_by_id[video_id].info): video_id for path, video_id in modified.items()
    }
    if not old_video_ids:
        return []
    result = add_videos(workspace, role, old_video_ids, progress, infer_layout=False)
    names = [file.name for path, file in result.files_by_path.items() if file.video_id != old_video_ids[path]]
    notes = [f"{_describe_files(names)} changed on disk and {_conjugate_be(names)} scored again."] if names else []
    return notes + [failure.error for failure in result.failures[:1]]


def exclude_changed_files(files: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows of the snapshot `files` whose scores still describe the file, and a note about the others."""
    is_changed = pd.Series(
        [
            _was_modified(path, stamp) and not is_file_unchanged(Path(path), content_hash, stamp)
            for path, stamp, content_hash in files[["path", "stamp", "hash"]].to_numpy().tolist()
        ],
        files.index,
        dtype=bool,
    )
    names = files.loc[is_changed, "name"].tolist()
    note = (
        f"{_describe_files(names)} changed on disk after scoring and {_conjugate_be(names)} left out." if names else ""
    )
    return files[~is_changed], [note] if note else []


def _was_modified(path: str, stamp: str) -> bool:
    """A copy inside the workspace never changes, and a missing file keeps the score of the content that it had."""
    with suppress(OSError):
        return (file_path := Path(path)).is_absolute() and get_stat_signature(file_path) != stamp
    return False


def _describe_files(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{len(names)} files, such as {names[0]},"


def _conjugate_be(names: list[str]) -> str:
    return "was" if len(names) == 1 else "were"
