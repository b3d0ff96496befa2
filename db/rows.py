"""Helpers that the queries share."""

import json
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Select, func, select
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.orm import Session

from .tables import Base


def get_or_create[Row: Base](session: Session, table: type[Row], key: dict[str, Any], **defaults: Any) -> Row:
    """Return the row with the unique `key`, inserting it if necessary. Concurrent callers get the same row."""
    if row := session.scalar(select(table).filter_by(**key)):
        return row
    session.execute(insert(table).values(**key, **defaults).on_conflict_do_nothing())
    return session.scalars(select(table).filter_by(**key)).one()


def select_values(values: Iterable[int | str]) -> Select[Any]:
    """Bind `values` for `in_` as a single parameter, because SQLite limits the number of parameters."""
    return select(func.json_each(json.dumps(list(values))).table_valued("value").c.value)
