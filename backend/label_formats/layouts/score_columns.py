"""A row for each video or rating, with a column for each question or model; or a table of tags only."""

import numpy as np
import pandas as pd

from .. import column_aliases as aliases
from ..cell_values import parse_numbers, reject_rows
from ..column_roles import (
    drop_summary_rows,
    find_score_columns,
    find_video_column,
    format_columns,
    list_numeric_columns,
)
from ..errors import AmbiguousTableError
from ..items import Items, read_items, read_raters
from ..limits import MAX_QUESTIONS, check_limit
from ..score_tables import build_score_table
from ..source import TableSource
from ..table import LabelTable

COMMON_FRAME_RATES = (-1, 24, 25, 30, 50, 60, 120)  # DOVER writes −1 for an unknown rate


def read_score_columns(source: TableSource) -> list[LabelTable]:
    video_column = find_video_column(source)
    source = drop_summary_rows(source, video_column)
    columns = find_score_columns(source, video_column) or _find_positional_column(source, video_column)
    check_limit(len(columns), MAX_QUESTIONS, "questions")
    items = read_items(source, video_column, columns)
    if not columns:
        return [_build_tag_table(source, video_column, items)]
    if source.options.model and len(columns) > 1:
        message = f"has several columns that could be the model's score: {format_columns(source, columns)}."
        raise AmbiguousTableError(message, "column")
    rows = pd.DataFrame({"item": items.names, "rater": read_raters(source)})
    return [
        build_score_table(source, rows.assign(text=source.cells[name]), items, video_column, name) for name in columns
    ]


def _find_positional_column(source: TableSource, video_column: str) -> list[str]:
    """Without a header, recognise "name, score" and DOVER's "path, duration, frame rate, MOS"."""
    if source.options.tags_only:
        return []
    columns = [name for name in source.cells.columns if name != video_column]
    if columns == ["column_2", "column_3", "column_4"]:
        return columns[-1:] * int(parse_numbers(source.cells["column_3"]).round().isin(COMMON_FRAME_RATES).mean() > 0.8)
    numeric_columns = list_numeric_columns(source, video_column)
    is_declared = source.options.model or columns in (["column_1"], ["column_2"])
    return numeric_columns if is_declared and len(numeric_columns) == 1 else []


def _build_tag_table(source: TableSource, video_column: str, items: Items) -> LabelTable:
    """Numeric columns become tags only if the user, or the other columns, show that the table describes videos."""
    numeric_columns = list_numeric_columns(source, video_column)
    unexplained_columns = [name for name in numeric_columns if not aliases.has_word(name, aliases.PARAMETER_WORDS)]
    has_known_tags = any(name in aliases.ALL_TAGS | aliases.PARAMETER_WORDS - {"id"} for name in source.cells.columns)
    expects_scores = source.options.model or source.options.scale or source.sheet.find_column(aliases.RATER)
    is_ambiguous = expects_scores or (unexplained_columns and not has_known_tags) or not any(items.metadata.values())
    if is_ambiguous and not source.options.tags_only:
        candidates = numeric_columns or [name for name in source.cells.columns if name != video_column]
        message = f"has no column that is named as a score. The candidates are {format_columns(source, candidates)}."
        shape_options = ("rater_columns", "rater_rows") if len(numeric_columns) > 1 else ()
        raise AmbiguousTableError(message, "column", *shape_options, "tags_only")
    reject_rows(items.names == "", items.names, "names no video.")
    notes = (f"The numbers in {format_columns(source, numeric_columns)} are read as tags, not as scores.",)
    rows = pd.DataFrame({"item": items.names, "rater": "", "value": np.nan})
    return LabelTable(
        "tags",
        rows,
        items.metadata,
        video_column,
        fallback_tags=items.fallback_tags,
        notes=notes if numeric_columns else (),
    )
