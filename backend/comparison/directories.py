"""Comparing two directories file by file, and ranking them as the leaderboard would."""

from collections import Counter
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import pandas as pd

from ..errors import UserError
from ..extraction.pipeline import extract_file_features
from ..extraction.tasks import ExtractedVideo, FileFailure
from ..heads import HASH_PREFIX_LENGTH
from ..library.bitrates import add_stream_size
from ..library.directory_layout import check_scenes_match, infer_sources
from ..library.name_patterns import NamePattern
from ..ranking.verdict import LEVELS
from ..reference.results import METRIC_NAMES, ReferenceOptions
from ..reporting.file_selection import describe_settings
from ..reporting.label_measures import build_metric_measures
from ..reporting.model_measure import build_model_measure
from ..reporting.ranking_table import RankingTable, build_ranking_table
from ..scoring.compare import ComparisonResult, compare_videos
from ..scoring.full_reference import open_metric_adder
from ..scoring.registry import select_scorer
from ..scoring.results import ScoredVideo, ScoreInterval, VideoScore, score_video
from ..scoring.score_details import get_held_out_quality
from ..scoring.scorer import Scorer
from ..workspace.jobs import Progress
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .file_pairing import FilePairing, pair_files

MAX_LISTED_FAILURES = 5
SCENE_MISMATCH_WARNING = (
    "Files of the same name show different scenes, so these directories may be unrelated. "
    "If they are generators and the names are prompts, give the pattern {source} to rank them."
)


@dataclass(frozen=True)
class NamedComparison(ComparisonResult):
    name: str


@dataclass(frozen=True)
class MeanReferenceScores(ScoreInterval):
    vmaf: float
    psnr: float
    ssim: float


@dataclass(frozen=True)
class DirectoryComparison:
    """The field names are JSON keys. All values up to `b` are means over the pairs."""

    verdict: str
    p_better: float
    levels: dict[str, float]
    a: ScoreInterval
    b: ScoreInterval
    pairs: list[NamedComparison]
    leaderboard: RankingTable
    metric_leaderboards: list[RankingTable]  # one for each full-reference metric; empty without references
    unpaired: list[str]
    failures: list[FileFailure]

    @property
    def verdict_summary(self) -> str:
        counts = Counter(pair.verdict for pair in self.pairs)
        better_count, worse_count = counts["better"] + counts["superior"], counts["worse"] + counts["inferior"]
        return (
            f"Of {len(self.pairs)} pairs, A looks better in {better_count}, B in {worse_count}, "
            f"and {counts['similar']} are too close to call."
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"pairs": [pair.to_dict() for pair in self.pairs]}


