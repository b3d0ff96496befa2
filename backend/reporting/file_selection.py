"""Selecting and labelling the rows of the file snapshot by their tags."""

from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

import pandas as pd

from ..errors import UserError
from ..library.directory_layout import SEPARATORS
from ..library.file_snapshot import expand_tags
from ..library.name_patterns import normalize_tag_name

MAX_GROUPS = 20


def get_tag_column(files: pd.DataFrame, name: str) -> "pd.Series[str]":
    tags = expand_tags(files).dropna(axis="columns", how="all")
    if (name := normalize_tag_name(name)) not in tags:
        raise UserError(f"No video has the tag {name}. The tags are: {', '.join(tags.columns) or 'none'}.")
    return tags[name]


def filter_by_tags(files: pd.DataFrame, required_tags: Mapping[str, str]) -> pd.DataFrame:
    """Keep the files that have every one of `required_tags`. A value may list alternatives, separated by commas."""
    for name, value in required_tags.items():
        files = files[get_tag_column(files, name).isin([str(value), *map(str.strip, str(value).split(","))])]
        if files.empty:
            raise UserError(f"No video has the tag {name}={value}.")
    return files


def split_by_tag(files: pd.DataFrame, name: str | None) -> Iterator[tuple[str | None, pd.DataFrame]]:
    """Yield a label and the files for each value of the tag `name`, or all files if `name` is None."""
    if name is None:
        yield None, files
        return
    values = get_tag_column(files, name)
    if values.nunique() > MAX_GROUPS:
        raise UserError(f"The tag {name} has {values.nunique()} values; at most {MAX_GROUPS} groups are supported.")
    for value, group in files.groupby(values):
        yield f"{name}={value}", group


def relabel_systems(files: pd.DataFrame, name: str) -> pd.DataFrame:
    """Make each value of the tag `name` a system. Files of different systems are never pooled."""
    labels = f"{name}=" + get_tag_column(files, name)
    return files.assign(system=files["system"] + " " + labels if files["system"].nunique() > 1 else labels)


def describe_settings(files: pd.DataFrame) -> list[str]:
    """Return what distinguishes each file from the others of its source and system, such as `crf 28`.

    That is the tags that vary among them, or else the file's name without its source and system.
    """
    tags = expand_tags(files)
    is_varying = tags.dropna(subset="source").groupby(["source", "system"], dropna=False).nunique().max() > 1
    if names := list(is_varying.index[is_varying]):
        rows = tags[names].fillna("").to_numpy().tolist()
        return [", ".join(f"{name} {value}" for name, value in zip(names, row, strict=True) if value) for row in rows]
    return [
        PurePosixPath(name).stem.replace(source, "", 1).replace(system, "", 1).strip(SEPARATORS)
        for name, source, system in files[["name", "source", "system"]].fillna("").to_numpy().tolist()
    ]
