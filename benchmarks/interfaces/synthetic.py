"""A library of any size: copies of one small clip with unique padding, whose features are blends of the demo's."""

import hashlib
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import insert

from ...backend.files import compute_content_hash, get_stat_signature
from ...backend.library.demo import DEMO_DIRECTORY, DEMO_FEATURES_DIRECTORY
from ...backend.perception.video_features import VideoFeatures
from ...backend.video.sample import VideoInfo
from ...backend.workspace.workspace import Workspace
from ...db import videos
from ...db.tables import Video, VideoFile

SYSTEMS = ("alpha", "beta", "gamma", "delta")
DISTINCT_FEATURE_COUNT = 10_000  # Further feature files are hard links to these, which saves gigabytes.
TEMPLATE_CLIP = DEMO_DIRECTORY / "signer_crf45.mp4"
FILE_COLUMNS = ("name", "path", "stamp", "source", "system")


def append_padding(content: bytes, serial_number: int) -> bytes:
    """Append an MP4 `free` box, which changes the hash but not the frames."""
    return content + b"\0\0\0\x10free" + serial_number.to_bytes(8)


def get_video_path(video_directory: Path, index: int) -> Path:
    return video_directory / SYSTEMS[index % len(SYSTEMS)] / f"scene{index // len(SYSTEMS):06}.mp4"


def blend_features(
    a: VideoFeatures, b: VideoFeatures, weight: float, scene_seed: int, info: VideoInfo
) -> VideoFeatures:
    """`weight` is that of `a`. Videos with the same `scene_seed` have the same scene signature."""
    arrays: dict[str, Any] = {
        name: weight * array + (1 - weight) * getattr(b, name)
        for name, array in vars(a).items()
        if isinstance(array, np.ndarray) and array.shape == getattr(b, name).shape
    }
    signature = np.random.default_rng(scene_seed).normal(size=a.signature.shape).astype(np.float32)
    arrays.update(signature=signature / np.linalg.norm(signature))
    return replace(a, info=info, **arrays)


def load_demo_features(path: Path) -> VideoFeatures:
    return VideoFeatures.load(DEMO_FEATURES_DIRECTORY / f"{compute_content_hash(path)}.safetensors")


def populate_library(workspace: Workspace, video_directory: Path, video_count: int) -> None:
    """Fill an empty database. Video and feature files from an earlier run are reused."""
    demo_features = [VideoFeatures.load(path) for path in sorted(DEMO_FEATURES_DIRECTORY.iterdir())]
    info = load_demo_features(TEMPLATE_CLIP).info
    rng, clip_bytes = np.random.default_rng(0), TEMPLATE_CLIP.read_bytes()
    rows: list[dict[str, Any]] = []
    for index in range(video_count):
        path, content = get_video_path(video_directory, index), append_padding(clip_bytes, index)
        content_hash = hashlib.sha256(content).hexdigest()
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        if not (feature_path := workspace.feature_cache.get_path(content_hash)).exists():
            if index < DISTINCT_FEATURE_COUNT:
                a, b = (demo_features[choice] for choice in rng.choice(len(demo_features), 2, replace=False).tolist())
                blend_features(a, b, float(rng.random()), index, info).save(feature_path)
            else:
                os.link(workspace.feature_cache.get_path(rows[index % DISTINCT_FEATURE_COUNT]["hash"]), feature_path)
        rows.append(
            {
                "hash": content_hash,
                "info": asdict(replace(info, size_bytes=len(content))),
                "kilobits": info.kilobits_per_second,
                "name": path.name,
                "path": str(path),
                "stamp": get_stat_signature(path),
                "source": path.stem,
                "system": path.parent.name,
            }
        )
    file_rows = [
        {name: row[name] for name in FILE_COLUMNS} | {"video_id": video_id, "origin": row["path"]}
        for video_id, row in enumerate(rows, start=1)
    ]
    with workspace.write_transaction() as session:
        session.execute(insert(Video), rows)
        session.execute(insert(VideoFile), file_rows)
        videos.bump_library_revision(session)


def write_ratings(path: Path, video_directory: Path, video_count: int, rating_count: int, column: str) -> Path:
    """Write `rating_count` ratings of the first `video_count` videos. Rater names are unique to the file."""
    paths = (get_video_path(video_directory, index) for index in range(video_count))
    names = np.array([video_path.relative_to(video_directory).as_posix() for video_path in paths])
    rater_indices, video_indices = np.divmod(np.arange(rating_count), video_count)
    scores = np.random.default_rng(0).integers(1, 3, rating_count) + video_indices % len(SYSTEMS)
    raters = [f"{path.stem}-{index}" for index in rater_indices]
    path.parent.mkdir(exist_ok=True)
    pd.DataFrame({"file": names[video_indices], "rater": raters, column: scores}).to_csv(path, index=False)
    return path
