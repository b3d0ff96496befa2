"""Checking that an existing file is an export whose data the workspace still holds."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from ...db import videos
from ..errors import UserError
from ..label_formats.cell_values import parse_number, parse_numbers
from ..label_formats.file_reader import read_file
from ..label_formats.layouts import archive
from ..label_formats.layouts.summary_export import MOS_COLUMNS, SCORE_COLUMNS
from ..label_formats.name_index import remove_media_suffix, split_name
from ..label_formats.writer import to_records
from ..workspace.workspace import Workspace

MOS_TOLERANCE = 1e-6
LABEL_KEY_COLUMNS = ["kind", "batch_id", "rater", "item", "other_item"]


def is_redundant_export(workspace: Workspace, path: Path, load_current: Callable[[str], pd.DataFrame]) -> bool:
    """`load_current` returns the workspace's present export table for "labels" or "mos"."""
    try:
        sheet, document = read_file(path)
    except UserError:
        return False
    cells, columns = sheet.cells, set(sheet.cells.columns)
    if document == []:
        return True
    if sheet.has_other_content or (document is not None and not isinstance(document, list)):
        return False
    if {*LABEL_KEY_COLUMNS, "score"} <= columns <= set(archive.COLUMNS):
        return _list_label_keys(cells) <= _list_label_keys(load_current("labels").fillna("").astype(str))
    if {"file", "question", "mos", "n", "hash"} <= columns <= set(MOS_COLUMNS):
        current_rows = index_mos_rows(load_current("mos"))
        return all(_is_derived_mos(row, current_rows) for row in to_records(cells))
    if {"clipjury", "low", "high", "kilobits", "hash"} <= columns <= set(SCORE_COLUMNS):
        with workspace.sessions() as session:  # the scores of the library's videos can be computed again
            return videos.get_ids_by_hash(session, cells["hash"]).keys() == set(cells["hash"])
    return False


def _list_label_keys(cells: pd.DataFrame) -> set[tuple[Any, ...]]:
    """Identify each label by its key and value. Equal answers of one rater are numbered, so that all of them count."""
    keys = cells[[*LABEL_KEY_COLUMNS, "question"]].assign(score=parse_numbers(cells["score"]).map("{:.8g}".format))
    keys["occurrence"] = keys.groupby(list(keys.columns)).cumcount()
    return set(keys.itertuples(index=False, name=None))


def get_video_key(content_hash: str | None, file_name: str) -> str:
    """Identify a video by its hash or, if that is unknown, by its name without the extension."""
    return content_hash or remove_media_suffix("/".join(split_name(file_name)))


def index_mos_rows(table: pd.DataFrame) -> dict[tuple[str, str], dict[str, Any]]:
    """Index a MOS table by question and video key. A row with a hash is indexed by its name too."""
    rows = to_records(table)
    rows_by_name = {(row["question"], get_video_key(None, row["file"])): row for row in rows}
    return rows_by_name | {(row["question"], get_video_key(row["hash"], row["file"])): row for row in rows}


def _is_derived_mos(row: dict[str, str], current_rows: dict[tuple[str, str], dict[str, Any]]) -> bool:
    """Return whether the workspace has the same mean, or has gained ratings for the video since."""
    current = current_rows.get((row["question"], get_video_key(row["hash"], row["file"])))
    if current is None:
        return False
    return bool(
        abs(current["mos"] - parse_number(row["mos"])) < MOS_TOLERANCE or (current["n"] or 0) > parse_number(row["n"])
    )
