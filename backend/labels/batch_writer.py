"""Applying the plan for one table to the database."""

import secrets
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
from sqlalchemy.orm import Session

from ...db import batches, imports
from ...db.imports import LabelScope
from ...db.rows import get_or_create
from ...db.tables import Batch, Import, Item, Rater
from ..files import get_stat_signature
from .batch_diff import TABLE_NAMES, get_id_columns
from .import_plan import TablePlan, format_stored_path
from .question_matching import create_question


def apply_plan(session: Session, record: Import, plan: TablePlan, path: Path) -> None:
    """Write the table's labels, and log the changes in `record`."""
    table = plan.table
    subject = plan.subject_name if table.kind == "scores" else create_question(session, plan.subject_name, table).id
    scope = LabelScope(TABLE_NAMES[table.kind], subject)
    batch = plan.target.batch if plan.target else _create_batch(session, record, plan)
    record.batch_ids = sorted({*record.batch_ids, batch.id})
    if not table.batch:
        imports.set_batch_file(record, batch, format_stored_path(path), get_stat_signature(path))
    if plan.target and plan.changed_count:
        imports.update_values(session, record, scope, list(plan.target.changes.itertuples(index=False, name=None)))
    if plan.target and plan.removed_count:
        imports.delete_labels(session, record, scope, plan.target.removed_ids.tolist())

    item_ids = _create_item_ids(session, plan, batch)
    links = {item_ids[name]: (plan.video_ids.get(name), metadata) for name, metadata in table.item_metadata.items()}
    batches.link_items(session, batch.id, links)
    columns = _build_columns(session, plan, batch, item_ids)
    imports.insert_labels(session, record, scope, list(columns.columns), columns.itertuples(index=False, name=None))


def _create_batch(session: Session, record: Import, plan: TablePlan) -> Batch:
    """An export's batch keeps its uid and name, and all of that export's tables share it."""
    uid, name = plan.table.batch or (f"b{secrets.token_hex(8)}", record.name)
    return get_or_create(session, Batch, {"key": uid}, kind="import", name=name, uid=uid)


def _create_item_ids(session: Session, plan: TablePlan, batch: Batch) -> dict[str, int]:
    """Return the id for each item name. A name that the batch uses for another video is stored with a suffix."""
    known_ids = plan.target.item_ids if plan.target else {}
    used_names = batches.get_ids_by_name(session, Item, batch.id) if not plan.table.batch else {}
    stored_names = {
        name: f"{name} ({secrets.token_hex(4)})" if name in used_names else name
        for name in plan.table.item_names
        if name not in known_ids
    }
    ids = batches.get_or_create_ids(session, Item, batch.id, stored_names.values())
    return {name: ids[stored_name] for name, stored_name in stored_names.items()} | known_ids


def _build_columns(session: Session, plan: TablePlan, batch: Batch, item_ids: Mapping[str, int]) -> pd.DataFrame:
    """Return the labels to insert, under the column names of the database."""
    table, target = plan.table, plan.target
    rows = (table.rows.iloc[target.added_positions] if target else table.rows).reset_index(drop=True)
    id_columns = get_id_columns(table)
    columns = rows.filter(["value", "repeat", "sighted"])
    for side in id_columns.keys() - {"rater"}:
        columns[id_columns[side]] = rows[side].map(item_ids)
    if table.kind == "scores":
        columns["higher_is_better"] = table.scale.higher_is_better
    if "rater" not in id_columns:
        return columns
    known_rater_ids = target.rater_ids if target else {}
    new_names = [name for name in rows["rater"].unique() if name not in known_rater_ids]
    rater_ids = batches.get_or_create_ids(session, Rater, batch.id, new_names) | known_rater_ids
    columns["rater_id"] = rows["rater"].map(rater_ids)
    if table.batch:
        excluded_names = set(rows.loc[rows["excluded"], "rater"]) - known_rater_ids.keys()
        batches.exclude_raters(session, (rater_ids[name] for name in excluded_names))
        return columns.assign(created=rows["created"].dt.strftime(imports.TIMESTAMP_FORMAT))
    repeats = columns.groupby(list(id_columns.values())).cumcount() + (target.next_repeat if target else 0)
    return columns.assign(repeat=repeats, created=datetime.now(UTC).strftime(imports.TIMESTAMP_FORMAT))
