"""A row for each video and a column for each rater."""

import numpy as np
import pandas as pd

from .. import column_aliases as aliases
from ..cell_values import parse_numbers
from ..column_aliases import has_word
from ..column_roles import SAMPLE_SIZE, drop_summary_rows, find_video_column, is_score_name, list_numeric_columns
from ..items import read_items
from ..score_tables import build_score_table, stack_columns
from ..source import TableSource
from ..table import LabelTable

MEAN_TOLERANCE = 0.051  # a mean that is rounded to one decimal


def read_rater_columns(source: TableSource) -> list[LabelTable] | None:
    if source.options.score_columns or source.options.tags_only:
        return None
    video_column = find_video_column(source)
    if len(columns := _find_rater_columns(source, video_column)) < 2 - source.options.rater_columns:
        return None
    source = drop_summary_rows(source, video_column)
    items = read_items(source, video_column, [*columns, *aliases.MEAN_WORDS])
    rows = stack_columns(source.cells[columns], items.names).rename(columns={"row": "item", "column": "rater"})
    return [build_score_table(source, rows, items, video_column, "score")]


def _find_rater_columns(source: TableSource, video_column: str) -> list[str]:
    columns = [name for name in source.cells.columns if name != video_column]
    numbered_columns = [name for name in columns if aliases.NUMBERED_RATER.fullmatch(name)]
    if not any(map(is_score_name, columns)):
        numbered_columns = [name for name in columns if name in numbered_columns or aliases.BARE_NUMBER.fullmatch(name)]
    mean_columns = [name for name in columns if has_word(name, aliases.MEAN_WORDS) and not aliases.is_model_name(name)]
    if not source.options.rater_columns and (numbered_columns or not mean_columns):
        return numbered_columns
    non_rater_words = aliases.MEAN_WORDS | aliases.PARAMETER_WORDS | aliases.PLURAL_WORDS | {"mos", "dmos", "overall"}
    named_columns = [
        name
        for name in list_numeric_columns(source, video_column)
        if not (has_word(name, non_rater_words) or aliases.is_model_name(name) or name in aliases.OPINION_WORDS)
        and not _is_statistic_column(name, columns)
    ]
    if source.options.rater_columns:
        return named_columns
    is_confirmed = len(named_columns) > 1 and _is_row_mean(source.cells, mean_columns[0], named_columns)
    return named_columns if is_confirmed and not any(map(is_score_name, named_columns)) else []


def _is_statistic_column(name: str, columns: list[str]) -> bool:
    """Max, Min and Dev are also people's names, so they are statistics only if both Min and Max are present."""
    return aliases.is_statistic(name) and (name not in ("max", "min", "dev") or {"min", "max"}.issubset(columns))


def _is_row_mean(cells: pd.DataFrame, mean_column: str, columns: list[str]) -> bool:
    values = cells[[mean_column, *columns]].head(SAMPLE_SIZE).apply(parse_numbers).dropna(subset=mean_column)
    return len(values) > 1 and bool(np.allclose(values[columns].mean(axis=1), values[mean_column], atol=MEAN_TOLERANCE))
