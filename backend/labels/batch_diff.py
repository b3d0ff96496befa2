"""Comparing a table with the labels that a batch already holds."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
from sqlalchemy.orm import Session

from ...db import batches, imports
from ...db.imports import LabelScope
from ...db.tables import Batch, Rater
from ..label_formats.name_index import remove_media_suffix, split_name
from ..label_formats.table import LabelTable

TABLE_NAMES = {"mos": "imported_mos", "ratings": "ratings", "votes": "votes", "scores": "imported_scores"}
RELATIVE_TOLERANCE = 1e-8  # a spreadsheet saves about nine significant digits


@dataclass(frozen=True)
class BatchDiff:
    """Rows of the table are identified by position, and stored labels by id."""

    batch: Batch
    item_ids: dict[str, int]  # for the table's names that the batch has
    rater_ids: dict[str, int]
    unchanged_count: int
    added_positions: np.ndarray
    changes: pd.DataFrame  # id, old value and new value
    removed_ids: np.ndarray
    next_repeat: int  # greater than every stored repeat number

    @property
    def overlap_count(self) -> int:
        """The number of stored labels whose rater and video are also in the table."""
        return self.unchanged_count + len(self.changes)

    @property
    def keeps_stored_labels(self) -> bool:
        return self.changes.empty and not len(self.removed_ids)

    @property
    def is_identical(self) -> bool:
        return self.keeps_stored_labels and not len(self.added_positions)


def get_id_columns(table: LabelTable) -> dict[str, str]:
    """Map each column of names in the table to the column of ids in the database."""
    columns = {"item": "a_item_id", "other": "b_item_id"} if table.kind == "votes" else {"item": "item_id"}
    return columns | ({"rater": "rater_id"} if table.kind in ("ratings", "votes") else {})


def _normalize_name(name: str) -> str:
    """Ignore what a spreadsheet or another export changes: letter case, leading zeros and the extension."""
    return re.sub(r"^0+(?=\d+$)", "", remove_media_suffix("/".join(split_name(name))))


def _match_names(names: Iterable[str], stored_ids: Mapping[str, int]) -> dict[str, int]:
    """Match equal names first, and then the remaining ones that are equal after normalisation."""
    remaining_ids, names = dict(stored_ids), list(names)
    matches = {name: remaining_ids.pop(name) for name in names if name in remaining_ids}
    normalized_ids = {_normalize_name(name): stored_id for name, stored_id in remaining_ids.items()}
    for name in names:
        if normalized_ids and name not in matches and _normalize_name(name) in normalized_ids:
            matches[name] = normalized_ids.pop(_normalize_name(name))
    return matches


def _match_items(session: Session, batch: Batch, table: LabelTable, video_ids: Mapping[str, int]) -> dict[str, int]:
    """An item matches by its name, unless that name now means another video, or else by its video."""
    links = batches.list_item_links(session, batch.id)
    stored_video_ids = {item_id: video_id for item_id, _, video_id in links}
    matches = {
        name: item_id
        for name, item_id in _match_names(table.item_names, {name: item_id for item_id, name, _ in links}).items()
        if name not in video_ids or stored_video_ids[item_id] in (None, video_ids[name])
    }
    matched_ids = set(matches.values())
    ids_by_video = {video_id: item_id for item_id, _, video_id in reversed(links) if item_id not in matched_ids}
    for name in table.item_names:
        if name not in matches and name in video_ids and video_ids[name] in ids_by_video:
            matches[name] = ids_by_video.pop(video_ids[name])
    return matches


def _pair_rows(stored: pd.DataFrame, incoming: pd.DataFrame, columns: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Pair rows that are equal in `columns`, one to one and in order. Return the index labels of both sides."""
    left, right = (
        rows[columns].assign(occurrence=rows.groupby(columns).cumcount()).reset_index(names=side)
        for side, rows in (("stored", stored), ("incoming", incoming))
    )
    pairs = left.merge(right, on=[*columns, "occurrence"])
    return pairs["stored"].to_numpy(), pairs["incoming"].to_numpy()


def compare_with_batch(
    session: Session, scope: LabelScope, batch: Batch, table: LabelTable, video_ids: Mapping[str, int]
) -> BatchDiff:
    item_ids = _match_items(session, batch, table, video_ids)
    rater_ids = _match_names(table.rows["rater"].unique(), batches.get_ids_by_name(session, Rater, batch.id))
    id_columns, has_raters = get_id_columns(table), "rater" in get_id_columns(table)
    stored_columns = ["id", "value", *id_columns.values(), *["repeat"] * has_raters]
    stored_cells = chain.from_iterable(imports.iterate_stored_labels(session, scope, batch.id, stored_columns))
    stored = pd.DataFrame(np.fromiter(stored_cells, float).reshape(-1, len(stored_columns)), columns=stored_columns)
    next_repeat = int(stored["repeat"].max()) + 1 if has_raters and len(stored) else 0

    rows = table.rows.reset_index(drop=True)
    incoming = rows.filter(["value", "repeat"]).astype(float)
    for name_column, id_column in id_columns.items():
        incoming[id_column] = rows[name_column].map(rater_ids if name_column == "rater" else item_ids).astype(float)
    key_columns = [name for name in incoming.columns if name != "value"]
    candidates = incoming.dropna()  # a row with an unknown item or rater is new

    # Equal values pair first, so that deleting or sorting rows of repeated ratings changes no other label.
    stored_index, same_positions = _pair_rows(stored, candidates, [*key_columns, "value"])
    stored, candidates = stored.drop(stored_index), candidates.drop(same_positions)
    stored_index, other_positions = _pair_rows(stored, candidates, key_columns)
    pairs = stored.loc[stored_index, ["id", "value"]].assign(new=candidates.loc[other_positions, "value"].to_numpy())
    changes = pairs[~np.isclose(pairs["value"], pairs["new"], rtol=RELATIVE_TOLERANCE)].astype({"id": int})
    return BatchDiff(
        batch,
        item_ids,
        rater_ids,
        unchanged_count=len(same_positions) + len(pairs) - len(changes),
        added_positions=np.setdiff1d(np.arange(len(rows)), np.concatenate([same_positions, other_positions])),
        changes=changes,
        removed_ids=stored.drop(stored_index)["id"].to_numpy(int),
        next_repeat=next_repeat,
    )
