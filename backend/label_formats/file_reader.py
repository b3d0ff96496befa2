"""Reading a file as a sheet, and as a parsed document if it is JSON or XML."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

import openpyxl
import pandas as pd
from bs4 import UnicodeDammit

from ..errors import UserError, get_first_line
from .cell_values import FORMULA_PATTERN
from .limits import MAX_BYTES, MAX_CELLS, MAX_DOCUMENT_VALUES, MAX_LABELS, check_limit
from .name_index import has_media_suffix
from .sheet import HEADER_SEARCH_ROWS, NumberedRows, Sheet, build_record_sheet, build_sheet, count_known_names

UNSUPPORTED_SUFFIXES = (".py", ".pkl", ".mat", ".xls", ".ods", ".numbers")
DELIMITERS = "\t;|,"  # the comma is last, because it may be a decimal comma
LINE_PATTERN = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
END_MARKER = "\0"
PARSE_ERRORS = (OSError, ValueError, KeyError, RecursionError, csv.Error, BadZipFile, ElementTree.ParseError)

# Numbers keep their text, so that an id such as 1.10 is not altered.
_parse_json = partial(json.loads, parse_float=str, parse_int=str, parse_constant=str)


def read_file(path: Path) -> tuple[Sheet, Any]:
    """Return the file's sheet and its document. The document is None for delimited text and workbooks."""
    suffix = path.suffix.lower()
    if suffix in UNSUPPORTED_SUFFIXES:
        raise UserError(f"is a {suffix} file, which is never read or run. Save it as CSV, xlsx or JSON.")
    try:
        check_limit(path.stat().st_size, MAX_BYTES, "bytes")
        if suffix == ".xlsx":
            return _read_workbook(path), None
        text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
        if "\0" in text:
            raise UserError("is not a text file: it contains NUL bytes. Save it as CSV UTF-8 or xlsx.")
        if suffix not in (".json", ".jsonl", ".ndjson", ".xml"):
            return _read_delimited(text), None
        check_limit(sum(map(text.count, "<=" if suffix == ".xml" else ",[{")), MAX_DOCUMENT_VALUES, "values")
        if suffix == ".xml":
            return Sheet(), ElementTree.fromstring(text)
        if suffix == ".json":
            return _flatten_json(document := _parse_json(text)), document
        return build_record_sheet(_read_json_lines(text)), None
    except PARSE_ERRORS as error:
        cause = getattr(error, "strerror", None) or get_first_line(error)
        raise UserError(f"can't be read as a table ({cause}).") from error


def _iterate_lines(text: str) -> Iterator[str]:
    return (match[0] for match in LINE_PATTERN.finditer(text))


def _detect_delimiter(text: str) -> str:
    """Return the delimiter that yields a header and splits the most lines into equally many cells."""
    lines = [line.strip() for line in islice(_iterate_lines(text[:200_000]), 200)]

    def rank_delimiter(delimiter: str) -> tuple[bool, int]:
        rows = [row for row in csv.reader(lines, delimiter=delimiter) if len(row) > 1]
        has_header = any(count_known_names(row) > 1 for row in rows[:HEADER_SEARCH_ROWS])
        return has_header, max(Counter(map(len, rows)).values(), default=0)

    best_delimiter = max(DELIMITERS, key=rank_delimiter)
    data_lines = [line for line in lines if best_delimiter in line and not line.startswith("#")]
    # In "beach.mp4 4,25" the comma is a decimal comma.
    is_space_separated = all(
        re.fullmatch(r"\S+( +[\d,-]+)+", line) and has_media_suffix(line.split()[0]) for line in data_lines
    )
    return " " if is_space_separated else best_delimiter


