"""The result of a retrain, and its summary in plain words."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from ..calibration.validation import MIN_LABELS, MIN_SOURCES, Change, Interval, MetricsWithIntervals
from ..extraction.tasks import FileFailure
from ..model_cards import Outcome
from ..stats.scale import Scale

ORDER_PHRASES = {
    "better": "better than",
    "no clear difference": "about as well as",
    "worse": "worse than",
}
LEVEL_PHRASES = {
    "better": "closer to your labels",
    "no clear difference": "about as close to your labels as before",
    "worse": "further from your labels",
}
UNINFORMATIVE_NOTE = " Giving every video the mean label would be as close."


@dataclass(frozen=True)
class HeldOutPrediction:
    """One rated video, on the labels' scale. `after` is from a head that never saw its source."""

    name: str
    hash: str
    rated: float
    before: float
    after: float


@dataclass(frozen=True)
class VerdictChange:
    a: str
    b: str
    before: str
    after: str
    display_names: list[str]  # of A and B, with their systems and sources


@dataclass(frozen=True)
class CalibrationResult:
    """The field names are the JSON keys. RMSE is in the labels' units."""

    active: bool
    outcome: Outcome
    order: Change | None  # None if there are too few labels to judge
    level: Change | None  # also None for votes, which have no level
    constant: bool  # whether the head gives nearly the same score to every labelled video
    version: str
    question: str
    scale: Scale
    base: str
    labels: int
    before: MetricsWithIntervals
    after: MetricsWithIntervals
    gain: Interval | None  # in SRCC, or in the fraction of votes predicted
    level_gain: Interval | None  # the reduction of RMSE
    curve: list[tuple[int, float]]
    points: list[HeldOutPrediction]  # the largest disagreement first
    changes: list[VerdictChange]
    pairs_checked: int
    failures: list[FileFailure]
    device: str
    seconds: float

    @property
    def srcc(self) -> float | None:
        return self.after.accuracy.srcc

    @property
    def base_srcc(self) -> float | None:
        return self.before.accuracy.srcc

    @property
    def rmse(self) -> float | None:
        return self.after.accuracy.rmse

    @property
    def base_rmse(self) -> float | None:
        return self.before.accuracy.rmse

    @property
    def summary(self) -> str:
        if self.constant:
            return (
                "Not made active: it gives every video nearly the same score. "
                "The labels may be all alike, or unrelated to the videos. Rate some good videos and some bad ones."
            )
        baseline = f"the {self.base} on held-out sources"
        headline = {
            "provisional": (
                f"Active, but provisional: it takes {MIN_LABELS} labels over {MIN_SOURCES} sources "
                "to tell whether it helps."
            ),
            "better": f"Active, and better than {baseline}.",
            "no clear difference": f"Active. It is not clearly better or worse than {baseline}; more labels will tell.",
            "worse": f"Not made active: it is clearly worse than {baseline}. The labels may disagree with each other.",
        }[self.outcome]
        return " ".join(filter(None, [headline, self._describe_order(), self._describe_level()]))

    def to_dict(self) -> dict[str, Any]:
        fields = {name: value for name, value in asdict(replace(self, points=[])).items() if name != "points"}
        return fields | {name: getattr(self, name) for name in ("srcc", "base_srcc", "rmse", "base_rmse", "summary")}

    def _describe_order(self) -> str:
        before, after = self.before.accuracy.pair_accuracy, self.after.accuracy.pair_accuracy
        if self.order is None or before is None or after is None:
            return ""
        return (
            f"Order: it ranks videos {ORDER_PHRASES[self.order]} the {self.base}, "
            f"with {after:.0%} of pairs right against {before:.0%}."
        )

    def _describe_level(self) -> str:
        if self.level is None:
            return ""
        return (
            f"Level: its scores are {LEVEL_PHRASES[self.level]}, "
            f"with a typical error of {self.rmse:.2f} points against {self.base_rmse:.2f}."
        ) + (UNINFORMATIVE_NOTE if (self.level, self.outcome) == ("better", "no clear difference") else "")
