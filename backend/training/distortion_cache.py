"""Extracting the features of distortion series. Each variant is cached, so an interrupted run resumes."""

import hashlib
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from shutil import rmtree

from filelock import FileLock, Timeout

from ..errors import UserError
from ..extraction.pipeline import ExtractedVideo, ExtractionRequest, FileFailure, extract_features
from ..perception.video_features import VideoFeatures
from ..video.distortion_series import (
    CUT_SECONDS,
    MOTION_DEPENDENT_DISTORTIONS,
    DistortionSpec,
    plan_distortion_series,
    sample_distorted_clip,
)
from ..video.distortions import DISTORTIONS
from ..video.isolation import compute_decode_timeout, run_in_subprocess
from ..workspace.jobs import Progress
from ..workspace.workspace import Workspace


@dataclass(frozen=True)
class DistortionSeries:
    source: ExtractedVideo
    variants: dict[DistortionSpec, VideoFeatures]

    @property
    def visible_variants(self) -> dict[DistortionSpec, VideoFeatures]:
        """Exclude dropped frames if the source doesn't move, since they are invisible there."""
        is_frozen = self.source.features.get_motion_statistic("frozen") > 0.5
        return {
            spec: features
            for spec, features in self.variants.items()
            if not (is_frozen and any(name in MOTION_DEPENDENT_DISTORTIONS for name, _ in spec))
        }


def derive_seed(source: ExtractedVideo) -> int:
    return int(source.hash[:8], 16)


def plan_training_distortions(source: ExtractedVideo) -> list[DistortionSpec]:
    return plan_distortion_series(source.features.info.frames == 1, derive_seed(source))


def extract_distorted_features(
    workspace: Workspace, plans: Sequence[tuple[ExtractedVideo, list[DistortionSpec]]], progress: Progress
) -> tuple[list[DistortionSeries], list[FileFailure]]:
    """Return each source's series, and the first failure of each source that had one."""
    series_by_hash = {source.hash: DistortionSeries(source, {}) for source, _ in plans}
    failures: dict[str, FileFailure] = {}
    tasks = [(source, spec) for source, specs in plans for spec in specs]
    with _lock_scratch_directory(workspace) as scratch_directory:
        requests = [_build_distortion_request(workspace, scratch_directory, source, spec) for source, spec in tasks]
        for result, (source, spec) in zip(
            extract_features(workspace, requests, progress, "Distorting"), tasks, strict=True
        ):
            if isinstance(result, ExtractedVideo):
                series_by_hash[source.hash].variants[spec] = result.features.copy_prior_from(source.features)
            else:
                failures.setdefault(source.hash, result)
    return list(series_by_hash.values()), list(failures.values())


def _build_distortion_request(
    workspace: Workspace, scratch_directory: Path, source: ExtractedVideo, spec: DistortionSpec
) -> ExtractionRequest:
    recipe = source.hash, CUT_SECONDS, [(name, DISTORTIONS[name].strengths[level - 1]) for name, level in spec]
    master_path = scratch_directory / f"{source.hash}.mp4"
    arguments = source.path.absolute(), master_path, spec, derive_seed(source), workspace.profile.sampling
    key = hashlib.sha256(repr(recipe).encode()).hexdigest()
    return ExtractionRequest(
        source.path,
        key,
        partial(run_in_subprocess, compute_decode_timeout(source.path), sample_distorted_clip, *arguments),
    )


@contextmanager
def _lock_scratch_directory(workspace: Workspace) -> Iterator[Path]:
    """Yield an empty directory for distorted clips. Files that a killed run left there are removed too."""
    try:
        lock = FileLock(workspace.local_directory / "ladders.lock").acquire(timeout=0)
    except Timeout:
        raise UserError("Self-training is already running in this workspace. Wait for it, or cancel it.") from None
    with lock:
        workspace.distortion_directory.mkdir(exist_ok=True)
        try:
            yield Path(tempfile.mkdtemp(dir=workspace.distortion_directory))
        finally:
            rmtree(workspace.distortion_directory, ignore_errors=True)
