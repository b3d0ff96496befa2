"""ClipJury's exports of MOS and of model scores: a row for each video, identified by its hash."""

from dataclasses import replace

import pandas as pd

from ..items import read_items
from ..score_tables import build_score_table
from ..source import TableSource
from ..table import LabelTable

MOS_COLUMNS = (
    *("file", "question", "mos", "low", "high", "n", "source", "system", "hash"),
    *("scale_low", "scale_high", "higher_is_better"),
)
# The column name "clipjury" keeps these scores from being imported as people's opinions.
SCORE_COLUMNS = (
    *("file", "clipjury", "low", "high", "source", "system", "prompt", "kilobits", "hash"),
    *("question", "scorer", "higher_is_better"),
)


def read_summary_export(source: TableSource) -> list[LabelTable] | None:
    columns = set(source.cells.columns)
    if source.options.score_columns:
        return None
    if {"file", "question", "mos", "n", "hash"} <= columns:
        groups = source.cells.groupby("question", sort=False)
        return [replace(_read_rows(source.replace_cells(rows), "mos"), question=str(name)) for name, rows in groups]
    if {"file", "clipjury", "hash"} <= columns:
        return [] if source.cells.empty else [_read_rows(source, "clipjury")]
    return None


def _read_rows(source: TableSource, column: str) -> LabelTable:
    items = read_items(source, "file", [column])
    rows = pd.DataFrame({"item": items.names, "rater": "", "text": source.cells[column]})
    return replace(build_score_table(source, rows, items, "file", column), is_export=True)
