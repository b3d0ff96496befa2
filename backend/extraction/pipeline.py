"""From paths to features, with a workspace's cache and executor. Other packages import extraction from here."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from ..errors import UserError
from ..raw_formats import FRAME_SUFFIXES, is_collection, is_frame_directory
from ..video.suffixes import MEDIA_SUFFIXES
from ..workspace.feature_cache import FeatureCache
from ..workspace.jobs import Progress
from ..workspace.workspace import Workspace
from .dask_executor import DaskExecutor
from .local_executor import LocalExecutor
from .tasks import Executor, ExtractedVideo, ExtractionRequest, ExtractionResult, FileFailure, create_file_request

__all__ = [
    "ExtractedVideo",
    "ExtractionRequest",
    "FileFailure",
    "expand_media_paths",
    "extract_features",
    "extract_file_features",
    "partition_results",
    "require_all_extracted",
    "walk_media_files",
]


def expand_media_paths(paths: Iterable[Path]) -> list[Path]:
    """Replace each directory by the media files below it. One that has none is retained, to fail by name."""
    return [file for path in paths for file in (is_collection(path) and list(walk_media_files(path))) or [path]]


def walk_media_files(directory: Path, max_directories: int | None = None) -> Iterator[Path]:
    """Yield the videos, images and frame directories below `directory`, sorted by name, without hidden ones."""
    for parent_name, subdirectories, names in islice(os.walk(directory), max_directories):
        subdirectories[:] = sorted(name for name in subdirectories if not name.startswith("."))
        # Hidden files include the ._name.mp4 that macOS writes beside each video on shared drives.
        parent = directory.with_segments(parent_name)  # keeps the options of a `RawPath`
        paths = (parent / name for name in sorted(names) if not name.startswith("."))
        suffixes = MEDIA_SUFFIXES
        if is_frame_directory(parent):
            suffixes -= set(FRAME_SUFFIXES)
            yield parent
        yield from (path for path in paths if path.suffix.lower() in suffixes)


def extract_features(
    workspace: Workspace,
    requests: Sequence[ExtractionRequest],
    progress: Progress,
    stage: str = "Scoring",
    cache: FeatureCache | None = None,
) -> Iterator[ExtractionResult]:
    """Yield one result per request, in order. `cache` replaces the workspace's, for features that must not be kept."""
    executor: Executor = DaskExecutor(workspace.cluster_address) if workspace.cluster_address else LocalExecutor()
    results = executor.run(requests, workspace.profile, cache or workspace.feature_cache, progress)
    return progress.track(stage, results, len(requests))


def extract_file_features(
    workspace: Workspace, paths: Sequence[Path], progress: Progress, cache: FeatureCache | None = None
) -> Iterator[ExtractionResult]:
    requests = [create_file_request(path, workspace.profile.sampling) for path in paths]
    return extract_features(workspace, requests, progress, cache=cache)


def partition_results(results: Iterable[ExtractionResult]) -> tuple[list[ExtractedVideo], list[FileFailure]]:
    results = list(results)
    extracted_videos = [result for result in results if isinstance(result, ExtractedVideo)]
    return extracted_videos, [result for result in results if isinstance(result, FileFailure)]


def require_all_extracted(results: Iterable[ExtractionResult]) -> list[ExtractedVideo]:
    """Raise a `UserError` that names each failure, if there is any."""
    extracted_videos, failures = partition_results(results)
    if failures:
        raise UserError(" ".join(dict.fromkeys(failure.error for failure in failures)))
    return extracted_videos
