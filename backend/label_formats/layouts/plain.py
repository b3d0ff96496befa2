"""Tables that people write themselves. A question column splits a table into one part for each question."""

from dataclasses import replace

import pandas as pd

from ...errors import UserError
from .. import column_aliases as aliases
from ..cell_values import map_distinct, unify_spellings
from ..limits import MAX_QUESTIONS, check_limit
from ..source import LayoutReader, TableSource, apply_first_reader
from ..table import LabelTable
from .rater_columns import read_rater_columns
from .rater_rows import read_rater_rows
from .score_columns import read_score_columns
from .votes import read_votes

SHAPE_READERS: tuple[LayoutReader, ...] = (read_votes, read_rater_rows, read_rater_columns, read_score_columns)
# The end of a column's name, and the cells that mark a crowd worker's row as rejected.
REJECTION_MARKERS = {
    "status": ("rejected", "returned", "timed-out"),
    "rejected": ("1", "true", "yes"),
    "approved": ("0", "false", "no"),
    "accepted": ("0", "false", "no"),
}


def read_plain_table(source: TableSource) -> list[LabelTable]:
    if source.cells.empty:
        raise UserError(
            "has no rows of data." if source.document in (None, []) else "is in none of the supported layouts."
        )
    source, notes = _drop_rejected_work(source)
    return [
        replace(table, question=table.question or _join_names(question, table), notes=notes + table.notes)
        for question, part in _split_by_question(source).items()
        for table in apply_first_reader(SHAPE_READERS, part)
    ]


def _split_by_question(source: TableSource) -> dict[str, TableSource]:
    """A question that is named after a model, as in "file, metric, score", holds that model's scores."""
    if not (column := source.sheet.find_column(aliases.QUESTION)):
        return {"": source}
    questions = unify_spellings(source.cells[column])
    check_limit(questions.nunique(), MAX_QUESTIONS, "questions")
    parts = {}
    for key, rows in source.cells.groupby(questions, sort=False):
        name, part = str(key), source.replace_cells(rows)
        if aliases.is_model_name(model := aliases.normalize_column_name(name)):
            part = replace(part, options=replace(part.options, model=model))
        parts[name if column == "question" or questions.nunique() > 1 else ""] = part
    return parts


def _join_names(question: str, table: LabelTable) -> str | None:
    return f"{question}: {table.aspect}" if question and table.aspect else question or None


def _drop_rejected_work(source: TableSource) -> tuple[TableSource, tuple[str, ...]]:
    markers_by_column = {
        column: markers
        for column in source.cells.columns
        for suffix, markers in REJECTION_MARKERS.items()
        if column.endswith(suffix)
    }
    if not markers_by_column or not source.sheet.find_column(aliases.RESPONDENT):
        return source, ()
    is_rejected = pd.Series(False, source.cells.index)
    for column, markers in markers_by_column.items():
        is_rejected |= map_distinct(source.cells[column], str.casefold).isin(markers)
    if is_rejected.all():
        raise UserError(f"has only rejected work, according to {', '.join(markers_by_column)}.")
    notes = (f"{is_rejected.sum():,} rows of rejected work were left out.",) if is_rejected.any() else ()
    return source.replace_cells(source.cells[~is_rejected].drop(columns=list(markers_by_column))), notes
