"""ClipJury's export of raw labels: a row for each label, with everything that is needed to store it again."""

import json
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from ...stats.scale import Scale
from ..cell_values import NumberColumn, parse_numbers, reject_rows
from ..items import collect_metadata
from ..source import TableSource
from ..table import ItemMetadata, LabelKind, LabelTable

KINDS: dict[str, LabelKind] = {"rating": "ratings", "vote": "votes", "mos": "mos", "score": "scores"}
COLUMNS = (
    *("kind", "question", "rater", "file", "other_file", "score", "source", "system", "other_source", "other_system"),
    *("prompt", "other_prompt", "blind", "time_utc", "repeat", "scale_low", "scale_high", "higher_is_better"),
    *("batch", "batch_id", "item", "other_item", "hash", "other_hash", "tags", "other_tags", "excluded"),
)
METADATA_COLUMNS = ("hash", "file", "source", "system", "prompt", "tags")  # "tags" holds the custom tags as JSON
FLAG_TEXTS = {True: "yes", False: "no"}  # a spreadsheet would translate TRUE and FALSE


def build_archive_table(labels: Iterable[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(labels, columns=COLUMNS, dtype=object)
    table["time_utc"] = table["time_utc"].map(lambda time: time.replace(" ", "T") + "Z", na_action="ignore")
    return table.assign(**{flag: table[flag].map(FLAG_TEXTS) for flag in ("blind", "higher_is_better", "excluded")})


def read_archive(source: TableSource) -> list[LabelTable] | None:
    if not {"kind", "batch_id", "item", "score"}.issubset(source.cells.columns):
        return None
    cells = source.cells.reindex(columns=list(COLUMNS), fill_value="")
    reject_rows(~cells["kind"].isin(KINDS), cells["kind"], f"has the kind {{}}. Expected one of {', '.join(KINDS)}.")
    for column in ("question", "batch_id", "item"):
        reject_rows(cells[column] == "", cells[column], f"lacks its {column}.")
    groups = cells.groupby(["batch_id", "kind", "question"], sort=False)
    return [_read_group(KINDS[str(kind)], str(question), rows) for (_, kind, question), rows in groups]


def _require_numbers(cells: pd.DataFrame, column: str) -> NumberColumn:
    values = parse_numbers(cells[column])
    reject_rows(values.isna(), cells[column], f"has {{}} as its {column}, which is not a number.")
    return values


def _read_scale(kind: LabelKind, cells: pd.DataFrame, values: NumberColumn) -> Scale:
    higher_is_better = cells["higher_is_better"].iloc[0].casefold() != "no"
    if kind == "scores":
        return Scale(values.min(), values.max(), higher_is_better)
    low, high = _require_numbers(cells, "scale_low"), _require_numbers(cells, "scale_high")
    is_inconsistent = (low != low.iloc[0]) | (high != high.iloc[0]) | (low >= high)
    reject_rows(is_inconsistent, cells["question"], "gives {} an empty scale, or another one than the rows before it.")
    minimum, maximum = (0, 1) if kind == "votes" else (low.iloc[0], high.iloc[0])
    reject_rows(
        ~values.between(minimum, maximum), cells["score"], f"has the score {{}}, outside {minimum:g} to {maximum:g}."
    )
    return Scale(float(low.iloc[0]), float(high.iloc[0]), higher_is_better)


def _read_metadata(cells: pd.DataFrame, prefixes: list[str]) -> ItemMetadata:
    columns = ["item", *METADATA_COLUMNS]
    sides = pd.concat(cells[[prefix + name for name in columns]].set_axis(columns, axis=1) for prefix in prefixes)
    metadata = collect_metadata(sides["item"], sides.drop(columns="item"))
    for name, fields in metadata.items():
        custom_tags = json.loads(fields.pop("tags", "{}"))
        metadata[name] = {tag: str(value) for tag, value in custom_tags.items()} | fields
    return metadata


def _read_group(kind: LabelKind, question: str, cells: pd.DataFrame) -> LabelTable:
    values = _require_numbers(cells, "score")
    scale, rows, notes = _read_scale(kind, cells, values), cells[["item", "rater"]].assign(value=values), []
    if kind in ("ratings", "votes"):
        times = pd.to_datetime(cells["time_utc"], format="ISO8601", errors="coerce", utc=True)
        if times.isna().any():  # a spreadsheet's 1/4/2030 may be January or April
            notes.append("Times that are not in ISO 8601 format were replaced by the time of the import.")
        created = times.dt.as_unit("us").fillna(pd.Timestamp(datetime.now(UTC))).dt.tz_localize(None)
        rows = rows.assign(repeat=_require_numbers(cells, "repeat").astype(int), created=created)
        rows["excluded"] = cells["excluded"].str.casefold() == "yes"
    if kind == "votes":
        reject_rows(cells["other_item"] == "", cells["other_item"], "lacks one of its two videos.")
        rows = rows.assign(other=cells["other_item"], sighted=cells["blind"].str.casefold() == "no")
    key_columns = [name for name in ("item", "other", "rater", "repeat") if name in rows]
    rows = rows.drop_duplicates([*key_columns, "value"])  # two exports may have been concatenated
    reject_rows(rows.duplicated(key_columns), rows["item"], "gives {} a second score from the same rater. Keep one.")
    metadata = _read_metadata(cells, ["", "other_"] if kind == "votes" else [""])
    batch = (cells["batch_id"].iloc[0], cells["batch"].iloc[0])
    return LabelTable(
        kind, rows, metadata, "file", "score", scale, question, is_export=True, batch=batch, notes=tuple(notes)
    )


def join_batches(tables: list[LabelTable]) -> LabelTable:
    """Join one question's tables. Items are renamed after their files, with a hash prefix where names collide."""
    hashes_by_file: dict[str, set[str]] = {}
    for table in tables:
        for name, fields in table.item_metadata.items():
            hashes_by_file.setdefault(fields.get("file", name), set()).add(fields.get("hash", ""))
    parts, metadata = [], {}
    for table in tables:
        new_names = {}
        for name, fields in table.item_metadata.items():
            file_name = fields.get("file", name)
            new_names[name] = (
                f"{fields.get('hash', '')[:8]}/{file_name}" if len(hashes_by_file[file_name]) > 1 else file_name
            )
            metadata[new_names[name]] = fields
        parts.append(
            table.rows.assign(
                **{side: table.rows[side].map(new_names) for side in ("item", "other") if side in table.rows}
            )
        )
    return replace(tables[0], rows=pd.concat(parts, ignore_index=True), item_metadata=metadata)
