"""Storing one extracted file as a row of `video_files`, and its content as a row of `videos`."""

import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

from sqlalchemy.orm import Session

from ...db import video_files, videos
from ...db.tables import VideoFile
from ..errors import UserError
from ..extraction.tasks import ExtractedVideo
from ..files import compute_content_hash, get_stat_signature, write_atomically
from ..raw_formats import resolve_raw_format
from ..workspace.workspace import Workspace
from .media import is_file_current


@dataclass(frozen=True)
class StoredFile:
    file: VideoFile
    is_new_content: bool
    is_new_file: bool


def get_origin(path: Path) -> str:
    """Return the path that identifies a file. A link to a file is a file of its own, with its own tags."""
    return (path.parent.resolve() / path.name).as_posix()


def store_file(workspace: Workspace, extracted: ExtractedVideo, copy: bool = False, demo: bool = False) -> StoredFile:
    """Insert or update the file's row. A file that was overwritten or moved keeps its tags and its removed flag.

    With `copy`, the file is an upload: it is copied into the workspace, and identified by its name and content.
    """
    name, info = extracted.path.name, extracted.features.info
    origin = name if copy else get_origin(extracted.path)
    # With a bucket, the local disk does not persist.
    needs_copy = copy or workspace.persistent_directory != workspace.local_directory
    path = _copy_into_workspace(workspace, extracted) if needs_copy else origin
    location = {"name": name, "path": path, "stamp": get_stat_signature(workspace.persistent_directory / path)}
    with workspace.write_transaction() as session:
        video, is_new_content = videos.get_or_create_video(session, extracted.hash, info=asdict(info), **location)
        video.info, video.kilobits = asdict(info), info.kilobits_per_second
        same_content = list(video_files.list_files_of_videos(session, [video.id]))
        if copy:
            file = next((file for file in same_content if file.name == name and (file.demo or not demo)), None)
        else:
            file = _find_existing_file(session, origin, same_content)
        is_new_file = file is None
        if file is None:
            file = VideoFile(
                video_id=video.id, origin=origin, demo=demo, removed=video.removed and not demo, **location
            )
        elif not copy:
            file.origin, file.name, file.path, file.stamp = origin, name, path, location["stamp"]
        elif not is_file_current(workspace, video, file):
            file.path, file.stamp = path, location["stamp"]
        previous_video_id, file.video_id = file.video_id, video.id
        video_files.save_files(session, [file], [previous_video_id])
    return StoredFile(file, is_new_content, is_new_file)


def _copy_into_workspace(workspace: Workspace, extracted: ExtractedVideo) -> str:
    if extracted.path.is_dir():
        raise UserError(f"{extracted.path} is a directory of frames, which can't be copied. Encode it as a video file.")
    # A copy is named by the hash of its bytes, which for a raw video is not the video's hash.
    name = compute_content_hash(extracted.path) if resolve_raw_format(extracted.path) else extracted.hash
    destination = workspace.uploads_directory / name
    if not destination.exists():
        with write_atomically(destination) as temporary_path:
            shutil.copyfile(extracted.path, temporary_path)
    return destination.relative_to(workspace.persistent_directory).as_posix()


def _find_existing_file(session: Session, origin: str, same_content: list[VideoFile]) -> VideoFile | None:
    """Return the file at `origin`, or else a file of the same content that has been moved away from its own origin."""
    if file := video_files.get_files_by_origin(session, [origin]).get(origin):
        return file
    moved_files = [file for file in same_content if Path(file.origin).is_absolute() and not Path(file.origin).exists()]
    # If a whole tree was moved, old/a.mp4 and new/a.mp4 must each find their own row.
    return max(moved_files, key=lambda file: Path(file.origin).parts[-2:] == Path(origin).parts[-2:], default=None)