def _read_delimited(text: str) -> Sheet:
    check_limit(text.count("\n") - HEADER_SEARCH_ROWS, MAX_LABELS, "rows")  # before any parsing
    delimiter = _detect_delimiter(text)
    if delimiter != " ":
        check_limit(text.count(delimiter) + text.count("\n"), MAX_CELLS, "cells")
    has_comments = bool(re.search(r"^#", text, re.MULTILINE))
    return build_sheet(_split_rows(text, delimiter), has_other_content=has_comments)


def _split_rows(text: str, delimiter: str) -> NumberedRows:
    reader = csv.reader(chain(_iterate_lines(text), [END_MARKER]), delimiter=delimiter, skipinitialspace=True)
    has_escapes, previous_line = "'" in text, 0
    for row in reader:
        if row == [END_MARKER]:
            return
        if row and row[-1].endswith(END_MARKER):
            raise UserError(f"line {previous_line + 1} opens a quote that is never closed.")
        previous_line = reader.line_num
        if row and not (row[0].startswith("#") and (len(row) == 1 or delimiter == " ")):
            yield previous_line, [_unescape_formula(cell) for cell in row] if has_escapes else row


def _unescape_formula(cell: str) -> str:
    return cell.removeprefix("'") if FORMULA_PATTERN.match(cell) else cell


def _read_workbook(path: Path) -> Sheet:
    """Read the one worksheet that holds a label table. Others may hold notes."""
    with ZipFile(path) as archive:
        check_limit(sum(member.file_size for member in archive.infolist()), MAX_BYTES, "uncompressed bytes")
    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook:
        worksheets: list[Any] = list(workbook.worksheets)
        first_cells = {}
        for worksheet in worksheets:
            worksheet.reset_dimensions()  # otherwise every row is padded to the farthest cell of the worksheet
            first_rows = islice(worksheet.values, HEADER_SEARCH_ROWS)
            first_cells[worksheet.title] = [cell for row in first_rows for cell in row if cell is not None]
        filled_titles = [title for title, cells in first_cells.items() if len(cells) > 1]
        titles = [title for title in filled_titles if count_known_names(first_cells[title])] or filled_titles
        if len(titles) > 1:
            raise UserError(f"has tables on several sheets: {', '.join(titles)}. Join them, or save each separately.")
        table_worksheet = workbook[titles[0]] if titles else worksheets[0]
        return build_sheet(enumerate(table_worksheet.values, 1), has_other_content=len(worksheets) > 1)


def _read_json_lines(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for line_number, line in enumerate(_iterate_lines(text), 1):
        if not line.strip():
            continue
        try:
            record = _parse_json(line)
        except ValueError as error:
            raise ValueError(f"line {line_number} is not JSON") from error
        if not isinstance(record, dict):
            raise ValueError(f"line {line_number} is not a JSON object")
        yield line_number, record


def _is_record_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(record, dict) for record in value)


def _flatten_json(document: Any) -> Sheet:
    """Accept records, rows, columns, or a mapping from video names. Any other document gives an empty sheet."""
    if _is_record_list(document):
        return build_record_sheet(enumerate(document, 1))
    if isinstance(document, list) and all(isinstance(row, list) for row in document):
        return build_sheet(enumerate(document, 1))
    if not isinstance(document, dict):
        raise ValueError("expected a JSON object, or an array of objects or of rows")
    containers = [value for value in document.values() if isinstance(value, dict | list)]
    if not containers:
        return _flatten_json([{"file": name, "score": score} for name, score in document.items()])
    if len(containers) == 1 and _is_record_list(containers[0]):
        return _flatten_json(containers[0])
    if len(containers) < len(document) or len({type(value) for value in containers}) > 1:
        return Sheet()
    if isinstance(containers[0], dict) and not count_known_names(document):
        return _flatten_json([{"file": name} | record for name, record in document.items()])
    check_limit(len(document) * max(map(len, containers)), MAX_CELLS, "cells")
    columns = pd.DataFrame({name: pd.Series(values, dtype=object) for name, values in document.items()})
    return _flatten_json(columns.fillna("").reset_index().to_dict("records"))
