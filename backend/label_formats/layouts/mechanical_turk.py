"""The batch results of Amazon Mechanical Turk: a row for each assignment, with Input.* and Answer.* columns."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..column_aliases import normalize_column_name
from ..name_index import has_media_suffix
from ..sheet import build_record_sheet
from ..source import TableSource
from ..table import LabelTable
from .plain import read_plain_table

NUMBERED_FIELD = re.compile(r"(?P<stem>\D+?)_?(?P<number>\d+)(?P<suffix>_url)?")


def read_mechanical_turk(source: TableSource) -> list[LabelTable] | None:
    if "workerid" not in source.cells or not any(name.startswith("answer_") for name in source.cells.columns):
        return None
    records = []
    for line, *row in source.cells.itertuples():
        cells = dict(zip(source.cells.columns, row, strict=True))
        # The requester fills the Reject column to reject an assignment whose status is still Submitted.
        status = "rejected" if cells.get("reject") else cells.get("assignmentstatus", "")
        fields = {name.removeprefix("input_"): cell for name, cell in cells.items() if name.startswith("input_")}
        answers = dict(_iterate_answers({source.sheet.get_header(name): cell for name, cell in cells.items()}))
        for trial in _split_trials(fields, answers):
            records.append((line, trial | {"worker": cells["workerid"], "status": status}))
    sheet = build_record_sheet(enumerate((record for _, record in records), 1))
    sheet = replace(sheet, cells=sheet.cells.set_axis([line for line, _ in records]))
    columns = [re.sub(r"(?i)^answer[._]", "", name) for name in source.options.score_columns]
    video_column = source.options.video_column and re.sub(r"(?i)^input[._]", "", source.options.video_column)
    options = replace(source.options, column=columns, video_column=video_column)
    return read_plain_table(replace(source, sheet=sheet, options=options))


def _iterate_answers(cells: dict[str, str]) -> Iterator[tuple[str, Any]]:
    """Flatten the forms of an answer: Answer.q, Answer.q.label, Answer.q.4 = true, and the JSON of taskAnswers."""
    for header, cell in cells.items():
        prefix, _, field = header.partition(".")
        if prefix.casefold() != "answer" or not cell:
            continue
        if field == "taskAnswers":
            for name, value in json.loads(cell)[0].items():
                nested = {f".{key}": item for key, item in value.items()} if isinstance(value, dict) else {"": value}
                yield from _iterate_answers({f"Answer.{name}{key}": str(item) for key, item in nested.items()})
            continue
        name, _, choice = field.partition(".")
        if not choice or cell.casefold() not in ("true", "false"):
            yield normalize_column_name(name), cell
        elif cell.casefold() == "true":
            yield normalize_column_name(name), choice


def _split_trials(fields: dict[str, str], answers: dict[str, Any]) -> list[dict[str, Any]]:
    """Split an assignment with the inputs video1, video2 and the answers rating1, rating2 into one trial each."""
    trials: dict[str, dict[str, Any]] = {}
    for name, cell in fields.items():
        if (match := NUMBERED_FIELD.fullmatch(name)) and has_media_suffix(cell.partition("?")[0]):
            trials[match["number"]] = {"video": cell}
    for name, cell in answers.items():
        if (match := NUMBERED_FIELD.fullmatch(name)) and match["number"] in trials:
            trials[match["number"]][match["stem"]] = cell
    return [trial for trial in trials.values() if len(trial) > 1] or [fields | answers]
