"""A grid of text cells, and the detection of its header row."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import batched
from typing import Any

import pandas as pd

from ..errors import UserError
from .cell_values import NUMBER_PATTERN
from .column_aliases import is_known_name, normalize_column_name
from .limits import MAX_CELLS, MAX_COLUMNS, check_limit
from .quality_words import is_quality_word

type NumberedRows = Iterable[tuple[int, Sequence[Any]]]  # a line number and that line's cells

HEADER_SEARCH_ROWS = 50
ROW_BATCH_SIZE = 10_000


@dataclass(frozen=True)
class Sheet:
    """`cells` holds stripped text, indexed by line number, under normalised column names."""

    cells: pd.DataFrame = field(default_factory=pd.DataFrame)
    headers: Mapping[str, str] = field(default_factory=dict)  # column name -> the header as written
    has_other_content: bool = False  # the file also holds a title, comments or further worksheets

    def find_column(self, names: Iterable[str]) -> str | None:
        return next((name for name in names if name in self.cells.columns), None)

    def get_header(self, name: str) -> str:
        return self.headers.get(name) or name


def build_sheet(rows: NumberedRows, *, has_other_content: bool = False) -> Sheet:
    """Find the header row. Titles above it, repeated headers, and empty rows and columns are dropped."""
    grid = _build_grid(rows)
    grid = grid.loc[:, grid.ne("").any()]
    header_line = _find_header_line(grid)
    if header_line is None:
        return _name_columns(grid, [""] * grid.shape[1], has_other_content)
    headers = [str(cell) for cell in grid.loc[header_line]]
    body = grid[(grid.index > header_line) & grid.ne(headers).any(axis=1)]
    width = max(position for position, header in enumerate(headers, 1) if header)
    if len(overflowing_lines := body.index[body.iloc[:, width:].ne("").any(axis=1)]):
        raise UserError(
            f"line {overflowing_lines[0]} has more cells than the header. "
            "Name the extra column, delete the stray cell, or put quotes around a cell that contains a comma."
        )
    return _name_columns(body, headers, has_other_content or header_line != grid.index[0])


def build_record_sheet(numbered_records: Iterable[tuple[int, Mapping[str, Any]]]) -> Sheet:
    """Build a sheet with a column for each key. Nested values become JSON text."""
    records = list(numbered_records)
    keys = list(dict.fromkeys(key for _, record in records for key in record))
    grid = _build_grid((line, [record.get(key) for key in keys]) for line, record in records)
    return _name_columns(grid.reindex(columns=range(len(keys)), fill_value=""), keys, has_other_content=False)


def _format_cell(value: Any) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)


def _build_grid(rows: NumberedRows) -> pd.DataFrame:
    strip = lru_cache(maxsize=2**17)(str.strip)  # equal cells share one string object
    blocks, row_count, width = [], 0, 0

    def clean_row(line: int, row: Sequence[Any]) -> list[str]:
        nonlocal row_count, width
        cells = [strip(cell if isinstance(cell, str) else _format_cell(cell)) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        row_count, width = row_count + bool(cells), max(width, len(cells))
        if width > MAX_COLUMNS or width * row_count > MAX_CELLS:
            check_limit(width, MAX_COLUMNS, "columns")
            check_limit(width * row_count, MAX_CELLS, f"cells ({width:,} columns up to line {line:,})")
        return cells

    filled_rows = ((line, cells) for line, row in rows if (cells := clean_row(line, row)))
    for block in batched(filled_rows, ROW_BATCH_SIZE):
        lines, cell_rows = zip(*block, strict=True)
        padded_rows = [cells + [""] * (width - len(cells)) for cells in cell_rows]
        blocks.append(pd.DataFrame(padded_rows, index=list(lines), dtype=object))
    return pd.concat(blocks).fillna("") if blocks else pd.DataFrame()


def _name_columns(grid: pd.DataFrame, headers: Sequence[str], has_other_content: bool) -> Sheet:
    names = [normalize_column_name(header) or f"column_{position}" for position, header in enumerate(headers, 1)]
    name_counts = Counter(names)
    names = [f"{name}_{position}" if name_counts[name] > 1 else name for position, name in enumerate(names, 1)]
    return Sheet(grid.set_axis(names, axis=1), dict(zip(names, headers, strict=True)), has_other_content)


def count_known_names(cells: Iterable[Any]) -> int:
    return len({normalize_column_name(str(cell)) for cell in cells if is_known_name(str(cell))})


def _find_header_line(grid: pd.DataFrame) -> int | None:
    """Return the row with the most known column names or, without any, the last row above the scores."""
    all_rows = {line: [cell for cell in cells if cell] for line, *cells in grid.head(HEADER_SEARCH_ROWS).itertuples()}
    rows = {line: cells for line, cells in all_rows.items() if len(cells) > 1}
    known_counts = {line: count_known_names(cells) for line, cells in rows.items()}
    has_scores = {
        line: any(NUMBER_PATTERN.fullmatch(cell) or is_quality_word(cell) for cell in cells)
        for line, cells in rows.items()
    }
    if text_lines := [line for line in rows if known_counts[line] > 1 and not has_scores[line]]:
        return int(max(text_lines, key=known_counts.__getitem__))
    last_text_line = None
    for line, cells in rows.items():
        # "video, 1, 2, 3" is a header, but a video named "a" is not the column a.
        if known_counts[line] and (not has_scores[line] or (is_known_name(cells[0]) and len(cells[0]) > 1)):
            return int(line)
        if not has_scores[line]:
            last_text_line = line
        elif last_text_line is not None or len(cells) * 2 > grid.shape[1]:
            return last_text_line
    return next((line for line in rows if not has_scores[line]), None)
