"""Converting cells of scores into a label table. Every layout of scores ends here."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import UserError
from ..stats.scale import Scale, infer_scale_range
from . import column_aliases as aliases
from .cell_values import TextColumn, is_infinite, is_missing, parse_number, parse_numbers, reject_rows
from .column_roles import get_aspect, get_plain_name
from .errors import AmbiguousTableError
from .items import Items
from .limits import MAX_LABELS, check_limit
from .quality_words import parse_ratings
from .scale_inference import DeclaredScale, determine_scale, find_unrated_markers, split_scale_suffix
from .source import TableSource
from .table import LabelKind, LabelTable

LOSSLESS_PSNR = 100.0  # in dB; stored for an infinite PSNR, so that means and JSON stay finite


def build_score_table(
    source: TableSource, rows: pd.DataFrame, items: Items, video_column: str, column: str
) -> LabelTable:
    """`rows` has the columns item, rater and text, and is indexed by line number. `text` is from `column`."""
    rows = rows[~is_missing(rows["text"]).to_numpy()]
    check_limit(len(rows), MAX_LABELS, "labels")
    reject_rows(rows["item"] == "", rows["text"], "has the score {} but names no video.")
    table = LabelTable("mos", rows, {}, video_column, column, fallback_tags=items.fallback_tags)
    name, declared = get_plain_name(source, column), _read_declared_scale(source, column)
    if rows.empty:
        return table
    if source.options.model or aliases.is_model_name(name):
        table = _parse_model_scores(table, source.options.model or name, declared)
    else:
        table = replace(_parse_opinions(table, name, declared), aspect=get_aspect(source, column))
    metadata = {item: items.metadata[item] for item in table.rows["item"].unique()}
    return replace(table, rows=table.rows[["item", "rater", "value"]], item_metadata=metadata)


def _read_declared_scale(source: TableSource, column: str) -> DeclaredScale:
    """The options take precedence over the columns of an export, the header and the question's name."""
    first_row = source.cells.iloc[0]
    low, high = (parse_number(first_row.get(name, "")) for name in ("scale_low", "scale_high"))
    lower_is_better = {"yes": False, "no": True}.get(first_row.get("higher_is_better", "").casefold())
    return (
        DeclaredScale(source.options.scale, source.options.lower_is_better)
        .merge(DeclaredScale((low, high) if low < high else None, lower_is_better))
        .merge(split_scale_suffix(source.sheet.get_header(column))[1])
        .merge(split_scale_suffix(first_row.get("question", ""))[1])
    )


def _require_one_value(rows: pd.DataFrame, noun: str) -> pd.DataFrame:
    rows = rows.drop_duplicates(["item", "value"])
    reject_rows(
        rows["item"].duplicated(), rows["item"], f"gives {{}} a second {noun}. Keep one, or add a rater column."
    )
    return rows


def _parse_model_scores(table: LabelTable, model: str, declared: DeclaredScale) -> LabelTable:
    cells = table.rows["text"]
    values, notes = parse_numbers(cells), []
    if "psnr" in f"{table.column}_{model}" and (is_lossless := is_infinite(cells)).any():
        ceiling = max(LOSSLESS_PSNR, values.max() + 1)
        values = values.mask(is_lossless.to_numpy(), ceiling)
        notes.append(f"An infinite PSNR is stored as {ceiling:g} dB.")
    reject_rows(values.isna(), cells, f"has {{}} as its {table.column}, which is not a finite number.")
    rows = _require_one_value(table.rows.assign(value=values.to_numpy(), rater=""), "score")
    if (rows["value"] > 1).any() and rows["value"].lt(0).equals(rows["value"].eq(-1)):
        rows = rows[rows["value"] != -1]  # a failed measurement on a scale without negative values
    lower_is_better = declared.merge(
        DeclaredScale(None, aliases.is_lower_better_model(f"{table.column}_{model}"))
    ).lower_is_better
    low, high = infer_scale_range(float(rows["value"].min()), float(rows["value"].max()))
    scale = Scale(low, high, not lower_is_better)
    return replace(table, kind="scores", rows=rows, scale=scale, question=model, notes=tuple(notes))


def _parse_opinions(table: LabelTable, name: str, declared: DeclaredScale) -> LabelTable:
    if aliases.has_word(name, ["dmos"]) and declared.lower_is_better is None:
        raise AmbiguousTableError("has DMOS, for which either direction is in use.", "lower_is_better")
    rows = table.rows.assign(value=parse_ratings(table.rows["text"]).to_numpy())
    template = f"has {{}} as its {table.column}, which is neither a number nor a quality word of this scale."
    reject_rows(rows["value"].isna(), rows["text"], template)
    is_unrated = find_unrated_markers(rows["value"], rows["text"], declared)
    notes = (f'{is_unrated.sum():,} scores of −1 were read as "not rated".',) if is_unrated.any() else ()
    if (rows := rows[~is_unrated.to_numpy()]).empty:
        raise UserError(f"has no scores in the column {table.column}.")
    scale = determine_scale(rows["value"], rows["text"], declared)
    is_mean = aliases.has_word(name, {"mos", "mosfull", *aliases.MEAN_WORDS})
    kind: LabelKind = "ratings" if rows["rater"].ne("").any() or (not is_mean and not rows["item"].is_unique) else "mos"
    return replace(
        table, kind=kind, rows=rows if kind == "ratings" else _require_one_value(rows, "MOS"), scale=scale, notes=notes
    )


def stack_columns(cells: pd.DataFrame, row_names: TextColumn) -> pd.DataFrame:
    """Return a row for each filled cell, with its row's name, its column's name and its text, column by column."""
    grid = cells.to_numpy().T
    is_filled = grid != ""
    check_limit(int(is_filled.sum()), MAX_LABELS, "labels")
    column_indices, row_indices = np.nonzero(is_filled)
    stacked = {
        "row": row_names.to_numpy()[row_indices],
        "column": cells.columns.to_numpy()[column_indices],
        "text": grid[is_filled],
    }
    return pd.DataFrame(stacked, index=cells.index[row_indices])
