"""The cached features of the demo clips, which let the first page open without a download."""

import shutil

from ...backend.extraction.pipeline import expand_media_paths, extract_file_features, require_all_extracted
from ...backend.library.demo import DEMO_DIRECTORY, DEMO_FEATURES_DIRECTORY
from ...backend.workspace.jobs import Progress
from ...backend.workspace.workspace import Workspace


def build_demo_features(workspace: Workspace, progress: Progress) -> None:
    videos = require_all_extracted(extract_file_features(workspace, expand_media_paths([DEMO_DIRECTORY]), progress))
    shutil.rmtree(DEMO_FEATURES_DIRECTORY.parent)
    for video in videos:
        video.features.save(DEMO_FEATURES_DIRECTORY / f"{video.hash}.safetensors")
