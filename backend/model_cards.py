"""Model cards: what a head file records about its training. Field names are the stored JSON keys."""

from typing import Any, Literal

from pydantic import BaseModel

Outcome = Literal["provisional", "better", "no clear difference", "worse"]


class HeadCard(BaseModel, frozen=True):
    profile: str  # the profile's fingerprint
    parent: str  # the id of the scorer that the head was trained on top of
    seed: int
    layout: list[tuple[str, int, int]]  # block name, tokens and width of the features that it reads
    trained_on: list[str]  # hash prefixes of the training videos
    labelled: list[str]  # hash prefixes of those that had a human label, in the order of the training rows


class RankerCard(HeadCard, frozen=True):
    kind: Literal["ranker"] = "ranker"
    language_model: tuple[str, str] | None  # name and revision, or None for the light comparator
    self_trained: bool


class StarterCard(HeadCard, frozen=True):
    """Each deviation is fitted to cross-validated errors, in points of the 1 to 5 scale."""

    kind: Literal["starter"] = "starter"
    deviation: float  # for a video's interval
    still_deviation: float  # for a still's interval, and for a verdict on stills
    pair_deviation: float  # for a verdict on videos of different scenes


class CalibrationCard(HeadCard, frozen=True):
    kind: Literal["calibration"] = "calibration"
    question: str
    scale: dict[str, Any]
    labels: int
    head: str
    deviation: float
    outcome: Outcome = "provisional"
    srcc: float | None = None
    base_srcc: float | None = None
    pair_accuracy: float | None = None


class ExportCard(BaseModel, frozen=True):
    """The card of a file that holds a whole scorer. `links` is validated only once `profile` is known to match."""

    kind: Literal["scorer"] = "scorer"
    profile: str
    links: dict[str, dict[str, Any]]
