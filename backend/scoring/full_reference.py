"""Adding full-reference metrics to the no-reference scores of files."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from ..errors import UnreadableVideoError
from ..extraction.tasks import ExtractedVideo, FileFailure
from ..reference.results import ReferenceOptions
from ..reference.scorer import open_reference_scorer
from ..workspace.jobs import Progress
from ..workspace.workspace import Workspace
from .results import ScoredVideo, VideoScore

type MetricAdder = Callable[[ExtractedVideo, VideoScore], VideoScore | FileFailure]


@contextmanager
def open_metric_adder(
    workspace: Workspace, references: ReferenceOptions | None, progress: Progress
) -> Iterator[MetricAdder]:
    """Yield a function that fills in a score's full-reference fields. Without `references`, it changes nothing."""
    if references is None:
        yield lambda _, score: score
        return
    with open_reference_scorer(workspace, references, progress) as scorer:

        def add_metrics(extracted: ExtractedVideo, score: VideoScore) -> VideoScore | FileFailure:
            result = scorer.measure_video(extracted.path, extracted.hash)
            return result if isinstance(result, FileFailure) else replace(score, **result.to_dict())

        yield add_metrics


def require_metrics(add_metrics: MetricAdder, video: ScoredVideo) -> ScoredVideo:
    """Return `video` with its metrics, or raise `UnreadableVideoError` if it matches no reference."""
    score = add_metrics(video.extracted, video.display_score)
    if isinstance(score, FileFailure):
        raise UnreadableVideoError(score.error)
    return replace(video, display_score=score)
