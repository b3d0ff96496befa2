"""Reading a label file in any layout."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from pathlib import Path

from ..errors import UserError
from .errors import AmbiguousTableError
from .file_reader import read_file
from .layouts import archive, label_studio, mechanical_turk, metric_logs, plain, summary_export, sureal, vbench
from .limits import MAX_LABELS, MAX_QUESTIONS, check_limit
from .source import LayoutReader, MatchCounter, TableSource, apply_first_reader
from .table import LabelTable, TableOptions

# The first reader that recognises a file reads it.
LAYOUT_READERS: tuple[LayoutReader, ...] = (
    archive.read_archive,
    summary_export.read_summary_export,
    sureal.read_sureal,
    vbench.read_vbench,
    metric_logs.read_libvmaf_log,
    metric_logs.read_ffmpeg_quality_metrics,
    metric_logs.read_frame_table,
    label_studio.read_label_studio_json,
    label_studio.read_label_studio_table,
    mechanical_turk.read_mechanical_turk,
    plain.read_plain_table,
)


@contextmanager
def _prefix_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise error.with_prefix(f"{path.name}:") from error.__cause__


def _apply_readers(source: TableSource) -> list[LabelTable]:
    try:
        return apply_first_reader(LAYOUT_READERS, source)
    except (KeyError, IndexError, TypeError, AttributeError, JSONDecodeError) as error:
        # The readers index into a tool's nested JSON directly, and an edited or truncated file violates its schema.
        raise UserError(f"does not have the structure of its layout ({type(error).__name__}: {error}).") from error


def read_tables(path: Path, options: TableOptions, count_matches: MatchCounter = lambda _: 0) -> list[LabelTable]:
    """Return a table for each question or model in the file and, for an export, for each batch and kind."""
    with _prefix_errors(path):
        source = TableSource(path, *read_file(path), options, count_matches)
        tables = _apply_readers(source)
        check_limit(sum(len(table.rows) for table in tables), MAX_LABELS, "labels")
        check_limit(len({table.question for table in tables}), MAX_QUESTIONS, "questions")
        if not (filled_tables := [table for table in tables if not table.rows.empty]):
            columns = ", ".join(dict.fromkeys(table.column for table in tables))
            raise UserError(f"has no scores in the column {columns}." if columns else "has no rows of data.")
        return filled_tables


def read_labels(path: Path, options: TableOptions, count_matches: MatchCounter = lambda _: 0) -> LabelTable:
    """Return the labels of one question: `options.question`, the only one, or overall quality."""
    tables = read_tables(path, options, count_matches)
    with _prefix_errors(path):
        if tables[0].kind == "tags":
            message = " ".join(["has no column that is named as a score, such as mos or rating.", *tables[0].notes])
            raise AmbiguousTableError(message, "column")
        selected_tables = _select_question(tables, options.question)
        return archive.join_batches(selected_tables) if selected_tables[0].batch else selected_tables[0]


def list_column_headers(path: Path) -> list[str]:
    """Return the headers that the column options accept."""
    with _prefix_errors(path):
        sheet, _ = read_file(path)
    return [sheet.get_header(name) for name in sheet.cells.columns]


def _select_question(tables: list[LabelTable], question: str | None) -> list[LabelTable]:
    kinds_by_title = defaultdict(set)
    titles = [table.question or table.aspect or "overall quality" for table in tables]
    for title, table in zip(titles, tables, strict=True):
        kinds_by_title[title].add(table.kind)
    groups = defaultdict(list)
    for title, table in zip(titles, tables, strict=True):
        groups[f"{title} ({table.kind})" if len(kinds_by_title[title]) > 1 else title].append(table)
    if len(groups) == 1:
        return tables
    if question is None:
        opinion_tables = [table for table in tables if table.kind != "scores"]
        overall_tables = [table for table in opinion_tables if not (table.question or table.aspect)]
        if len(default_tables := overall_tables or opinion_tables) == 1:
            return default_tables
    elif selected_tables := groups.get(question) or groups.get(question.casefold().replace("_", " ")):
        return selected_tables
    message = f"has labels for several questions: {'; '.join(groups)}."
    raise AmbiguousTableError(message, "question")
