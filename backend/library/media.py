"""The files that a browser receives for a video. Derived files are created on first use."""

import mimetypes
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from weakref import WeakValueDictionary

from ...db import video_files, videos
from ...db.tables import Video, VideoFile
from ..errors import UnreadableVideoError, UserError
from ..extraction.pipeline import walk_media_files
from ..files import compute_video_hash, get_input_size, get_stat_signature, is_file_unchanged, write_atomically
from ..raw_formats import is_single_input, restore_raw_format
from ..video import playback
from ..video.isolation import compute_decode_timeout, run_in_subprocess
from ..video.sample import VideoInfo
from ..workspace.roles import Role
from ..workspace.workspace import Workspace

ROUTE = "media"
MIN_TRANSCODE_PIXELS_PER_SECOND = 5e6
MAX_CONCURRENT_TRANSCODES = 4
MAX_SEARCHED_DIRECTORIES, MAX_SEARCHED_FILES = 200, 5000
CHANGED_STAMP = "changed"  # stored in place of the stat signature once a file is known to have other content

_transcode_slots = threading.Semaphore(MAX_CONCURRENT_TRANSCODES)  # limits the process, whatever the workspace


@dataclass(frozen=True)
class PlaybackSource:
    url: str  # its frame times are at url/frames
    still: bool
    is_copy: bool = False


@dataclass(frozen=True)
class MediaFile:
    path: Path
    media_type: str


@dataclass
class _OutputLocks:
    """One lock for each derived file that is being written."""

    by_path: WeakValueDictionary[Path, threading.Lock] = field(default_factory=WeakValueDictionary)


def get_media_url(video: Video) -> str:
    return f"{ROUTE}/{video.hash}"


def get_visible_video(workspace: Workspace, role: Role, video_hash: str) -> Video:
    """Raise the same error for a video that `role` may not see as for one that does not exist."""
    with workspace.sessions() as session:
        video = videos.find_by_hash_prefix(session, video_hash)
    if video is None or not (video.demo or role == Role.OWNER):
        raise UserError("That video isn't in this library, or only its owner may see it.")
    return video


def get_input_path(workspace: Workspace, video: Video, file: VideoFile | None = None) -> Path:
    """Return the path of `file`, by default the video's primary file, with the raw format that it was added in."""
    return restore_raw_format(workspace.persistent_directory / (file or video).path, video.info)


def is_file_current(workspace: Workspace, video: Video, file: VideoFile | None = None) -> bool:
    """Return whether `file`, by default the video's primary file, still has the video's content."""
    return is_file_unchanged(get_input_path(workspace, video, file), video.hash, (file or video).stamp)


def get_file_status(workspace: Workspace, file: VideoFile, video: Video) -> str | None:
    """Return "missing", "changed" or None without reading the file. Playback detects a change of equal size."""
    path = get_input_path(workspace, video, file)
    if not is_single_input(path):
        return "missing"
    return "changed" if get_input_size(path) != video.info["size_bytes"] or file.stamp == CHANGED_STAMP else None


def locate_original(workspace: Workspace, video: Video) -> Path:
    """Return a path that has the video's content: one of its files, or one that was renamed or moved nearby."""
    path = get_input_path(workspace, video)
    if is_file_current(workspace, video):
        return path
    with workspace.sessions() as session:
        files = video_files.list_files_of_videos(session, [video.id])
    if identical_file := next((file for file in files if is_file_current(workspace, video, file)), None):
        return get_input_path(workspace, video, identical_file)
    moved_path = _find_moved_file(path, video)
    # A file that was overwritten keeps its row, because its tags apply to its new content.
    if files and (is_single_input(path) or moved_path):
        columns = {"stamp": CHANGED_STAMP}
        if moved_path and not is_single_input(path):
            video.name, video.path, video.stamp = moved_path.name, moved_path.as_posix(), get_stat_signature(moved_path)
            columns = {"name": video.name, "origin": video.path, "path": video.path, "stamp": video.stamp}
        with workspace.write_transaction() as session:
            video_files.update_files(session, {files[0].id: columns})
    if moved_path is None:
        problem = "has changed since it was added" if is_single_input(path) else "is missing"
        raise UserError(f"{video.name} {problem}. Add the directory that it is in now; its labels are kept.")
    return moved_path


