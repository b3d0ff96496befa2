"""Measuring the video stream's bitrate for records of release 0.2.0, which stored only the file's size."""

import logging
from dataclasses import asdict, replace
from itertools import batched
from pathlib import Path

from ...db import videos
from ...db.tables import Video
from ..errors import UserError
from ..video.isolation import compute_decode_timeout, run_in_subprocess
from ..video.media import count_stream_bytes
from ..video.sample import VideoInfo
from ..workspace.jobs import Progress
from ..workspace.workspace import Workspace
from .media import is_file_current

UPDATE_BATCH_SIZE = 256

logger = logging.getLogger(__name__)


def add_stream_size(info: VideoInfo, path: Path) -> VideoInfo:
    """Return `info` with `stream_bytes`, which is counted from the packets of `path` if it is missing."""
    if info.stream_bytes is not None or info.frames == 1:
        return info
    return replace(
        info, stream_bytes=run_in_subprocess(compute_decode_timeout(path), count_stream_bytes, path.absolute())
    )


def correct_stored_bitrates(workspace: Workspace, progress: Progress) -> None:
    """Replace each bitrate that includes audio. An unreadable file has no bitrate until it can be read again."""
    with workspace.sessions() as session:
        outdated_videos = videos.list_without_stream_size(session)
    if not outdated_videos:
        return
    for batch in batched(
        progress.track("Measuring bitrates", outdated_videos, len(outdated_videos)), UPDATE_BATCH_SIZE
    ):
        infos = ((video, _measure_video(workspace, video)) for video in batch)
        rows = [
            {"id": video.id, "info": asdict(info), "kilobits": info.kilobits_per_second}
            for video, info in infos
            if info.stream_bytes is not None or video.kilobits is not None
        ]
        if rows:
            with workspace.write_transaction() as session:
                videos.update_contents(session, rows)


def _measure_video(workspace: Workspace, video: Video) -> VideoInfo:
    features = workspace.feature_cache.load(video.hash)
    info = features.info if features else VideoInfo(**video.info)
    try:
        if is_file_current(workspace, video):
            return add_stream_size(info, workspace.persistent_directory / video.path)
    except UserError as error:
        logger.info("The bitrate of %s can't be measured: %s", video.name, error)
    return info
