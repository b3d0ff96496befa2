"""Distinct copies of the demo clips that need no model."""

import itertools
import time

from clipjury.backend.files import compute_content_hash
from clipjury.backend.library.demo import DEMO_DIRECTORY
from tests.support.workspaces import load_demo_features

_unique_suffixes = itertools.count(time.time_ns())


def copy_demo_clip(workspace, clip_name, path, with_features=True):
    """Write the clip to `path` with a unique MP4 padding box, and cache the original's features under the new hash."""
    original_path = DEMO_DIRECTORY / f"{clip_name}.mp4"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(original_path.read_bytes() + b"\0\0\0\x10free" + next(_unique_suffixes).to_bytes(8))
    if with_features:
        features = load_demo_features()[compute_content_hash(original_path)]
        features.save(workspace.feature_cache.get_path(compute_content_hash(path)))
    return path
