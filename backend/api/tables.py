"""Label tables as input: a file, or a pandas DataFrame."""

__lazy_modules__ = ["pandas"]

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypedDict

import pandas as pd

from ..errors import UserError
from .frames import StrPath

type TableInput = StrPath | pd.DataFrame

DATAFRAME_NAME = "dataframe"


class LabelOptions(TypedDict, total=False):
    """The keyword arguments that resolve an ambiguous table. Each matches the command-line option of its name."""

    question: str | None
    column: str | Sequence[str] | None
    video_column: str | None
    scale: tuple[float, float] | None
    lower_is_better: bool | None
    rater_columns: bool
    rater_rows: bool
    tags_only: bool
    model: str | None
    video: str | None


@contextmanager
def open_as_table_file(table: TableInput, name: str = DATAFRAME_NAME) -> Iterator[Path]:
    """Yield the path of `table`. A DataFrame becomes a temporary CSV file, so that one parser reads both kinds."""
    if isinstance(table, str | os.PathLike):
        yield Path(table).expanduser()
        return
    if not isinstance(table, pd.DataFrame):
        raise UserError(f"Expected a path or a pandas DataFrame, got {type(table).__name__}.")
    if Path(name).name != name:
        raise UserError(f"name must be a file name without a directory, got {name!r}.")
    has_labelled_index = any(table.index.names) or not pd.api.types.is_numeric_dtype(table.index)
    with TemporaryDirectory(prefix="clipjury-") as directory:
        path = Path(directory, f"{name}.csv")
        index_labels = [label or "file" for label in table.index.names]
        table.to_csv(path, index=has_labelled_index and index_labels[0] not in table, index_label=index_labels)
        yield path


def get_video_directory(table: TableInput, videos: StrPath | None) -> Path | None:
    """Return where a table's file names are resolved. None stands for the directory of the table's own file."""
    if videos is not None:
        return Path(videos).expanduser()
    return None if isinstance(table, str | os.PathLike) else Path.cwd()
