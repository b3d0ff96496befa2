"""Single values that belong to the whole workspace."""

from sqlalchemy import select
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.orm import Session

from .tables import Setting


def get_setting(session: Session, name: str) -> str:
    return session.scalar(select(Setting.value).filter_by(name=name)) or ""


def set_setting(session: Session, name: str, value: str) -> None:
    session.execute(
        insert(Setting).values(name=name, value=value).on_conflict_do_update(["name"], set_={"value": value})
    )
