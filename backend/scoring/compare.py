"""Comparing two videos."""

__lazy_modules__ = [
    "clipjury.backend.perception.feature_matrix",
    "clipjury.backend.ranking.verdict",
    "clipjury.backend.scoring.scorer",
]

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import UserError
from ..extraction.pipeline import ExtractedVideo, extract_file_features, require_all_extracted
from ..perception.feature_matrix import FeatureMatrix
from ..ranking.verdict import LEVELS, Verdict
from ..raw_formats import is_collection
from ..reference.results import ReferenceOptions
from ..stats.scale import Scale
from ..workspace.jobs import Progress
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .full_reference import MetricAdder, open_metric_adder, require_metrics
from .registry import select_scorer
from .results import ScoredVideo, VideoScore, score_video
from .scorer import Scorer, compute_pair_verdict
from .verdict_reason import explain_verdict, find_max_difference_seconds

VERDICT_SENTENCES = {
    "superior": "A looks much better than B.",
    "better": "A looks better than B.",
    "similar": "A and B are too close to call.",
    "worse": "A looks worse than B.",
    "inferior": "A looks much worse than B.",
}


@dataclass(frozen=True)
class ComparisonResult:
    """How video A looks beside video B. The field names are the JSON keys."""

    verdict: str  # the most probable of `levels`
    p_better: float  # the probability that A is better than B
    levels: dict[str, float]
    a: VideoScore
    b: VideoScore
    ranker_levels: dict[str, float] | None  # the ranker's own distribution, before any calibration
    reason: str  # one sentence that names the causes and faults in which the videos differ
    max_difference_seconds: float | None  # when their timelines differ most; None if they do not differ

    @property
    def summary(self) -> str:
        return f"{VERDICT_SENTENCES[self.verdict]} {_describe_probability(self.p_better)} {self.reason}"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"a": self.a.to_dict(), "b": self.b.to_dict()}


@dataclass(frozen=True)
class Comparison:
    """A verdict with the features and the internal scores of both videos, for the pages and for rankings."""

    a: ScoredVideo
    b: ScoredVideo
    verdict: "Verdict"
    ranker_levels: dict[str, float] | None
    scale: Scale
    scorer: str  # its description

    @property
    def sentence(self) -> str:
        return VERDICT_SENTENCES[self.verdict.level]

    @property
    def probability_sentence(self) -> str:
        return _describe_probability(self.verdict.p_better)

    def to_result(self) -> ComparisonResult:
        verdict, a, b = self.verdict, self.a.display_score, self.b.display_score
        return ComparisonResult(
            verdict.level,
            verdict.p_better,
            verdict.levels,
            a,
            b,
            self.ranker_levels,
            self.reason,
            self.max_difference_seconds,
        )

    @property
    def reason(self) -> str:
        return explain_verdict(self.a.display_score, self.b.display_score, self.verdict.level, self.scale)

    @property
    def max_difference_seconds(self) -> float | None:
        common_seconds = min(side.extracted.features.info.seconds for side in (self.a, self.b))
        return find_max_difference_seconds(self.a.display_score, self.b.display_score, common_seconds)

    def to_dict(self) -> dict[str, Any]:
        return self.to_result().to_dict()


def _describe_probability(p_better: float) -> str:
    side, probability = ("A", p_better) if p_better >= 0.5 else ("B", 1 - p_better)
    percentage = "over 99%" if probability > 0.99 else f"{probability:.0%}"
    return f"The chance that {side} is the better one is {percentage}."


def compare_videos(scorer: "Scorer", sides: list[ExtractedVideo], names: list[str]) -> Comparison:
    """Compare two extracted videos. `names` become the `file` of each score."""
    a, b = (score_video(scorer, side, name) for side, name in zip(sides, names, strict=True))
    ranker_levels = None
    if scorer.ranker:
        levels = scorer.ranker.compare(FeatureMatrix.from_videos([side.features for side in sides]), [0], [1])
        ranker_levels = dict(zip(LEVELS, levels[0].tolist(), strict=True))
    verdict = compute_pair_verdict(a, b, a.extracted.features, b.extracted.features)
    return Comparison(a, b, verdict, ranker_levels, scorer.scale, scorer.description)


def compare_files(
    workspace: Workspace,
    role: Role,
    a: Path,
    b: Path,
    progress: Progress,
    *,
    question: str | None = None,
    version: str | None = None,
    references: ReferenceOptions | None = None,
) -> Comparison:
    role.require(Role.OWNER, "compare files on the server")
    if is_collection(a) != is_collection(b):
        directory, other = (a, b) if is_collection(a) else (b, a)
        raise UserError(f"{directory} is a directory, and {other} is not. Name two files, or two directories.")
    scorer = select_scorer(workspace, question, version)
    with open_metric_adder(workspace, references, progress) as add_metrics:
        sides = require_all_extracted(extract_file_features(workspace, [a, b], progress))
        return add_comparison_metrics(add_metrics, compare_videos(scorer, sides, [str(a), str(b)]))


def add_comparison_metrics(add_metrics: MetricAdder, comparison: Comparison) -> Comparison:
    """Return `comparison` with both videos' full-reference metrics. They do not affect the verdict."""
    a, b = (require_metrics(add_metrics, side) for side in (comparison.a, comparison.b))
    return replace(comparison, a=a, b=b)
