"""Label Studio's exports: JSON, and the flat CSV, TSV and JSON-MIN."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..cell_values import map_distinct
from ..sheet import build_record_sheet
from ..source import TableSource
from ..table import LabelTable
from .plain import read_plain_table

BOOKKEEPING_COLUMNS = ["id", "annotation_id", "created_at", "updated_at", "lead_time", "agreement", "history"]
ANSWER_KEYS = ("rating", "number", "choices", "selected")  # of the Rating, Number, Choices and Pairwise controls


def read_label_studio_json(source: TableSource) -> list[LabelTable] | None:
    match source.document:
        case [{"data": dict(), "annotations": list()}, *_] as tasks:
            sheet = build_record_sheet(enumerate(_iterate_annotations(tasks), 1))
            return _read_annotations(replace(source, sheet=sheet, document=None))
    return None


def read_label_studio_table(source: TableSource) -> list[LabelTable] | None:
    return _read_annotations(source) if {"annotator", "lead_time"}.issubset(source.cells.columns) else None


def _iterate_annotations(tasks: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Yield the rows of the flat export. Skipped tasks, drafts and predictions are not annotations."""
    for task in tasks:
        for annotation in task["annotations"]:
            if not annotation.get("was_cancelled"):
                annotator = annotation.get("completed_by")
                answers = {
                    result["from_name"]: [result["value"]] for result in annotation["result"] if "value" in result
                }
                name = annotator.get("email") or annotator.get("id") if isinstance(annotator, dict) else annotator
                yield task["data"] | answers | {"annotator": name}


def _extract_answer(cell: str) -> str:
    """Return "4" for the cell '[{"rating": 4}]', and any other cell unchanged."""
    match json.loads(cell) if cell.startswith('[{"') else None:
        case [dict() as value] if answer_key := next((key for key in ANSWER_KEYS if key in value), None):
            answer = value[answer_key]
            return ", ".join(map(str, answer)) if isinstance(answer, list) else str(answer)
    return cell


def _read_annotations(source: TableSource) -> list[LabelTable]:
    cells = source.cells.drop(columns=BOOKKEEPING_COLUMNS, errors="ignore")

    def list_controls(answer_key: str) -> list[str]:
        return [name for name in cells.columns if cells[name].str.startswith(f'[{{"{answer_key}"').any()]

    rating_columns, pairwise_columns = list_controls("rating"), list_controls("selected")
    cells = cells.apply(map_distinct, convert=_extract_answer).rename(
        columns=dict.fromkeys(pairwise_columns[:1], "winner")
    )
    return read_plain_table(replace(source.replace_cells(cells), declared_score_columns=tuple(rating_columns)))
