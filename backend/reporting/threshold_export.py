"""Writing the kept and dropped files of a threshold, as tables or as lists of paths."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import pandas as pd

from ..errors import UserError
from ..files import require_writable, write_atomically
from ..label_formats.writer import write_csv
from .threshold import ThresholdSplit

type Selection = Literal["kept", "dropped", "all"]

EXPORT_SUFFIXES = (".csv", ".txt")


def export_split(split: ThresholdSplit, paths: Mapping[Selection, Path], force: bool = False) -> None:
    """Write each selection to its path: every column to a .csv file, or one path per line to a .txt file.

    Every path is checked before any is written.
    """
    rows_by_selection = {"kept": split.kept, "dropped": split.dropped, "all": split.table}
    if len({path.resolve() for path in paths.values()}) < len(paths):
        raise UserError("Two of the lists have the same output file. Give each its own.")
    for selection, path in paths.items():
        if path.suffix.lower() not in EXPORT_SUFFIXES:
            raise UserError(f"{path.name} must end in {' or '.join(EXPORT_SUFFIXES)}.")
        if path.suffix.lower() == ".txt":
            _require_single_line_paths(rows_by_selection[selection])
        require_writable(path, force)
    for selection, path in paths.items():
        if path.suffix.lower() == ".csv":
            write_csv(rows_by_selection[selection], path)
        else:
            with write_atomically(path) as temporary_path:
                lines = "".join(f"{file}\n" for file in rows_by_selection[selection]["file"])
                temporary_path.write_text(lines, encoding="utf-8", newline="\n")


def _require_single_line_paths(rows: pd.DataFrame) -> None:
    """A line break would make a script that reads the list act on another file."""
    if file := next((file for file in rows["file"] if "\n" in file or "\r" in file), None):
        raise UserError(f"The path {file!r} contains a line break. Rename the file, or export to .csv.")
