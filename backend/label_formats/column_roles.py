"""Deciding which columns of a sheet name the videos and which hold scores."""

import re

import numpy as np

from ..errors import UserError
from . import column_aliases as aliases
from .cell_values import TextColumn, is_infinite, is_missing, map_distinct, parse_numbers
from .column_aliases import has_word, normalize_column_name
from .errors import AmbiguousTableError
from .name_index import has_media_suffix
from .quality_words import is_quality_word, parse_ratings
from .scale_inference import split_scale_suffix
from .source import TableSource

SAMPLE_SIZE = 200
MAX_LISTED_COLUMNS = 20
OVERALL_WORDS = aliases.OPINION_WORDS | aliases.WEAK_OPINION_WORDS | aliases.MEAN_WORDS | aliases.FILLER_WORDS


def sample_cells(column: TextColumn) -> TextColumn:
    first_cells = column[column != ""].head(SAMPLE_SIZE)
    return first_cells[~is_missing(first_cells)]


def has_ratings(column: TextColumn) -> bool:
    """Return whether at least half of the filled cells are numbers, infinite ones included, or quality words."""
    sample = sample_cells(column)
    return bool((parse_ratings(sample).notna() | is_infinite(sample)).mean() >= 0.5)


def has_file_names(column: TextColumn) -> bool:
    return bool(
        sample_cells(column).map(lambda name: has_media_suffix(name.partition("?")[0]) or has_media_suffix(name)).mean()
        >= 0.5
    )


def get_plain_name(source: TableSource, column: str) -> str:
    """Return the column's name without a declared scale: "mean_mos" for the header "meanMOS (1-5)"."""
    header = source.sheet.get_header(column)
    title = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", split_scale_suffix(header)[0])
    return column if title == header else normalize_column_name(title)


def get_aspect(source: TableSource, column: str) -> str | None:
    """Return what the column rates, such as "temporal quality", or None for overall quality."""
    words = get_plain_name(source, column).split("_")
    return None if column.startswith("column_") or OVERALL_WORDS.issuperset(words) else " ".join(words)


def format_columns(source: TableSource, columns: list[str]) -> str:
    headers = [source.sheet.get_header(column) for column in columns[:MAX_LISTED_COLUMNS]]
    return ", ".join(headers + ["…"] * (len(columns) > MAX_LISTED_COLUMNS))


def resolve_column(source: TableSource, requested_name: str, option_name: str) -> str:
    key, columns = normalize_column_name(requested_name), list(source.cells.columns)
    for column in columns:
        if key in (column, normalize_column_name(source.sheet.get_header(column)), get_plain_name(source, column)):
            return column
    message = f"has no column {requested_name}. Its columns are {format_columns(source, columns)}."
    raise AmbiguousTableError(message, option_name)


def list_numeric_columns(source: TableSource, video_column: str | None) -> list[str]:
    """List the columns that could hold scores, whatever their names."""
    excluded = {video_column, *aliases.RATER, *aliases.ALL_TAGS, *aliases.VIDEO, *aliases.BOOKKEEPING}
    return [name for name in source.cells.columns if name not in excluded and has_ratings(source.cells[name])]


def is_score_name(name: str) -> bool:
    is_named = aliases.is_model_name(name) or has_word(name, aliases.OPINION_WORDS | aliases.WEAK_OPINION_WORDS)
    return is_named and not aliases.is_statistic(name) and not has_word(name, aliases.PARAMETER_WORDS)


