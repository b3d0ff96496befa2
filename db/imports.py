"""Queries that change a batch's labels for an import, record the changes, and undo them.

`Import.replaced` is the undo log. Under a table's name it lists each changed row as [id, old value, old time, new
value, new time]; under "deleted", each table's deleted rows; under "files", each batch's earlier name, path and
signature; and under "tags", the tags that changed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import batched
from typing import Any

from sqlalchemy import Table, delete, select, union, update
from sqlalchemy.orm import Session

from . import video_files
from .batches import KEY_COLUMNS
from .rows import select_values
from .tables import Base, Batch, Import, ImportedMos, ImportedScore, Item, Question, Rater, Rating, Study, Trial, Vote

LABEL_TABLES = (Rating, Vote, ImportedMos, ImportedScore)
INSERT_BATCH_SIZE = 50_000
TIMESTAMP_FORMAT = "%Y-%m-%d %H:%M:%S.%f"  # as SQLAlchemy stores a datetime in SQLite


@dataclass(frozen=True)
class LabelScope:
    """The labels of one table that answer one question, or that one model produced."""

    table_name: str
    subject: int | str  # the question's id, or the model's name

    @property
    def table(self) -> Table:
        return Base.metadata.tables[self.table_name]

    @property
    def subject_column(self) -> str:
        return KEY_COLUMNS[self.table_name][0]

    @property
    def item_column(self) -> str:
        return "a_item_id" if self.table_name == "votes" else "item_id"


def _select_in_scope(scope: LabelScope, *columns: Any) -> Any:
    query = select(*columns).select_from(scope.table).join(Item, Item.id == scope.table.c[scope.item_column])
    return query.where(scope.table.c[scope.subject_column] == scope.subject)


def list_imported_batches(session: Session, scope: LabelScope) -> Sequence[Batch]:
    """Return the imported batches that have labels in `scope`, the oldest first."""
    query = select(Batch).where(Batch.kind == "import", Batch.id.in_(_select_in_scope(scope, Item.batch_id)))
    return session.scalars(query.order_by(Batch.id)).all()


def iterate_stored_labels(
    session: Session, scope: LabelScope, batch_id: int, columns: Iterable[str]
) -> Iterable[Sequence[Any]]:
    query = _select_in_scope(scope, *(scope.table.c[name] for name in columns))
    return session.connection().execute(query.where(Item.batch_id == batch_id).order_by(scope.table.c.id))


def _insert_rows(session: Session, statement: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> int:
    """Pass the rows straight to the driver, which is several times as fast as SQLAlchemy's parameter processing."""
    sql = f"{statement} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
    blocks = batched(map(tuple, rows), INSERT_BATCH_SIZE)
    return sum(session.connection().exec_driver_sql(sql, list(block)).rowcount for block in blocks)


def _extend_undo_log(record: Import, key: str, entries: Iterable[Any]) -> None:
    record.replaced = record.replaced | {key: [*record.replaced.get(key, []), *entries]}


