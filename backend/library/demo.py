"""The demo library that a new workspace starts with."""

import shutil

from ...db import video_files, videos
from ..extraction.pipeline import expand_media_paths, extract_file_features, require_all_extracted
from ..files import write_atomically
from ..perception.profile import COMPACT
from ..scoring.score_store import extract_missing_features, refresh_stored_scores
from ..workspace.jobs import Progress
from ..workspace.workspace import ASSETS_DIRECTORY, Workspace
from .bitrates import correct_stored_bitrates
from .file_store import store_file

DEMO_DIRECTORY = ASSETS_DIRECTORY / "demo"
DEMO_FEATURES_DIRECTORY = DEMO_DIRECTORY / "percepts" / COMPACT.fingerprint
DEMO_SYSTEMS = {  # system → the suffixes of its files' names
    "high bitrate": ("crf21", "crf23", "crf24"),
    "medium bitrate": ("crf34", "crf36", "crf38", "crf39"),
    "low bitrate": ("crf43", "crf45"),
    "downscaled": ("240p", "106p"),
    "damaged": ("dark", "blur", "stutter", "shaky"),
}


def prepare_library(workspace: Workspace, progress: Progress, for_visitors: bool = False) -> None:
    """Add the demo to an empty library, or to any if `for_visitors`. Then score the videos that lack a score."""
    with workspace.sessions() as session:
        needs_demo = videos.count_videos(session, demo_only=for_visitors) == 0
    if needs_demo:
        _add_demo(workspace, progress)
    extract_missing_features(workspace, progress)
    refresh_stored_scores(workspace)
    correct_stored_bitrates(workspace, progress)


def seed_demo_features(workspace: Workspace) -> None:
    """Copy the demo's shipped features into the cache, so that the demo needs neither models nor inference."""
    if workspace.profile != COMPACT:
        return
    for feature_path in DEMO_FEATURES_DIRECTORY.glob("*.safetensors"):
        if feature_path.stem not in workspace.feature_cache:
            with write_atomically(workspace.feature_cache.get_path(feature_path.stem)) as temporary_path:
                shutil.copyfile(feature_path, temporary_path)


def _add_demo(workspace: Workspace, progress: Progress) -> None:
    seed_demo_features(workspace)
    paths = expand_media_paths([DEMO_DIRECTORY])
    for extracted in require_all_extracted(extract_file_features(workspace, paths, progress)):
        source, suffix = extracted.path.stem.split("_")
        system = next(name for name, suffixes in DEMO_SYSTEMS.items() if suffix in suffixes)
        tags_by_id = {
            store_file(workspace, extracted, copy=True, demo=True).file.id: {"source": source, "system": system}
        }
        with workspace.write_transaction() as session:
            video_files.set_tags(session, tags_by_id, video_files.TagPriority.PATTERN)
