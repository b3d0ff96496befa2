"""The pairs that the Compare page steps through. Each video is in a few pairs, never in all."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import UserError
from ..scoring.questions import select_main_question
from ..scoring.registry import load_active_scorer
from ..scoring.score_snapshot import find_row_pairs_at_offset
from ..scoring.score_store import get_library_revision
from ..scoring.scorer import Scorer
from ..stats.splits import Indices
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from . import human_scores
from .file_snapshot import load_file_snapshot
from .metric_scores import load_metric_scores

PAIR_ORDERS = {
    "ranked": "As ranked",
    "closest": "Closest call",
    "widest": "Biggest gap",
    "disputed": "Model against people",
    "vmaf": "Model against VMAF",
}
MAX_RANK_DISTANCE = 5  # between the videos of a pair, in the orders that pair a video with several others
VMAF_PER_QUALITY_POINT = 25  # VMAF's range of 0–100 corresponds to 1–5


@dataclass(frozen=True)
class PairFilter:
    order: str = "ranked"
    source: str | None = None
    system: str | None = None


def list_tag_choices(workspace: Workspace, role: Role) -> dict[str, list[str]]:
    """Return every source and system that `role` may see."""
    files = _load_visible_files(workspace, role, load_active_scorer(workspace))
    return {tag: sorted(files[tag].dropna().unique()) for tag in ("source", "system")}


def list_ordered_pairs(workspace: Workspace, role: Role, scorer: Scorer, pair_filter: PairFilter) -> Indices:
    """Return video ids with the shape (pairs, 2). The video with the higher score is first in each pair."""
    if pair_filter.order not in PAIR_ORDERS:
        raise UserError(f"Unknown pair order {pair_filter.order!r}: expected one of {', '.join(PAIR_ORDERS)}.")

    def load_files() -> pd.DataFrame:
        files = _load_visible_files(workspace, role, scorer)
        return files[files["source"] == pair_filter.source] if pair_filter.source else files

    if pair_filter.order in ("disputed", "vmaf"):  # labels do not change the library's revision, so this is not cached
        role.require(Role.OWNER, "see the labels")
        files = load_files()
        preferences = _load_preferences(workspace, scorer, files, pair_filter.order)
        return _order_by_disagreement(files, preferences, pair_filter.system)
    key, revision = ("pair order", role, scorer.id, pair_filter), get_library_revision(workspace)
    return workspace.cache.get(key, revision, lambda: _order_by_model(load_files(), pair_filter))


def _load_visible_files(workspace: Workspace, role: Role, scorer: Scorer) -> pd.DataFrame:
    files = load_file_snapshot(workspace, scorer)
    return files if role == Role.OWNER else files[files["demo"]]


def _order_by_model(files: pd.DataFrame, pair_filter: PairFilter) -> Indices:
    in_system = files["system"] == pair_filter.system
    files = files.assign(in_system=in_system.groupby([files["group"], files["id"]]).transform("any"))
    files = files.drop_duplicates(["group", "id"])  # identical files are one video
    groups = files["group"].to_numpy()
    if pair_filter.system:
        rows = np.concatenate([find_row_pairs_at_offset(groups, offset + 1) for offset in range(MAX_RANK_DISTANCE)])
        rows = rows[files["in_system"].to_numpy()[rows].any(axis=1)]
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
    elif pair_filter.order == "widest":  # the best with the worst, the second best with the second worst, and so on
        indices = np.arange(len(groups))
        mirrored = np.searchsorted(groups, groups) + np.searchsorted(groups, groups, side="right") - 1 - indices
        rows = np.stack([indices, mirrored], axis=1)[indices < mirrored]
    else:
        rows = find_row_pairs_at_offset(groups, 1)
    differences = -np.diff(files["quality"].to_numpy()[rows])[:, 0]
    sort_key = {"ranked": 0, "closest": 1, "widest": -1}[pair_filter.order] * differences
    return np.asarray(files["id"].to_numpy()[rows[np.lexsort((sort_key, files["demo"].to_numpy()[rows[:, 0]]))]])


def _load_preferences(workspace: Workspace, scorer: Scorer, files: pd.DataFrame, order: str) -> pd.DataFrame:
    with workspace.sessions() as session:
        if order == "disputed":
            qualities, votes = human_scores.load_human_scores(session, select_main_question(session, scorer))
            return human_scores.compute_pair_preferences(files, qualities, votes, MAX_RANK_DISTANCE)
        scores = load_metric_scores(session)
    scores = scores[scores["metric"].str.lower() == "vmaf"]
    values = dict(zip(scores["id"], scores["value"] / VMAF_PER_QUALITY_POINT, strict=True))
    return human_scores.compute_pair_preferences(files, values, None, MAX_RANK_DISTANCE)


def _order_by_disagreement(files: pd.DataFrame, preferences: pd.DataFrame, system: str | None) -> Indices:
    """Put first the pairs that the model orders the opposite way to `preferences`, by the largest margin."""
    videos = files.reset_index(names="row").drop_duplicates("id").set_index("id")
    a, b = (videos.reindex(preferences[side]).reset_index() for side in "ab")
    is_selected = a["row"] < b["row"]
    if system:
        system_ids = files.loc[files["system"] == system, "id"]
        is_selected &= preferences["a"].isin(system_ids) | preferences["b"].isin(system_ids)
    differences = a["quality"] - b["quality"]
    pairs = preferences.assign(
        agrees=differences * preferences["preference"] >= 0, closeness=-(differences - preferences["preference"]).abs()
    )
    return pairs[is_selected].sort_values(["agrees", "closeness"])[["a", "b"]].to_numpy()