def insert_labels(
    session: Session, record: Import, scope: LabelScope, columns: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    """A `created` column must be text in TIMESTAMP_FORMAT."""
    full_rows = ((*row, scope.subject, record.id) for row in rows)
    all_columns = [*columns, scope.subject_column, "import_id"]
    record.added += _insert_rows(session, f"INSERT INTO {scope.table_name}", all_columns, full_rows)


def update_values(
    session: Session, record: Import, scope: LabelScope, changes: Sequence[tuple[int, float, float]]
) -> None:
    """Apply `changes`, each of which is a row's id, its old value and its new value."""
    if changes:
        parameters = [(new_value, row_id) for row_id, _, new_value in changes]
        session.connection().exec_driver_sql(f"UPDATE {scope.table_name} SET value = ? WHERE id = ?", parameters)
        _extend_undo_log(record, scope.table_name, ((row_id, old, None, new, None) for row_id, old, new in changes))
        record.changed += len(changes)


def delete_labels(session: Session, record: Import, scope: LabelScope, row_ids: Sequence[int]) -> None:
    if row_ids:
        sql = f"DELETE FROM {scope.table_name} WHERE id IN (SELECT value FROM json_each(?)) RETURNING *"
        result = session.connection().exec_driver_sql(sql, (str(list(row_ids)),))
        _extend_undo_log(record, "deleted", [(scope.table_name, list(result.keys()), list(map(tuple, result)))])
        record.removed += len(row_ids)


def set_batch_file(record: Import, batch: Batch, path: str, signature: str) -> None:
    _extend_undo_log(record, "files", [(batch.id, batch.name, batch.path, batch.file_signature)])
    batch.name, batch.path, batch.file_signature = record.name, path, signature


def list_imports(session: Session) -> Sequence[Import]:
    """Return the imports, the latest first."""
    return session.scalars(select(Import).order_by(Import.id.desc())).all()


def find_question(session: Session, name: str) -> Question | None:
    return session.scalar(select(Question).filter_by(name=name))


def is_question_in_use(session: Session, question_id: int) -> bool:
    """Return whether a label or a study refers to the question."""
    queries = (select(table.id).filter_by(question_id=question_id).limit(1) for table in (Rating, Vote, ImportedMos))
    has_labels = any(session.scalar(query) for query in queries)
    return has_labels or any(question_id in ids for ids in session.scalars(select(Study.question_ids)))


def undo_import(session: Session, record: Import) -> None:
    for model in LABEL_TABLES:
        session.execute(delete(model).filter_by(import_id=record.id))
        for row_id, old_value, old_time, new_value, _ in record.replaced.get(model.__tablename__, []):
            old_columns = {"value": old_value} | ({"created": datetime.fromisoformat(old_time)} if old_time else {})
            # A label that a rater has changed since the import keeps its value.
            session.execute(update(model).filter_by(id=row_id, value=new_value).values(old_columns))
    for table_name, columns, rows in record.replaced.get("deleted", []):
        # An earlier import's undo log may refer to a row's id, so the row gets a new id only if its own is taken.
        statement, id_index = f"INSERT OR IGNORE INTO {table_name}", columns.index("id")
        _insert_rows(session, statement, columns, rows)
        _insert_rows(session, statement, columns, ([*row[:id_index], None, *row[id_index + 1 :]] for row in rows))
    for batch_id, name, path, signature in reversed(record.replaced.get("files", [])):
        session.execute(update(Batch).filter_by(id=batch_id).values(name=name, path=path, file_signature=signature))
    video_files.restore_tags(session, record.replaced.get("tags", {}))
    session.delete(record)
    # The undo log of a remaining import may refer to items and raters that have no label now.
    retained_ids = {batch_id for other in list_imports(session) for batch_id in other.batch_ids}
    _delete_unused_rows(session, set(record.batch_ids) - retained_ids)


def _delete_unused_rows(session: Session, batch_ids: Iterable[int]) -> None:
    """Delete the items, raters and imported batches that no label refers to."""
    own_ids = select(Batch.id).where(Batch.id.in_(select_values(batch_ids)), Batch.id.not_in(select(Study.batch_id)))
    item_columns = (Rating.item_id, Vote.a_item_id, Vote.b_item_id, ImportedMos.item_id, ImportedScore.item_id)
    session.execute(delete(Item).where(Item.batch_id.in_(own_ids), Item.id.not_in(union(*map(select, item_columns)))))
    used_rater_ids = union(select(Rating.rater_id), select(Vote.rater_id), select(Trial.rater_id))
    session.execute(delete(Rater).where(Rater.batch_id.in_(own_ids), Rater.id.not_in(used_rater_ids)))
    session.execute(delete(Batch).where(Batch.id.in_(own_ids), Batch.id.not_in(select(Item.batch_id))))
