"""Operations on one column of text cells."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..errors import UserError

type TextColumn = pd.Series[str]
type NumberColumn = pd.Series[float]
type RowMask = pd.Series[bool]

MISSING_MARKERS = {"", "n/a", "na", "nan", "null", "none", "-", "–", "—", "#n/a"}
NUMBER_PATTERN = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?")
FORMULA_PATTERN = re.compile(r"'*[=+\-@\t\r]")  # text that a spreadsheet evaluates, with any escaping apostrophes
MAX_QUOTED_CHARACTERS = 80


def map_distinct(column: TextColumn, convert: Callable[[str], Any], dtype: type = str) -> "pd.Series[Any]":
    """Apply `convert` once for each distinct cell, since a large table repeats few values many times."""
    codes, distinct_cells = pd.factorize(column)
    converted = pd.Series([convert(cell) for cell in distinct_cells], dtype=dtype)
    return converted.take(codes).set_axis(column.index)


def is_missing(column: TextColumn) -> RowMask:
    return map_distinct(column, lambda cell: cell.casefold() in MISSING_MARKERS, bool)


def is_infinite(column: TextColumn) -> RowMask:
    return map_distinct(column, lambda cell: cell.casefold().lstrip("+") in ("inf", "infinity", "∞"), bool)


def parse_number(cell: str) -> float:
    """Return NaN unless `cell` is a finite number. A decimal comma is accepted."""
    text = unicodedata.normalize("NFKC", cell).replace("−", "-")
    value = float(text.replace(",", ".")) if NUMBER_PATTERN.fullmatch(text) else np.nan
    return value if np.isfinite(value) else np.nan


def parse_numbers(column: TextColumn) -> NumberColumn:
    return map_distinct(column, parse_number, float)


def unify_spellings(names: TextColumn, *, ignore_case: bool = True) -> TextColumn:
    """Replace the names that differ only in their spelling, such as 12 and 12.0, by the most frequent one."""
    preferred_by_key: dict[str, str] = {}
    replacements = {}
    for name in map(str, names.value_counts().index):
        composed = re.sub(r"^(\d+)[.,]0$", r"\1", unicodedata.normalize("NFC", name))
        key = unicodedata.normalize("NFKC", composed).casefold().rstrip(".") if ignore_case else composed
        replacements[name] = preferred_by_key.setdefault(key, composed)
    return map_distinct(names, replacements.__getitem__)


def describe_first_row(mask: RowMask, cells: TextColumn, template: str) -> str:
    """Describe the first row of `mask`, with its cell substituted for `{}` in `template`."""
    position = int(np.argmax(mask))
    return f"line {cells.index[position]} " + template.replace(
        "{}", repr(cells.iloc[position][:MAX_QUOTED_CHARACTERS]), 1
    )


def reject_rows(is_invalid: RowMask, cells: TextColumn, template: str) -> None:
    if is_invalid.any():
        raise UserError(describe_first_row(is_invalid, cells, template))
