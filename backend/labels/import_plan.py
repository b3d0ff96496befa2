"""Deciding whether a table repeats, extends, replaces or accompanies the labels of earlier imports."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from sqlalchemy.orm import Session

from ...db import batches, imports
from ...db.imports import LabelScope
from ..errors import UserError
from ..files import get_stat_signature
from ..label_formats.table import LabelTable
from .batch_diff import TABLE_NAMES, BatchDiff, compare_with_batch
from .exporter import build_mos_table
from .overwrite_check import MOS_TOLERANCE, get_video_key, index_mos_rows

# A name that two panels could both use: an id such as user1, or a placeholder.
GENERIC_RATER = re.compile(r"|.*\d.*|.|me|you|user|rater|observer|subject|anon(ymous)?|unknown|default", re.IGNORECASE)


@dataclass(frozen=True)
class ImportChoice:
    """The user's answer for a file that may either correct an earlier import or add to it."""

    mode: Literal["replace", "append"] | None = None
    import_id: int | None = None  # the import to replace, if there are several candidates

    @classmethod
    def from_flags(cls, replace: bool = False, append: bool = False, import_id: int | None = None) -> Self:
        if append and (replace or import_id is not None):
            raise UserError("An import can either replace earlier labels or append to them, but not both.")
        return cls("append" if append else "replace" if replace or import_id is not None else None, import_id)


@dataclass(frozen=True)
class TablePlan:
    """`target` is the batch to write to, or None for a new batch."""

    table: LabelTable
    subject_name: str  # of the question, or of the model
    video_ids: Mapping[str, int]
    target: BatchDiff | None = None
    overwrites: bool = False  # whether stored values change, and stored labels that the table lacks are deleted
    alternatives: tuple[BatchDiff, ...] = ()  # the batches that the user could choose to replace
    needs_choice: bool = False
    skipped_difference_count: int = 0  # rows of a MOS export that were dropped although their values differ

    @property
    def added_count(self) -> int:
        return len(self.target.added_positions if self.target else self.table.rows)

    @property
    def changed_count(self) -> int:
        return len(self.target.changes) if self.target and self.overwrites else 0

    @property
    def removed_count(self) -> int:
        """An export never deletes, since the batch may have gained answers after it was written."""
        return len(self.target.removed_ids) if self.target and self.overwrites and not self.table.batch else 0

    @property
    def kept_count(self) -> int:
        """The number of stored labels that keep their value although the table has another."""
        return self.skipped_difference_count + (len(self.target.changes) if self.target and not self.overwrites else 0)

    @property
    def is_noop(self) -> bool:
        return not (self.added_count or self.changed_count or self.removed_count)


def format_stored_path(path: Path) -> str:
    return str(path.resolve()).encode(errors="replace").decode()


def plan_table(
    session: Session,
    table: LabelTable,
    subject_name: str,
    video_ids: Mapping[str, int],
    path: Path,
    choice: ImportChoice,
) -> TablePlan:
    """`subject_name` is the name of the table's question or model, and `path` is the file that it was read from."""
    question = imports.find_question(session, subject_name)
    subject = subject_name if table.kind == "scores" else question.id if question else 0
    scope = LabelScope(TABLE_NAMES[table.kind], subject)
    plan = TablePlan(table, subject_name, video_ids)
    if table.batch:
        batch = batches.find_batch_by_uid(session, table.batch[0])
        diff = compare_with_batch(session, scope, batch, table, video_ids={}) if batch else None  # names are exact
        alternatives = (diff,) if diff and len(diff.changes) else ()
        return replace(plan, target=diff, overwrites=choice.mode == "replace", alternatives=alternatives)

    stored_path = format_stored_path(path)
    diffs = (
        compare_with_batch(session, scope, batch, table, video_ids)
        for batch in imports.list_imported_batches(session, scope)
    )
    related = tuple(diff for diff in diffs if diff.overlap_count or diff.batch.path == stored_path)
    same_path = [diff for diff in related if diff.batch.path == stored_path]
    is_distinctive = _is_distinctive(table)
    for diff in same_path:
        is_same_file = is_distinctive or diff.batch.file_signature == get_stat_signature(path)
        if diff.is_identical and choice.import_id is None and (is_same_file or choice.mode != "append"):
            return replace(plan, target=diff, alternatives=() if is_same_file else (diff,))
    if choice.mode == "append":
        return replace(plan, alternatives=related)
    if choice.mode == "replace" and related:
        return _plan_replacement(session, plan, related, same_path, choice.import_id)
    if table.is_export and table.kind == "mos":
        return _plan_mos_export(session, plan)
    contained = [diff for diff in related if diff.keeps_stored_labels and is_distinctive]
    if identical := [diff for diff in contained if diff.is_identical]:
        return replace(plan, target=identical[0], alternatives=related)
    if len(related) == len(contained) == 1:
        return replace(plan, target=contained[0], alternatives=related)
    return replace(plan, alternatives=related, needs_choice=bool(related))


def _is_distinctive(table: LabelTable) -> bool:
    """Return whether equal labels prove a common origin. Two anonymous raters can give the same answers."""
    if table.kind in ("mos", "scores"):
        return table.kind == "scores" or bool((table.rows["value"] % 1 != 0).any())
    raters = table.rows["rater"].unique()
    return len(raters) > 1 or not GENERIC_RATER.fullmatch(raters[0])


def _plan_replacement(
    session: Session, plan: TablePlan, related: tuple[BatchDiff, ...], same_path: list[BatchDiff], import_id: int | None
) -> TablePlan:
    candidates = same_path or list(related)
    if import_id is not None:
        batch_ids = next((record.batch_ids for record in imports.list_imports(session) if record.id == import_id), [])
        candidates = [diff for diff in related if diff.batch.id in batch_ids]
    if len(candidates) == 1:
        return replace(plan, target=candidates[0], overwrites=True, alternatives=related)
    return replace(plan, alternatives=related, needs_choice=True)


def _plan_mos_export(session: Session, plan: TablePlan) -> TablePlan:
    """Drop the means of videos that have labels here: they may derive from those labels, and would count twice."""
    table, current_rows = plan.table, index_mos_rows(build_mos_table(session))
    keys = {
        name: get_video_key(fields.get("hash"), fields.get("file", name))
        for name, fields in table.item_metadata.items()
    }
    current_means = {
        name: row["mos"] for name, key in keys.items() if (row := current_rows.get((plan.subject_name, key)))
    }
    differences = (table.rows["item"].map(current_means).astype(float) - table.rows["value"]).abs()
    new_table = replace(
        table,
        rows=table.rows[differences.isna().to_numpy()],
        item_metadata={name: fields for name, fields in table.item_metadata.items() if name not in current_means},
    )
    return replace(plan, table=new_table, skipped_difference_count=int((differences > MOS_TOLERANCE).sum()))
