"""Scoring files without adding them to the library. Only their features and results are cached."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..extraction.pipeline import ExtractedVideo, FileFailure, expand_media_paths, extract_file_features
from ..reference.results import ReferenceOptions
from ..workspace.jobs import Progress
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .full_reference import open_metric_adder
from .registry import get_active_reference, select_reference
from .result_cache import ResultCache
from .results import VideoScore, score_video

UNFAMILIAR_WARNING = (
    "These videos are unlike anything that ClipJury was calibrated on, so the intervals are wide. "
    "Rate about 20 of these, then retrain."
)


def score_files(
    workspace: Workspace,
    role: Role,
    paths: Iterable[Path],
    progress: Progress,
    *,
    question: str | None = None,
    version: str | None = None,
    references: ReferenceOptions | None = None,
) -> Iterator[VideoScore | FileFailure]:
    """Yield one result per file, in order, from the active scorer or the one that `question` or `version` selects."""
    for result in extract_and_score_files(
        workspace, role, paths, progress, question=question, version=version, references=references
    ):
        yield result if isinstance(result, FileFailure) else result[1]


def extract_and_score_files(
    workspace: Workspace,
    role: Role,
    paths: Iterable[Path],
    progress: Progress,
    *,
    question: str | None = None,
    version: str | None = None,
    references: ReferenceOptions | None = None,
) -> Iterator[tuple[ExtractedVideo, VideoScore] | FileFailure]:
    """Like `score_files`, but yield each video's hash and features beside its score.

    The scorer is loaded on the first cache miss, so a run whose results are all cached never imports torch.
    """
    role.require(Role.OWNER, "score files on the server")
    reference = select_reference(workspace, question, version)
    cache = ResultCache(workspace.results_directory, reference.compute_digest())
    with open_metric_adder(workspace, references, progress) as add_metrics:
        for extracted in extract_file_features(workspace, expand_media_paths(paths), progress):
            if isinstance(extracted, FileFailure):
                yield extracted
                continue
            name = str(extracted.path)
            if (score := cache.load(extracted.hash, name)) is None:
                score = score_video(reference.load(), extracted, name).display_score
                cache.save(extracted.hash, score)
            measured = add_metrics(extracted, score)
            yield measured if isinstance(measured, FileFailure) else (extracted, measured)


def collect_score_warnings(workspace: Workspace, scores: Sequence[VideoScore]) -> list[str]:
    """Return what a user should know before relying on `scores`."""
    return list_score_warnings(workspace, len(scores), sum(score.unfamiliar for score in scores))


def list_score_warnings(workspace: Workspace, scored_count: int, unfamiliar_count: int) -> list[str]:
    """Return the warnings for `scored_count` scores, of which `unfamiliar_count` are flagged as unfamiliar."""
    if scored_count and not get_active_reference(workspace).has_heads:
        return [
            f"The profile {workspace.profile.name} has no trained head, so these scores are from the verbalizer alone. "
            "Train one with selftrain or calibrate."
        ]
    return [UNFAMILIAR_WARNING] if 2 * unfamiliar_count > scored_count else []