def compare_directories(
    workspace: Workspace,
    role: Role,
    a: Path,
    b: Path,
    progress: Progress,
    pattern: NamePattern | None = None,
    *,
    question: str | None = None,
    version: str | None = None,
    references: ReferenceOptions | None = None,
) -> DirectoryComparison:
    """Compare the files of `a` with those of `b`. Sources come from `pattern`, or else from names and scenes."""
    role.require(Role.OWNER, "compare files on the server")
    pairing, scorer = pair_files(a, b, pattern), select_scorer(workspace, question, version)
    results = list(extract_file_features(workspace, list(pairing.names), progress))
    extracted = {result.path: result for result in results if isinstance(result, ExtractedVideo)}
    failures = [result for result in results if isinstance(result, FileFailure)]
    readable_pairs = {name: paths for name, paths in pairing.pairs.items() if extracted.keys() >= set(paths)}
    pairs = []
    scored_videos: dict[Path, ScoredVideo] = {}
    with open_metric_adder(workspace, references, progress) as add_metrics:
        for name, paths in readable_pairs.items():
            comparison = compare_videos(scorer, [extracted[path] for path in paths], list(map(str, paths)))
            sides = [add_metrics(side.extracted, side.display_score) for side in (comparison.a, comparison.b)]
            if mismatches := [side for side in sides if isinstance(side, FileFailure)]:
                failures += mismatches
                continue
            scored_videos |= dict(zip(paths, (comparison.a, comparison.b), strict=True))
            fields: dict[str, Any] = vars(comparison.to_result()) | {"a": sides[0], "b": sides[1]}
            pairs.append(NamedComparison(**fields, name=name))
    if not pairs:
        raise UserError(" ".join(failure.error for failure in failures[:MAX_LISTED_FAILURES]))
    for path in pairing.unpaired:
        if path in extracted:
            scored_videos[path] = score_video(scorer, extracted[path], str(path))
    is_same_scene = check_scenes_match(list(readable_pairs.values()), lambda path: extracted[path].features)
    files = _tabulate_files(pairing, scored_videos, scorer)
    levels = {level: fmean(pair.levels[level] for pair in pairs) for level in LEVELS}
    return DirectoryComparison(
        verdict=max(levels, key=levels.__getitem__),
        p_better=fmean(pair.p_better for pair in pairs),
        levels=levels,
        a=_average_scores(a, [pair.a for pair in pairs]),
        b=_average_scores(b, [pair.b for pair in pairs]),
        pairs=pairs,
        leaderboard=_rank_directories(files, scorer, is_same_scene, has_named_sources=bool(pairing.sources)),
        metric_leaderboards=_rank_by_metrics(files, pairs) if references else [],
        unpaired=list(map(str, pairing.unpaired)),
        failures=failures,
    )


def _average_scores(directory: Path, scores: list[VideoScore]) -> ScoreInterval:
    result_type, metrics = (MeanReferenceScores, METRIC_NAMES) if scores[0].reference else (ScoreInterval, ())
    keys = ("score", "low", "high", *metrics)
    return result_type(str(directory), *(fmean(getattr(score, key) for score in scores) for key in keys))


def _tabulate_files(pairing: FilePairing, videos: dict[Path, ScoredVideo], scorer: Scorer) -> pd.DataFrame:
    names = {path: pairing.names[path] for path in videos}
    sources = pairing.sources or infer_sources(names, lambda path: videos[path].extracted.features)
    held_out_qualities = get_held_out_quality(scorer)
    files = pd.DataFrame(
        {
            "id": str(path),
            "name": path.name,
            "hash": video.extracted.hash,
            "source": sources[path],
            "system": str(pairing.directories[path]),
            "prompt": None,
            "extra_tags": "{}",
            "kilobits": add_stream_size(video.extracted.features.info, path).kilobits_per_second,
            "quality": video.quality,
            "held_out_quality": held_out_qualities.get(video.extracted.hash[:HASH_PREFIX_LENGTH], float("nan")),
            "unfamiliar": video.display_score.unfamiliar,
            "motion": video.display_score.motion,
            "has_fault": bool(video.display_score.faults),
            **{cause: points / abs(scorer.scale.unit) for cause, points in video.display_score.causes.items()},
        }
        for path, video in videos.items()
    )
    return files.assign(setting=describe_settings(files))


def _rank_by_metrics(files: pd.DataFrame, pairs: list[NamedComparison]) -> list[RankingTable]:
    sides = [side for pair in pairs for side in (pair.a, pair.b)]
    rows = [(metric, True, side.file, getattr(side, metric)) for side in sides for metric in METRIC_NAMES]
    measures = build_metric_measures(files, pd.DataFrame(rows, columns=["metric", "higher_is_better", "id", "value"]))
    return [table for measure in measures if (table := build_ranking_table(measure, compares_encodes=True))]


def _rank_directories(
    files: pd.DataFrame, scorer: Scorer, is_same_scene: bool, has_named_sources: bool
) -> RankingTable:
    measure = build_model_measure(files, scorer)
    if not is_same_scene and not has_named_sources:
        measure = replace(measure, warning=SCENE_MISMATCH_WARNING)
    table = build_ranking_table(measure, compares_encodes=is_same_scene)
    assert table  # each pair puts both directories on one source
    return table
