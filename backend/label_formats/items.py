"""The videos that a sheet names, and their tags."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import unquote

import pandas as pd

from . import column_aliases as aliases
from .cell_values import TextColumn, map_distinct, unify_spellings
from .column_roles import get_plain_name, has_ratings, is_score_name
from .limits import MAX_VIDEOS, check_limit
from .name_index import remove_media_suffix
from .source import TableSource
from .table import IDENTITY_FIELDS, ItemMetadata

# A web address, or Label Studio's address for an upload or a local file.
URL_PATTERN = re.compile(r"(?:/data/local-files/\?d=(?P<local>.*)|(?:[a-z0-9]+://|/data/upload/)(?P<remote>[^?#]*).*)")
UPLOAD_PREFIX = re.compile(r"^\d+/[0-9a-f]{8}-")  # Label Studio's project id and random prefix
SOURCE_SUBSTITUTES = ("prompt_id", "prompt", "reference", "ref")
MAX_TAG_COLUMNS = 50
TAG_NAME_PATTERN = re.compile(r"[^\W\d_]\w{0,39}")


@dataclass(frozen=True)
class Items:
    names: TextColumn  # the item name of each row
    metadata: ItemMetadata
    fallback_tags: frozenset[str] = frozenset()


def shorten_urls(names: TextColumn) -> TextColumn:
    """Replace each URL by its file name, or by its path where two URLs share a file name."""
    matches = {name: match for name in names.unique() if (match := URL_PATTERN.fullmatch(name))}
    if not matches:
        return names
    paths = {name: unquote(match["local"] or match["remote"] or "") for name, match in matches.items()}
    file_names = pd.Series({path: UPLOAD_PREFIX.sub("", path).rpartition("/")[2] for path in paths.values()})
    unique_names = file_names.drop_duplicates(keep=False).to_dict()
    return map_distinct(names, lambda name: unique_names.get(paths[name], paths[name]) if name in paths else name)


def read_raters(source: TableSource) -> TextColumn | str:
    rater_column = source.sheet.find_column(aliases.RATER)
    return unify_spellings(source.cells[rater_column]) if rater_column else ""


def read_standard_tags(source: TableSource) -> tuple[pd.DataFrame, frozenset[str]]:
    """Return the source, system and prompt of each row, and the names of those that were derived."""
    columns = {tag: column for tag, names in aliases.TAGS.items() if (column := source.sheet.find_column(names))}
    tags = pd.DataFrame({tag: unify_spellings(source.cells[name]) for tag, name in columns.items()}, source.cells.index)
    if "source" in tags or not (substitute := source.sheet.find_column(SOURCE_SUBSTITUTES)):
        return tags, frozenset()
    derived_sources = unify_spellings(map_distinct(source.cells[substitute], remove_media_suffix))
    return tags.assign(source=derived_sources), frozenset({"source"})


def collect_metadata(names: TextColumn, fields: pd.DataFrame) -> ItemMetadata:
    """Return the first filled value of each field for each item, in the order of `names`."""
    distinct_names = names.unique()
    check_limit(len(distinct_names), MAX_VIDEOS, "videos")
    metadata: ItemMetadata = {name: {} for name in distinct_names}
    for field_name in fields.columns:
        values = pd.Series(fields[field_name].to_numpy(), names.to_numpy())
        values = values[values != ""]
        for name, value in values[~values.index.duplicated()].items():
            metadata[str(name)][field_name] = str(value)
    return metadata


def _list_custom_tag_columns(source: TableSource, used_columns: Collection[str]) -> list[str]:
    standard_columns = [source.sheet.find_column(names) for names in aliases.TAGS.values()]
    excluded = {*used_columns, *standard_columns, *aliases.RATER, *aliases.BOOKKEEPING, *IDENTITY_FIELDS}
    return [
        column
        for column in source.cells.columns
        if column not in excluded
        and TAG_NAME_PATTERN.fullmatch(column)
        and not column.startswith("column_")
        and not (aliases.is_statistic(column) and not aliases.has_word(column, aliases.PARAMETER_WORDS))
        and not (is_score_name(get_plain_name(source, column)) and has_ratings(source.cells[column]))
    ][:MAX_TAG_COLUMNS]


def read_items(source: TableSource, video_column: str, score_columns: Collection[str]) -> Items:
    """Name each row's item. Every other column that has one value for each item becomes a tag."""
    cells = source.cells
    names = unify_spellings(shorten_urls(cells[video_column]), ignore_case=False)  # file names may differ in case only
    fields, fallback_tags = read_standard_tags(source)
    if (
        "hash" in cells
        and map_distinct(cells["hash"], lambda text: bool(re.fullmatch("|[0-9a-f]{64}", text)), bool).all()
    ):
        fields = fields.assign(hash=cells["hash"], file=names)
    for field_name in ("system", "hash"):  # these distinguish videos that share a name
        if field_name in fields:
            values = fields[field_name]
            known_values = values.mask(values == "") if field_name == "system" else values
            is_shared = known_values.groupby(names.to_numpy()).transform("nunique") > 1
            if is_shared.any():
                names = names.mask(is_shared, values + "/" + names)
    for column in _list_custom_tag_columns(source, [video_column, *score_columns]):
        values = cells[column]
        if values.mask(values == "").groupby(names.to_numpy()).nunique().max() == 1:
            fields[column] = values
    return Items(names, collect_metadata(names, fields), fallback_tags)