def _find_moved_file(path: Path, video: Video) -> Path | None:
    for directory in path.parents[:2]:
        for candidate in islice(walk_media_files(directory, MAX_SEARCHED_DIRECTORIES), MAX_SEARCHED_FILES):
            with suppress(OSError, UnicodeEncodeError):
                if (
                    get_input_size(candidate) == video.info["size_bytes"]
                    and compute_video_hash(candidate) == video.hash
                ):
                    return candidate.with_segments(
                        str(candidate).encode().decode()
                    )  # raises for a name that SQLite can't store
    return None


def _get_or_create_derivative(
    workspace: Workspace,
    video: Video,
    suffix: str,
    write_file: Callable[[Path, Path], None],
    get_input: Callable[[Workspace, Video], Path] = locate_original,
) -> MediaFile:
    path, info = workspace.playback_directory / f"{video.hash}{suffix}", VideoInfo(**video.info)
    with workspace.cache.get_singleton(_OutputLocks, _OutputLocks).by_path.setdefault(path, threading.Lock()):
        if not path.exists():
            input_path = get_input(workspace, video)
            transcode_seconds = info.frames * info.width * info.height / MIN_TRANSCODE_PIXELS_PER_SECOND
            timeout_seconds = compute_decode_timeout(input_path) + transcode_seconds
            try:
                with _transcode_slots, write_atomically(path) as temporary_path:
                    run_in_subprocess(timeout_seconds, write_file, input_path, temporary_path)
            except UnreadableVideoError as error:
                raise error.with_prefix(video.name) from error
    return MediaFile(path, mimetypes.guess_type(path)[0] or "video/x-matroska")


def _is_still(video: Video) -> bool:
    return bool(video.info["frames"] == 1)


def _get_copy_suffix(video: Video) -> str:
    return ".png" if _is_still(video) else ".mp4"


def _get_media_type(video: Video) -> str | None:
    return playback.get_browser_media_type(VideoInfo(**video.info))


def needs_copy(video: Video) -> bool:
    return _get_media_type(video) is None


def get_browser_file(workspace: Workspace, video: Video) -> MediaFile:
    """Return the original if browsers can play it, or else a transcoded copy."""
    if media_type := _get_media_type(video):
        return MediaFile(locate_original(workspace, video), media_type)
    return _get_or_create_derivative(workspace, video, _get_copy_suffix(video), playback.write_playback_copy)


def prepare_playback(workspace: Workspace, video: Video) -> PlaybackSource:
    """Create the playback copy if one is needed, so that the returned URL responds at once."""
    get_browser_file(workspace, video)
    return PlaybackSource(get_media_url(video), _is_still(video), needs_copy(video))


def get_anonymized_file(workspace: Workspace, video: Video, wrecked: bool = False) -> MediaFile:
    """Return a copy without metadata or audio. With `wrecked`, it is heavily degraded for an attention check."""
    if wrecked:
        suffix = f".wrecked{_get_copy_suffix(video)}"
        return _get_or_create_derivative(workspace, video, suffix, playback.write_attention_check_clip)
    if _is_still(video):
        return _get_or_create_derivative(workspace, video, ".png", playback.write_playback_copy)
    suffix = {"video/webm": ".webm", "video/x-matroska": ".mkv"}.get(_get_media_type(video) or "", ".mp4")
    return _get_or_create_derivative(
        workspace, video, f".blind{suffix}", playback.write_anonymized_copy, _get_browser_path
    )


def _get_browser_path(workspace: Workspace, video: Video) -> Path:
    return get_browser_file(workspace, video).path


def get_frame_times_file(workspace: Workspace, video: Video) -> MediaFile:
    return _get_or_create_derivative(workspace, video, ".frames.json", playback.write_frame_times)


def get_thumbnail_file(workspace: Workspace, video: Video) -> MediaFile:
    return _get_or_create_derivative(workspace, video, ".thumbnail.jpg", playback.write_thumbnail)
