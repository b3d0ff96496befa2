"""A row for each rater and a column for each video, as survey forms export them."""

import re
from collections import defaultdict
from dataclasses import replace

import pandas as pd

from .. import column_aliases as aliases
from ..cell_values import TextColumn, unify_spellings
from ..column_roles import drop_summary_rows, has_file_names, is_score_name, list_numeric_columns, sample_cells
from ..items import Items
from ..name_index import has_media_suffix
from ..scale_inference import split_scale_suffix
from ..score_tables import build_score_table, stack_columns
from ..source import TableSource
from ..table import LabelTable

GRID_HEADER = re.compile(r"(?P<question>.*?)\s*\[(?P<video>.+)\]", re.DOTALL)  # Google Forms: "Question [row]"
RESPONDENT_FACTS = {"age", "year", "session", "group", "consent", "experience"}


def read_rater_rows(source: TableSource) -> list[LabelTable] | None:
    if not (columns := _find_video_columns(source)):
        return None
    rater_column = source.sheet.find_column([*aliases.RESPONDENT, "id", "column_1"])
    for name_column in {source.cells.columns[0], rater_column} - {None, *columns}:
        source = drop_summary_rows(source, str(name_column))
    titles = {column: _split_header(source.sheet.get_header(column)) for column in columns}
    has_several_questions = len({video for _, video in titles.values()}) < len(titles)
    videos_by_question: dict[str, dict[str, str]] = defaultdict(dict)
    for column, (question, video) in titles.items():
        videos_by_question[question if has_several_questions else ""][column] = video
    raters, tables = _name_raters(source, rater_column), []
    for question, videos in videos_by_question.items():
        cells = source.cells[list(videos)].set_axis(list(videos.values()), axis=1)
        rows = stack_columns(cells, raters).rename(columns={"row": "rater", "column": "item"})
        items = Items(rows["item"], {video: {} for video in videos.values()})
        scale_title = titles[next(iter(videos))][0]
        declared_bounds = source.options.scale or split_scale_suffix(scale_title)[1].bounds
        part = replace(source, options=replace(source.options, scale=declared_bounds))
        table = build_score_table(part, rows, items, "the header", "score")
        tables.append(replace(table, aspect=split_scale_suffix(question)[0].casefold() or None))
    return tables


def _split_header(header: str) -> tuple[str, str]:
    """Split "Sharpness [beach.mp4]" or "How good is beach.mp4?" into the question and the video's name."""
    if (match := GRID_HEADER.fullmatch(header)) and split_scale_suffix(header)[0] == header:
        return match["question"], match["video"]
    words = [word.strip("\"'“”()?:,.") for word in header.split()]
    file_name = next(filter(has_media_suffix, words), None)
    is_sentence = re.search(r"(?i)[?:]|^(please|rate|how|quality)\b", header) or not has_media_suffix(header)
    if file_name and is_sentence:
        return header.replace(file_name, "").strip(" :-"), file_name
    return "", header


def _find_video_columns(source: TableSource) -> list[str]:
    options, cells = source.options, source.cells
    if options.score_columns or options.video_column or options.tags_only:
        return []
    videos = {column: _split_header(source.sheet.get_header(column))[1] for column in cells.columns}
    file_columns = [column for column, video in videos.items() if has_media_suffix(video)]
    if not options.rater_rows and not file_columns and any(has_file_names(cells[column]) for column in cells.columns):
        return []
    numeric_columns = list_numeric_columns(source, None)
    if file_columns:  # a single answer that is not a rating is reported later, but a column of comments is skipped
        return [column for column in file_columns if column in numeric_columns or sample_cells(cells[column]).empty]
    columns = [
        column
        for column in numeric_columns
        if (videos[column] != source.sheet.get_header(column) or not is_score_name(column))
        and not aliases.is_summary_label(column)
        and column not in aliases.PARAMETER_WORDS | RESPONDENT_FACTS | {"column_1"}
    ]
    if options.rater_rows:
        return columns
    has_video_column = source.sheet.find_column(name for name in aliases.VIDEO if name not in ("name", "id"))
    if has_video_column or options.rater_columns or any(column in aliases.OPINION_WORDS for column in cells.columns):
        return []
    names = [videos[column] for column in columns if not videos[column].isdigit()]
    rater_column = source.sheet.find_column(aliases.RATER)
    is_form = cells[rater_column].is_unique if rater_column else source.sheet.find_column(aliases.SUBMISSION_TIME)
    # Any other column of text might name the videos, and the numbers would then be facts about a trial.
    form_columns = {*numeric_columns, *aliases.RESPONDENT, *aliases.BOOKKEEPING, *aliases.PARAMETER_WORDS}
    is_wide_form = is_form and len(columns) > 1 and form_columns.issuperset(cells.columns)
    return columns if is_wide_form or source.count_matches(names) * 2 > len(columns) else []


def _name_raters(source: TableSource, rater_column: str | None) -> TextColumn:
    """An anonymous respondent is named by the number of the row."""
    row_numbers = pd.Series(range(1, len(source.cells) + 1), source.cells.index).astype(str)
    if rater_column is None:
        return row_numbers
    names = unify_spellings(source.cells[rater_column])
    return names.mask(names.str.casefold().isin(["", "anonymous"]), "#" + row_numbers)
