"""The statistics of one question's labels, with notes on their limits. Field names are the keys of the JSON output."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from ..label_formats.writer import to_records
from ..stats import agreement, mos, pairwise, screening
from ..stats.scale import Scale


@dataclass(frozen=True)
class ItemResult:
    item: str
    n: int
    score: float  # the MOS, or JOD
    low: float | None  # the 95% interval
    high: float | None
    adjusted: float | None = None  # the MOS, corrected for the raters' bias and inconsistency
    group: int | None = None  # the connected component of the votes


@dataclass(frozen=True)
class RaterResult:
    rater: str
    n: int
    bias: float | None
    inconsistency: float | None
    flagged: bool = False
    reason: str | None = None


@dataclass(frozen=True)
class Analysis:
    kind: str
    items: list[ItemResult]
    raters: list[RaterResult]
    agreement: float | None
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def build_item_results(items: pd.DataFrame) -> list[ItemResult]:
    return [ItemResult(**row) for row in to_records(items.reset_index(names="item"))]


def _build_rater_results(raters: pd.DataFrame) -> list[RaterResult]:
    return [RaterResult(**row) for row in to_records(raters.reset_index(names="rater")) if row["rater"] != ""]


def analyze_ratings(ratings: pd.DataFrame, scale: Scale) -> Analysis:
    """Analyze `ratings`, which has item, rater and value. The empty rater name stands for all anonymous raters."""
    items, (adjusted, raters) = mos.compute_mos(ratings, scale), mos.fit_subject_model(ratings)
    notes = []
    if len(raters) == 1:
        adjusted, raters = items["score"], raters.assign(bias=None, inconsistency=None)
        notes.append("With one rater, or no raters' names, nothing can be said about the raters.")
    elif ratings.groupby("item")["rater"].nunique().median() < screening.MIN_SCREENING_RATERS:
        notes.append(f"The panel is too small to screen: that needs {screening.MIN_SCREENING_RATERS} raters per video.")
    elif len(reasons := screening.screen_raters(ratings)):
        raters = raters.assign(flagged=raters.index.isin(reasons.index), reason=reasons)
        notes.append("Flagged raters' answers still count; the adjusted score gives them less weight.")
    item_results, alpha = (
        build_item_results(items.assign(adjusted=adjusted)),
        agreement.compute_rating_agreement(ratings),
    )
    return Analysis("ratings", item_results, _build_rater_results(raters), alpha, notes)


def analyze_votes(votes: pd.DataFrame) -> Analysis:
    """Analyze `votes`, which has item, other, rater and value."""
    items, notes = pairwise.scale_votes(votes), []
    if (group_count := items["group"].nunique()) > 1:
        notes.append(
            f"The votes don't connect all videos: they form {group_count} groups. Compare scores within a group only."
        )
    raters = _build_rater_results(pairwise.summarize_voters(votes, items["score"]))
    return Analysis("votes", build_item_results(items), raters, agreement.compute_vote_agreement(votes), notes)
