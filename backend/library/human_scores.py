"""People's ratings and votes, aggregated by video."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sqlalchemy.orm import Session

from ...db import labels
from ...db.tables import ImportedMos, Question, Rating
from ..calibration.labels import PANEL_SIZE
from ..scoring.questions import get_question_scale
from ..scoring.score_snapshot import find_row_pairs_at_offset

VOTE_COLUMNS = {"item": int, "other": int, "value": float, "rater": object, "sighted": bool}


@dataclass(frozen=True)
class MeanOpinion:
    value: float  # on the question's scale
    rating_count: int
    panel_count: int  # the number of imported MOS values

    @property
    def weight(self) -> int:
        """The number of ratings that the mean stands for."""
        return self.rating_count + PANEL_SIZE * self.panel_count


def load_mean_opinions(
    session: Session, question_id: int, video_ids: Iterable[int] | None = None
) -> dict[int, MeanOpinion]:
    """Return each video's ratings and imported MOS, pooled into one mean."""
    video_ids = None if video_ids is None else list(video_ids)
    opinions = {
        video_id: MeanOpinion(mean, rating_count, 0)
        for video_id, mean, rating_count in labels.list_mean_values(session, question_id, Rating, video_ids)
    }
    for video_id, mos, panel_count in labels.list_mean_values(session, question_id, ImportedMos, video_ids):
        rated, imported = opinions.get(video_id, MeanOpinion(0, 0, 0)), MeanOpinion(mos, 0, panel_count)
        pooled_mean = (rated.value * rated.weight + mos * imported.weight) / (rated.weight + imported.weight)
        opinions[video_id] = MeanOpinion(pooled_mean, rated.rating_count, panel_count)
    return opinions


def load_votes(
    session: Session, question_id: int, video_ids: Iterable[int] | None = None, batch_id: int | None = None
) -> pd.DataFrame:
    """Return the votes. `item` and `other` are video ids, and `value` is the preference for `item`, from 0 to 1."""
    rows = labels.list_votes(session, question_id, video_ids, batch_id)
    return pd.DataFrame(rows, columns=list(VOTE_COLUMNS)).astype(VOTE_COLUMNS)


def load_human_scores(session: Session, question: Question | None) -> tuple[dict[int, float], pd.DataFrame]:
    """Return each video's mean rating on the 1–5 scale, and the votes. Both are empty if `question` is None."""
    if question is None:
        return {}, pd.DataFrame(columns=list(VOTE_COLUMNS)).astype(VOTE_COLUMNS)
    scale, opinions = get_question_scale(question), load_mean_opinions(session, question.id)
    qualities = {video_id: scale.to_quality(opinion.value) for video_id, opinion in opinions.items()}
    return qualities, load_votes(session, question.id)


def compute_pair_preferences(
    files: pd.DataFrame, values: Mapping[int, float], votes: pd.DataFrame | None, max_offset: int
) -> pd.DataFrame:
    """Return the columns a, b and preference, which is positive if video `a` is better. Each pair is in both orders.

    The pairs are those of `votes`, and those of one source that both have `values` and are at most `max_offset`
    rows apart in the snapshot `files`.
    """
    scored_files = files[files["id"].isin(values.keys())]
    groups = scored_files["group"].to_numpy()
    rows = np.concatenate([find_row_pairs_at_offset(groups, offset) for offset in range(1, max_offset + 1)])
    pairs = pd.DataFrame(scored_files["id"].to_numpy()[rows], columns=["a", "b"])
    pairs["preference"] = pairs["a"].map(values) - pairs["b"].map(values)
    if votes is not None:
        voted_pairs = pd.DataFrame({"a": votes["item"], "b": votes["other"], "preference": 2 * votes["value"] - 1})
        pairs = pd.concat([pairs, voted_pairs])
    swapped_pairs = pairs.assign(a=pairs["b"], b=pairs["a"], preference=-pairs["preference"])
    both_orders = pd.concat([pairs, swapped_pairs]).astype({"a": int, "b": int, "preference": float})
    return both_orders[both_orders["a"] != both_orders["b"]].groupby(["a", "b"], as_index=False).mean()
