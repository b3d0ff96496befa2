"""Versions of the held-out scenes, made with FFmpeg filters and codecs that the heads were not trained on."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ..backend.extraction.pipeline import extract_file_features, require_all_extracted
from ..backend.files import write_atomically
from ..backend.perception.feature_matrix import FeatureMatrix
from ..backend.video.encode import Encoding, make_frame, make_h264_encoding, write_video
from ..backend.video.filters import apply_filters
from ..backend.video.masters import Clip, cut_clip
from ..backend.workspace.jobs import Progress
from ..backend.workspace.workspace import Workspace

CLIP_SECONDS = 2
NEAR_LOSSLESS = make_h264_encoding(crf=10, preset="superfast")


@dataclass(frozen=True)
class Version:
    filters: tuple[str, ...] = ()
    encoding: Encoding = NEAR_LOSSLESS


@lru_cache(maxsize=1)
def _cut_scene(path: Path, seconds: float) -> Clip:
    return cut_clip(path, seconds)


def write_version(workspace: Workspace, source: Path, version: Version, seconds: float = CLIP_SECONDS) -> Path:
    key = hashlib.sha256(repr((version, seconds)).encode()).hexdigest()[:8]
    path = workspace.persistent_directory / "versions" / f"{source.stem}-{key}.mp4"
    if not path.exists():
        clip = _cut_scene(source, seconds)
        frames = (make_frame(float(index / clip.fps), pixels) for index, pixels in enumerate(clip.frames))
        filtered = apply_filters(frames, [*version.filters, "settb=1/60000", "format=rgb24"])
        with write_atomically(path) as temporary_path:
            write_video(temporary_path, filtered, clip.fps, version.encoding)
    return path


def extract_feature_matrix(workspace: Workspace, paths: Sequence[Path]) -> FeatureMatrix:
    videos = require_all_extracted(extract_file_features(workspace, paths, Progress()))
    return FeatureMatrix.from_videos(video.features for video in videos)
