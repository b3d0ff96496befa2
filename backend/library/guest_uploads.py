"""Visitors' uploads, which never enter the workspace and are deleted after a retention period."""

import logging
import sched
import secrets
import shutil
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from ...db.tables import Video
from ..errors import UserError
from ..extraction.pipeline import extract_file_features, require_all_extracted
from ..extraction.tasks import ExtractedVideo
from ..files import get_stat_signature
from ..workspace.feature_cache import FeatureCache
from ..workspace.jobs import Progress
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from . import media
from .media import PlaybackSource

RETENTION_SECONDS = 15 * 60
SWEEP_INTERVAL_SECONDS = 0.5
MAX_TRANSCODED_PIXELS = 1920 * 1080 * 30 * 120  # two minutes of 1080p, which bounds the cost of a playback copy

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class GuestUpload:
    temporary_workspace: Workspace  # holds the file and its playback copies
    video: Video  # never stored in a database
    extracted: ExtractedVideo
    playback: PlaybackSource
    browser: str


def _get_uploads(workspace: Workspace) -> dict[str, GuestUpload]:
    return workspace.cache.get_singleton("guest uploads", dict)


@cache
def _start_sweeper() -> sched.scheduler:
    """Start the process's one cleanup thread."""
    scheduler = sched.scheduler()

    def sweep() -> None:
        while True:
            try:
                scheduler.run(blocking=False)
            except OSError:
                logger.exception("An expired upload could not be deleted.")
            time.sleep(SWEEP_INTERVAL_SECONDS)

    threading.Thread(target=sweep, name="upload-sweeper", daemon=True).start()
    return scheduler


def schedule_cleanup(cleanup: Callable[[], object]) -> None:
    """Call `cleanup` after `RETENTION_SECONDS`."""
    _start_sweeper().enter(RETENTION_SECONDS, 0, cleanup)


def extract_upload_features(
    workspace: Workspace, role: Role, files: list[Path], progress: Progress
) -> list[ExtractedVideo]:
    """Extract the features of `files`. They are cached only for the owner."""
    if role == Role.OWNER:
        return require_all_extracted(extract_file_features(workspace, files, progress))
    with TemporaryDirectory(prefix="clipjury-") as directory:
        return require_all_extracted(extract_file_features(workspace, files, progress, FeatureCache(Path(directory))))


def register_guest_uploads(
    workspace: Workspace, files: list[Path], browser: str, progress: Progress
) -> tuple[list[ExtractedVideo], list[PlaybackSource]]:
    """Make each file playable at an unguessable URL, for `browser` only."""
    extracted_videos = extract_upload_features(workspace, Role.VISITOR, files, progress)
    directory, uploads = TemporaryDirectory(prefix="clipjury-"), _get_uploads(workspace)
    temporary_workspace = Workspace(Path(directory.name), workspace.profile)
    tokens = [secrets.token_urlsafe(16) for _ in extracted_videos]

    def delete_uploads() -> None:
        for token in tokens:
            uploads.pop(token, None)
        directory.cleanup()

    schedule_cleanup(delete_uploads)
    for extracted, token in zip(extracted_videos, tokens, strict=True):
        name, info = extracted.path.name, extracted.features.info
        path = shutil.copyfile(extracted.path, temporary_workspace.persistent_directory / token)
        video = Video(hash=extracted.hash, name=name, path=token, stamp=get_stat_signature(path), info=asdict(info))
        if media.needs_copy(video) and info.frames * info.width * info.height > MAX_TRANSCODED_PIXELS:
            raise UserError(f"{name} needs converting, and is too long for that here. Send a shorter part.")
        playback = replace(media.prepare_playback(temporary_workspace, video), url=f"{media.ROUTE}/{token}")
        uploads[token] = GuestUpload(temporary_workspace, video, extracted, playback, browser)
    return extracted_videos, [uploads[token].playback for token in tokens]


def find_guest_upload(workspace: Workspace, token: str, browser: str) -> GuestUpload | None:
    upload = _get_uploads(workspace).get(token)
    return upload if upload and upload.browser in ("", browser) else None
