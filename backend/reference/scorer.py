"""Scoring videos against a reference file, or against a directory of references."""

# A cached result needs no decoder.
__lazy_modules__ = [
    "clipjury.backend.reference.alignment",
    "clipjury.backend.reference.measurement",
    "clipjury.backend.reference.metrics",
    "clipjury.backend.reference.similarity",
    "clipjury.backend.reference.thumbnails",
    "clipjury.backend.video.isolation",
]

import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cache, partial
from pathlib import Path

from ..errors import UserError
from ..extraction.local_executor import count_available_cores
from ..extraction.pipeline import expand_media_paths
from ..extraction.tasks import FileFailure, catch_read_errors
from ..files import compute_video_hash
from ..raw_formats import is_single_input
from ..video.isolation import compute_decode_timeout, iterate_in_subprocess, run_in_subprocess
from ..workspace.jobs import Progress, Status
from ..workspace.workspace import Workspace
from .alignment import Alignment, align_frames
from .measurement import measure_aligned_frames
from .metrics import PooledMetrics
from .pairing import find_named_references
from .results import ReferenceMismatchError, ReferenceOptions, ReferenceScores
from .score_cache import ReferenceScoreCache
from .similarity import MIN_SIMILARITY, compute_similarity
from .thumbnails import Thumbnails, write_thumbnails

MAX_UNNAMED_CANDIDATES = 50  # references that are tried by content for a video whose name points to none


@contextmanager
def open_reference_scorer(
    workspace: Workspace, options: ReferenceOptions, progress: Progress
) -> Iterator["ReferenceScorer"]:
    score_cache = ReferenceScoreCache(workspace.results_directory, options.vmaf_model)
    files = expand_media_paths(options.paths)
    for path in files:
        if not is_single_input(path):
            raise UserError(f"The reference {path} {'has no videos in it' if path.is_dir() else 'does not exist'}.")
    with tempfile.TemporaryDirectory(prefix="clipjury-") as thumbnail_directory:
        yield ReferenceScorer(files, score_cache, Path(thumbnail_directory), progress)


class ReferenceScorer:
    """Each reference is hashed and reduced to thumbnails at most once, however many videos it has."""

    def __init__(
        self,
        reference_files: list[Path],
        score_cache: ReferenceScoreCache,
        thumbnail_directory: Path,
        progress: Progress,
    ) -> None:
        self.reference_files, self.model = reference_files, score_cache.model
        self._score_cache, self._thumbnail_directory, self._progress = score_cache, thumbnail_directory, progress
        self._get_hash = cache(lambda path: catch_read_errors(path, partial(compute_video_hash, path)))
        self._reference_thumbnails: dict[Path, Thumbnails | FileFailure] = {}

    def measure_video(
        self, path: Path, video_hash: str | None = None, source: str | None = None
    ) -> ReferenceScores | FileFailure:
        """Score `path` against the reference that its `source` tag, its name or else its content points to."""
        previous_status = self._progress.status
        result = catch_read_errors(path, partial(self._load_or_measure, path, video_hash, source))
        self._progress.status = previous_status
        return result

    def _load_or_measure(self, path: Path, video_hash: str | None, source: str | None) -> ReferenceScores:
        named_references = find_named_references(path, source, self.reference_files)
        if not named_references and len(self.reference_files) > MAX_UNNAMED_CANDIDATES:
            raise ReferenceMismatchError("has no reference whose name occurs in its own. Rename one of them.")
        candidates = named_references or self.reference_files
        video_hash = video_hash or compute_video_hash(path)
        hashes = {candidate: self._get_hash(candidate) for candidate in candidates}
        readable_hashes = {candidate: value for candidate, value in hashes.items() if isinstance(value, str)}
        for candidate, reference_hash in readable_hashes.items():
            if scores := self._score_cache.load(video_hash, reference_hash, candidate):
                return scores
        reference_path, alignment = self._align_to_best_candidate(path, candidates)
        scores = self._measure_pairs(path, reference_path, alignment)
        self._score_cache.save(video_hash, readable_hashes[reference_path], scores)
        return scores

    def _align_to_best_candidate(self, path: Path, candidates: list[Path]) -> "tuple[Path, Alignment]":
        self._progress.report(Status(f"Aligning {path.name} with its reference", 0, 1))
        with ThreadPoolExecutor(1) as executor:
            future = executor.submit(self._write_thumbnails, path, "video")
            references = {candidate: self._get_reference_thumbnails(candidate) for candidate in candidates}
        thumbnails, matches = future.result(), []
        for candidate, reference in references.items():
            if not isinstance(reference, FileFailure):
                alignment = align_frames(thumbnails, reference)
                matches.append((compute_similarity(thumbnails, reference, alignment), candidate, alignment))
            elif len(candidates) == 1:
                raise ReferenceMismatchError(f"has an unreadable reference: {reference.error}")
        if not (matches := [match for match in matches if match[0] >= MIN_SIMILARITY]):
            subject = f"its reference {candidates[0].name}" if len(candidates) == 1 else "any of the references"
            raise ReferenceMismatchError(
                f"does not show the same content as {subject}. Give the uncropped source that it was made from."
            )
        return max(matches, key=lambda match: match[0])[1:]

    def _get_reference_thumbnails(self, path: Path) -> "Thumbnails | FileFailure":
        if path not in self._reference_thumbnails:
            write = partial(self._write_thumbnails, path, f"reference-{len(self._reference_thumbnails)}")
            self._reference_thumbnails[path] = catch_read_errors(path, write)
        return self._reference_thumbnails[path]

    def _write_thumbnails(self, path: Path, name: str) -> "Thumbnails":
        output_path = self._thumbnail_directory / name
        return run_in_subprocess(compute_decode_timeout(path), write_thumbnails, path.absolute(), output_path)

    def _measure_pairs(self, path: Path, reference_path: Path, alignment: "Alignment") -> ReferenceScores:
        pair_count = len(alignment.distorted_indices)
        timeout_seconds = compute_decode_timeout(path) + compute_decode_timeout(reference_path)
        arguments = path.absolute(), reference_path.absolute(), alignment, self.model, count_available_cores()
        with closing(iterate_in_subprocess(timeout_seconds, measure_aligned_frames, *arguments)) as items:
            for item in items:
                if isinstance(item, PooledMetrics):
                    metrics = item
                else:
                    self._progress.report(Status(f"Measuring {path.name}, in frames", item, pair_count))
        return ReferenceScores(
            reference=str(reference_path),
            vmaf=metrics.vmaf,
            psnr=metrics.psnr,
            ssim=metrics.ssim,
            offset_frames=alignment.offset_frames,
            compared_frames=pair_count,
            vmaf_model=self.model.version,
        )
