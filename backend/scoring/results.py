"""The published result of scoring one video. The field names are the JSON keys."""

__lazy_modules__ = ["clipjury.backend.perception.feature_matrix", "clipjury.backend.scoring.scorer"]

from dataclasses import asdict, dataclass
from typing import Any, Self

from ..causes import CAUSES
from ..extraction.tasks import ExtractedVideo
from ..perception.feature_matrix import FeatureMatrix
from ..perception.video_features import VideoFeatures
from ..reference.results import REFERENCE_KEYS
from ..stats.scale import Scale
from .questions import OVERALL_QUESTION
from .scorer import Scorer, compute_interval


@dataclass(frozen=True)
class ScoreInterval:
    """A score on the labels' scale, with the 90% interval for the video's MOS."""

    file: str
    score: float
    low: float
    high: float


@dataclass(frozen=True)
class FaultInterval:
    """A fault such as black or frozen frames, from `start` to `end` in seconds."""

    kind: str
    start: float
    end: float


@dataclass(frozen=True)
class TimelinePoint:
    """The score of the segment that is shown at `seconds`."""

    seconds: float
    score: float


@dataclass(frozen=True)
class VideoScore(ScoreInterval):
    """A video's score, with where and why it loses points."""

    base: float  # the score before the last calibration
    residual: float  # score - base
    unfamiliar: bool  # whether the video is out of the distribution that the scorer was calibrated on
    motion: float  # the amount of motion; 0 for a still
    faults: list[FaultInterval]
    causes: dict[str, float]  # points of the labels' scale lost to each of CAUSES; never negative
    timeline: list[TimelinePoint]
    question: str
    version: str  # of the scorer
    # The fields of `ReferenceScores`. They are None, and absent from the JSON, unless a reference was given.
    reference: str | None = None
    vmaf: float | None = None
    psnr: float | None = None
    ssim: float | None = None
    offset_frames: int | None = None
    compared_frames: int | None = None
    vmaf_model: str | None = None

    def to_dict(self) -> dict[str, Any]:
        omitted_keys = () if self.reference else REFERENCE_KEYS
        return {key: value for key, value in asdict(self).items() if key not in omitted_keys}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        nested: dict[str, Any] = {
            "faults": [FaultInterval(**fault) for fault in values["faults"]],
            "timeline": [TimelinePoint(**point) for point in values["timeline"]],
        }
        return cls(**values | nested)


@dataclass(frozen=True)
class ScoredVideo:
    """A published score, with the values on the internal 1 to 5 scale that a verdict needs."""

    extracted: ExtractedVideo
    quality: float
    deviation: float
    display_score: VideoScore


def convert_to_label_scale(file: str, quality: float, std: float, scale: Scale) -> ScoreInterval:
    low, high = sorted(scale.from_quality(float(bound)) for bound in compute_interval(quality, std))
    return ScoreInterval(file, scale.from_quality(quality), low, high)


def list_faults(features: VideoFeatures) -> list[FaultInterval]:
    return [FaultInterval(str(fault.kind), float(fault.start), float(fault.end)) for fault in features.faults]


def score_video(scorer: Scorer, extracted: ExtractedVideo, name: str) -> ScoredVideo:
    """Score one video's features. `name` becomes the result's `file`."""
    features, scale = extracted.features, scorer.scale
    scores = scorer(FeatureMatrix.from_videos([features, *features.split_segments()]))
    quality = float(scores.quality[0])
    interval = convert_to_label_scale(name, quality, float(scores.mos_deviation[0]), scale)
    base = scale.from_quality(float(scores.base[0]))
    segments = zip(features.seconds.tolist(), scores.quality[1:].tolist(), strict=True)
    display_score = VideoScore(
        **asdict(interval),
        base=base,
        residual=interval.score - base,
        unfamiliar=bool(scores.unfamiliar[0]),
        motion=float(features.activity),
        faults=list_faults(features),
        causes=dict(zip(CAUSES, (scores.causes[0] * abs(scale.unit)).tolist(), strict=True)),
        timeline=[TimelinePoint(round(seconds, 3), scale.from_quality(value)) for seconds, value in segments],
        question=scorer.question or OVERALL_QUESTION,
        version=scorer.id,
    )
    return ScoredVideo(extracted, quality, float(scores.deviation[0]), display_score)
