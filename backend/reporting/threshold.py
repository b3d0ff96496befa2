"""Splitting the library into kept and dropped files at a score threshold."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...db import audit_rows, file_search
from ..errors import UserError
from ..library.file_refresh import exclude_changed_files
from ..library.search import MAX_SEARCH_LENGTH
from ..scoring.questions import OVERALL_QUESTION
from ..scoring.registry import select_scorer
from ..scoring.score_store import get_library_revision, store_scores
from ..scoring.scorer import Z_90, Scorer
from ..stats.scale import Scale
from ..workspace.roles import Role
from ..workspace.workspace import Workspace

BIN_COUNT = 40
BORDERLINE_COUNT = 4  # on each side of the threshold
MAX_THUMBNAIL_PIXELS = 255  # along the longer side
# The published columns of `ThresholdSplit.table`.
SPLIT_COLUMNS = [
    *("file", "decision", "reason", "score", "low", "high", "threshold", "question", "version"),
    *("still", "thumbnail", "duration", "width", "height", "motion", "faults", "duplicate_of"),
    *("source", "system", "hash"),
]


@dataclass(frozen=True)
class ThresholdConfig:
    threshold: float | None = None  # on the scorer's scale; None selects the median score
    search: str = ""  # as in the Library; other files are in neither list
    drop_stills: bool = False
    drop_thumbnails: bool = False
    question: str | None = None
    version: str | None = None


@dataclass(frozen=True)
class HistogramBin:
    low: float
    high: float
    kept: int
    dropped: int

    @property
    def count(self) -> int:
        return self.kept + self.dropped


@dataclass(frozen=True, eq=False)
class ThresholdSplit:
    """`table` has one row per file. Its `reason` is score, still, thumbnail, changed, unscored, or empty if kept."""

    table: pd.DataFrame
    threshold: float
    scale: Scale
    question: str
    version: str

    @property
    def kept(self) -> pd.DataFrame:
        return self.table[self.table["decision"] == "kept"]

    @property
    def dropped(self) -> pd.DataFrame:
        return self.table[self.table["decision"] == "dropped"]

    @property
    def drop_counts(self) -> dict[str, int]:
        """The number of dropped files for each reason."""
        return {str(reason): int(count) for reason, count in self.dropped["reason"].value_counts().items()}

    @property
    def uncertain_count(self) -> int:
        """The number of files, among those decided by score, whose 90% interval contains the threshold."""
        rows = self._select_decided_by_score()
        return int(((rows["low"] < self.threshold) & (self.threshold < rows["high"])).sum())

    @property
    def summary(self) -> str:
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in self.drop_counts.items())
        return (
            f"At {self.threshold:g}, {len(self.kept):,} of {len(self.table):,} files are kept and "
            f"{len(self.dropped):,} dropped{f' ({reasons})' if reasons else ''}. "
            f"For {self.uncertain_count:,} of them, the 90% interval contains the threshold."
        )

    def list_borderline_files(self, decision: str) -> list[dict[Any, Any]]:
        """Return the rows with that `decision` whose scores are nearest to the threshold, without duplicates."""
        rows = self._select_decided_by_score()
        rows = rows[rows["decision"] == decision].drop_duplicates("hash")
        nearest_index = (rows["score"] - self.threshold).abs().nsmallest(BORDERLINE_COUNT).index
        return rows.loc[nearest_index, ["file", "score", "hash", "still", "thumbnail", "faults"]].to_dict("records")

    def compute_histogram(self) -> list[HistogramBin]:
        edges = np.linspace(self.scale.low, self.scale.high, BIN_COUNT + 1)
        kept_counts, dropped_counts = (
            np.histogram(rows["score"].dropna().clip(edges[0], edges[-1]), edges)[0].tolist()
            for rows in (self.kept, self.dropped)
        )
        return list(map(HistogramBin, edges[:-1].tolist(), edges[1:].tolist(), kept_counts, dropped_counts))

    def to_dict(self) -> dict[str, Any]:
        return {
            "threshold": self.threshold,
            "question": self.question,
            "version": self.version,
            "kept": self.kept["file"].tolist(),
            "dropped": self.dropped["file"].tolist(),
            "drop_counts": self.drop_counts,
            "uncertain_count": self.uncertain_count,
            "histogram": [vars(histogram_bin) for histogram_bin in self.compute_histogram()],
        }

    def _select_decided_by_score(self) -> pd.DataFrame:
        return self.table[self.table["reason"].isin(["", "score"])]


def split_library(
    workspace: Workspace, role: Role, config: ThresholdConfig, check_files: bool = True
) -> ThresholdSplit:
    """Keep the files that score at least as well as the threshold. The demo is omitted once there are other files.

    With `check_files`, a file that was modified since it was scored is dropped, which costs one `stat` per file.
    """
    role.require(Role.OWNER, "see the library")
    scorer = select_scorer(workspace, config.question, config.version)
    scale = scorer.scale
    if config.threshold is not None and not scale.low <= config.threshold <= scale.high:
        raise UserError(f"The threshold {config.threshold:g} is outside the scorer's scale, {scale}.")
    if config.version:  # Only the active scorer and each question's latest are kept up to date.
        store_scores(workspace, scorer)
    files = _select_matching_files(workspace, _load_files(workspace, scorer), config.search)
    threshold = _compute_default_threshold(files, scale) if config.threshold is None else config.threshold
    current_index = exclude_changed_files(files)[0].index if check_files else files.index
    conditions_by_reason = {
        "unscored": files["score"].isna(),
        "changed": ~files.index.isin(current_index),
        "still": files["still"] & config.drop_stills,
        "thumbnail": files["thumbnail"] & config.drop_thumbnails,
        "score": files["score"] < threshold if scale.higher_is_better else files["score"] > threshold,
    }
    reasons = np.select(list(map(np.asarray, conditions_by_reason.values())), list(conditions_by_reason), "")
    question = scorer.question or OVERALL_QUESTION
    table = files.assign(
        decision=np.where(reasons == "", "kept", "dropped"),
        reason=reasons,
        threshold=threshold,
        question=question,
        version=scorer.id,
    )
    return ThresholdSplit(table[SPLIT_COLUMNS].reset_index(drop=True), threshold, scale, question, scorer.id)


def _compute_default_threshold(files: pd.DataFrame, scale: Scale) -> float:
    median = float(files["score"].median())
    return (scale.low + scale.high) / 2 if math.isnan(median) else float(f"{median:.3g}")


def _select_matching_files(workspace: Workspace, files: pd.DataFrame, search: str) -> pd.DataFrame:
    if len(search) > MAX_SEARCH_LENGTH:
        raise UserError(f"The search has {len(search)} characters; the limit is {MAX_SEARCH_LENGTH}.")
    if not search.strip():
        return files
    with workspace.sessions() as session:
        return files[files["file_id"].isin(file_search.search_files(session, search.split()))]


def _load_files(workspace: Workspace, scorer: Scorer) -> pd.DataFrame:
    def load() -> pd.DataFrame:
        with workspace.sessions() as session:
            files = pd.DataFrame(audit_rows.list_audit_rows(session, scorer.id), columns=list(audit_rows.AUDIT_COLUMNS))
        files = files.astype({"demo": bool, "quality": float, "mos_deviation": float})
        files = files if files["demo"].all() else files[~files["demo"]]
        margins = Z_90 * files["mos_deviation"]
        bounds = [
            scorer.scale.from_quality((files["quality"] + sign * margins).clip(1, 5).to_numpy()) for sign in (-1, 1)
        ]
        first_files = files.groupby("hash")["file"].transform("first")
        return files.assign(
            score=scorer.scale.from_quality(files["quality"].to_numpy()),
            low=np.minimum(*bounds),
            high=np.maximum(*bounds),
            still=files["frame_count"] == 1,
            thumbnail=files[["width", "height"]].max(axis=1) <= MAX_THUMBNAIL_PIXELS,
            faults=[" ".join(dict.fromkeys(fault["kind"] for fault in faults or ())) for faults in files["faults"]],
            duplicate_of=first_files.where(files["hash"].duplicated()),
        )

    return workspace.cache.get(("threshold files", scorer.id), get_library_revision(workspace), load)
