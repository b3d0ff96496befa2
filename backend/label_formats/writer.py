"""Writing tables in which text stays text, also in a spreadsheet."""

import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import xlsxwriter

from ..errors import UserError
from ..files import write_atomically
from .cell_values import FORMULA_PATTERN

MAX_SPREADSHEET_ROWS = 2**20 - 1


def _to_rows(table: pd.DataFrame) -> list[list[Any]]:
    rows: list[list[Any]] = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    return rows


def to_records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """Return the rows as dictionaries of plain values, with None for a missing value."""
    return [dict(zip(table.columns, row, strict=True)) for row in _to_rows(table)]


def escape_formula(cell: Any) -> Any:
    """Prefix an apostrophe to text that a spreadsheet would evaluate. The reader removes it again."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA_PATTERN.match(cell) else cell


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write UTF-8 with the byte-order mark that Excel needs."""
    escaped_table = table.map(escape_formula).rename(columns=escape_formula)
    with write_atomically(path) as temporary_path:
        escaped_table.to_csv(temporary_path, index=False, encoding="utf-8-sig")


def _write_xlsx(table: pd.DataFrame, path: Path) -> None:
    if len(table) > MAX_SPREADSHEET_ROWS:
        raise UserError(f"{len(table):,} rows exceed a worksheet's {MAX_SPREADSHEET_ROWS:,}. Export to .csv or .json.")
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"in_memory": True}) as workbook:
        worksheet = workbook.add_worksheet()
        for row_index, row in enumerate([list(table.columns), *_to_rows(table)]):
            for column_index, cell in enumerate(row):
                write_cell = worksheet.write_string if isinstance(cell, str) else worksheet.write
                write_cell(row_index, column_index, cell)
    with write_atomically(path) as temporary_path:  # XlsxWriter would wrap an OSError in its own exception
        temporary_path.write_bytes(buffer.getvalue())


def _write_json(table: pd.DataFrame, path: Path) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(json.dumps(to_records(table), ensure_ascii=False), encoding="utf-8")


WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    ".csv": write_csv,
    ".xlsx": _write_xlsx,
    ".json": _write_json,
}


def write_table(table: pd.DataFrame, path: Path) -> None:
    if path.suffix.lower() not in WRITERS:
        raise UserError(f"{path.name} must end in one of {', '.join(WRITERS)}.")
    WRITERS[path.suffix.lower()](table, path)