def find_video_column(source: TableSource) -> str:
    """Return the column that matches the most videos or, failing that, looks most like their names."""
    if source.options.video_column:
        return resolve_column(source, source.options.video_column, "video_column")
    cells, has_raters = source.cells, bool(source.sheet.find_column(aliases.RATER))
    excluded = {*aliases.RATER, *aliases.OPINION_WORDS, *aliases.QUESTION, *aliases.SUBMISSION_TIME, "hash"}
    columns = [
        name for name in dict.fromkeys([*aliases.VIDEO, *cells.columns]) if name in cells and name not in excluded
    ]
    columns = [name for name in columns if not aliases.NUMBERED_RATER.fullmatch(name)]
    if not columns or len(cells.columns) < 2:
        raise UserError("needs a column of video names and a column of scores, such as file and mos.")

    def rank_column(name: str) -> tuple[int, ...]:
        sample = sample_cells(cells[name])
        numbers = parse_numbers(sample)
        is_text, has_files = bool(numbers.isna().any()), has_file_names(sample)
        is_consecutive = bool((np.diff(numbers) == 1).all())
        is_row_id = not is_text and len(numbers) > 1 and (is_consecutive or (has_raters and numbers.is_unique))
        is_alias = name in aliases.VIDEO and not (is_row_id and name in ("id", "item"))
        # Small integers, such as ratings or seeds, would match videos named 1.mp4 and 2.mp4 by accident.
        can_match = is_text or not (is_score_name(name) or name in aliases.PARAMETER_WORDS - {"id"})
        match_count = source.count_matches(cells[name].unique()) if can_match else 0
        is_tag = name in aliases.ALL_TAGS or has_word(name, aliases.PARAMETER_WORDS) or is_score_name(name)
        is_reference = has_word(name, aliases.REFERENCE_WORDS)
        return (
            not is_reference and name not in aliases.ALL_TAGS and (match_count > 0 or has_files or is_alias),
            match_count,
            has_files,
            is_alias,
            is_text and not is_tag and not is_reference and (has_raters or sample.is_unique),
            name in aliases.VIDEO and not has_raters,
            is_text and name in aliases.TAGS["source"],
            name in aliases.VIDEO,
            is_text,
        )

    ranks = {name: rank_column(name) for name in columns}
    best_column = max(columns, key=ranks.__getitem__)
    file_columns = [name for name in columns if ranks[name][0] and has_file_names(cells[name])]
    if len(file_columns) > 1 and not any(
        name in aliases.VIDEO or has_word(name, aliases.RATED_VIDEO_WORDS) for name in file_columns
    ):
        message = f"has several columns that could name the rated video: {format_columns(source, file_columns)}."
        raise AmbiguousTableError(message, "video_column")
    return next((name for name in file_columns if has_word(name, aliases.RATED_VIDEO_WORDS)), best_column)


def find_score_columns(source: TableSource, video_column: str) -> list[str]:
    """Return the columns that the user, the file's format or their own names declare to be scores."""
    if source.options.tags_only:
        return []
    if requested_names := source.options.score_columns:
        return list(dict.fromkeys(resolve_column(source, name, "column") for name in requested_names))
    numeric_columns = list_numeric_columns(source, video_column)
    names = {column: get_plain_name(source, column) for column in source.cells.columns if column != video_column}
    columns = [
        column
        for column, name in names.items()
        if name in aliases.OPINION_WORDS
        or column in source.declared_score_columns
        or (is_score_name(name) and column in numeric_columns)
    ] or [column for column in numeric_columns if sample_cells(source.cells[column]).map(is_quality_word).all()]
    overall_columns = [column for column in columns if get_aspect(source, column) is None]
    if len(overall_columns) > 1:
        preferred_names = ("score", "rating") if source.sheet.find_column(aliases.RATER) else ("mos", "mosfull")
        choices = [column for column in overall_columns if names[column] in preferred_names] or overall_columns
        if len(choices) > 1:
            message = f"has several columns that could be the overall score: {format_columns(source, choices)}."
            raise AmbiguousTableError(message, "column")
        return [column for column in columns if column in choices or column not in overall_columns]
    return columns


def drop_summary_rows(source: TableSource, name_column: str) -> TableSource:
    """Drop rows such as "Total" or "Overall average", unless a video has that name."""
    is_summary = map_distinct(
        source.cells[name_column],
        lambda name: aliases.is_summary_label(name) and not source.count_matches([name]),
        bool,
    )
    if is_summary.all():
        raise UserError("has no rows of data, only totals.")
    return source.replace_cells(source.cells[~is_summary]) if is_summary.any() else source
