"""Exporting labels, MOS and the model's scores."""

__lazy_modules__ = ["clipjury.backend.calibration.labels"]  # it loads torch

from itertools import chain
from pathlib import Path

import pandas as pd
from sqlalchemy.orm import Session

from ...db import exports, scores, videos
from ..calibration.labels import PANEL_SIZE
from ..errors import UserError
from ..files import require_writable
from ..label_formats.layouts.archive import build_archive_table
from ..label_formats.layouts.summary_export import MOS_COLUMNS, SCORE_COLUMNS
from ..label_formats.writer import write_table
from ..scoring.questions import OVERALL_QUESTION
from ..scoring.registry import load_active_scorer
from ..scoring.results import convert_to_label_scale
from ..stats.mos import compute_mos
from ..stats.scale import Scale
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from . import overwrite_check

RAW_CONTENTS = {"labels": tuple(exports.TABLES_BY_KIND), "ratings": ("rating",), "votes": ("vote",)}
EXPORT_CONTENTS = (*RAW_CONTENTS, "mos", "scores")


def build_export_table(workspace: Workspace, role: Role, contents: str) -> pd.DataFrame:
    role.require(Role.OWNER, "export labels")
    if contents not in EXPORT_CONTENTS:
        raise UserError(f"An export holds one of {', '.join(EXPORT_CONTENTS)}, not {contents}.")
    if contents == "scores":
        return _build_score_table(workspace)
    with workspace.sessions() as session:
        session.connection().exec_driver_sql("BEGIN")  # read every kind from one snapshot
        return build_mos_table(session) if contents == "mos" else _build_raw_table(session, RAW_CONTENTS[contents])


def export_labels(workspace: Workspace, role: Role, contents: str, path: Path, force: bool = False) -> int:
    """Write the export and return its row count. Without `force`, an existing file must lose no data."""
    table = build_export_table(workspace, role, contents)

    def load_current(other_contents: str) -> pd.DataFrame:
        return table if other_contents == contents else build_export_table(workspace, role, other_contents)

    require_writable(
        path, force, lambda existing: overwrite_check.is_redundant_export(workspace, existing, load_current)
    )
    write_table(table, path)
    return len(table)


def _build_raw_table(session: Session, kinds: tuple[str, ...]) -> pd.DataFrame:
    return build_archive_table(chain.from_iterable(exports.iterate_labels(session, kind) for kind in kinds))


def build_mos_table(session: Session) -> pd.DataFrame:
    """Return a row for each video and question. Imported MOS are pooled with the ratings, as in training."""
    labels = _build_raw_table(session, ("rating", "mos"))
    labels = labels[labels["excluded"] != "yes"].astype({"score": float})
    tables = [_summarize_question(rows) for _, rows in labels.groupby("question", sort=False)]
    return pd.concat(tables, ignore_index=True)[list(MOS_COLUMNS)] if tables else pd.DataFrame(columns=MOS_COLUMNS)


def _summarize_question(labels: pd.DataFrame) -> pd.DataFrame:
    labels = labels.assign(item=labels["hash"].fillna(labels["file"]), value=labels["score"])
    is_rating = labels["kind"] == "rating"
    weights = is_rating.map({True: 1, False: PANEL_SIZE})
    sums = pd.DataFrame({"value": labels["value"] * weights, "weight": weights}).groupby(labels["item"]).sum()
    table = labels.drop_duplicates("item").set_index("item")
    scale = Scale(table["scale_low"].iloc[0], table["scale_high"].iloc[0])
    summary = compute_mos(labels[is_rating], scale).reindex(table.index)
    has_interval = summary["n"].eq(sums["weight"].reindex(table.index))  # an imported MOS has no known variance
    return table.assign(
        mos=(sums["value"] / sums["weight"]).round(12),
        low=summary["low"].where(has_interval),
        high=summary["high"].where(has_interval),
        n=summary["n"].astype("Int64"),
    )


def _build_score_table(workspace: Workspace) -> pd.DataFrame:
    scorer = load_active_scorer(workspace)
    with workspace.sessions() as session:
        video_ids = scores.list_sorted_video_ids(session, scorer.id)
        videos_by_id, scores_by_id = (
            videos.get_videos_by_id(session, video_ids),
            scores.get_scores(session, scorer.id, video_ids),
        )
    scorer_fields = (scorer.question or OVERALL_QUESTION, scorer.id, "yes" if scorer.scale.higher_is_better else "no")
    rows = []
    for video, score in ((videos_by_id[video_id], scores_by_id[video_id]) for video_id in video_ids):
        interval = convert_to_label_scale(video.name, score.quality, score.mos_deviation, scorer.scale)
        video_fields = (video.source, video.system, video.prompt, video.kilobits, video.hash)
        rows.append((interval.file, interval.score, interval.low, interval.high, *video_fields, *scorer_fields))
    return pd.DataFrame(rows, columns=SCORE_COLUMNS)
