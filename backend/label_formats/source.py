"""The input of a layout reader."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from .sheet import Sheet
from .table import LabelTable, TableOptions

type MatchCounter = Callable[[Iterable[str]], int]  # counts the names that identify a known video


@dataclass(frozen=True)
class TableSource:
    path: Path
    sheet: Sheet
    document: Any  # the parsed JSON or XML, or None
    options: TableOptions
    count_matches: MatchCounter
    declared_score_columns: tuple[str, ...] = ()  # columns that the file's format defines as ratings

    @property
    def cells(self) -> pd.DataFrame:
        return self.sheet.cells

    def replace_cells(self, cells: pd.DataFrame) -> Self:
        return replace(self, sheet=replace(self.sheet, cells=cells))


# A layout reader returns None if the source is not in its layout.
type LayoutReader = Callable[[TableSource], list[LabelTable] | None]


def apply_first_reader(readers: Iterable[LayoutReader], source: TableSource) -> list[LabelTable]:
    """Return the result of the first reader that recognises `source`. The last one must accept any source."""
    return next(tables for read_layout in readers if (tables := read_layout(source)) is not None)
