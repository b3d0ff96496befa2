"""Messages about an upgrade, stored until an interface shows them to the owner."""

__lazy_modules__ = ["clipjury.db", "sqlalchemy.orm"]

import json
from collections.abc import Iterable

from sqlalchemy.orm import Session

from ...db import settings
from ..perception.profile import Profile
from ..workspace.workspace import Workspace

NOTICES_SETTING = "upgrade notices"


def add_notices(session: Session, notices: Iterable[str]) -> None:
    """Queue messages that are shown once."""
    settings.set_setting(session, NOTICES_SETTING, json.dumps([*_get_queued_notices(session), *notices]))


def set_fallback_warning(session: Session, profile: Profile, warning: str) -> None:
    """Set the message that is repeated while the built-in scorer replaces the user's own. An empty one clears it."""
    settings.set_setting(session, _get_warning_setting(profile), warning)


def take_notices(workspace: Workspace) -> list[str]:
    """Return the queued notices, which are then deleted, followed by the fallback warning if there is one."""
    if workspace.is_new:
        return []
    with workspace.sessions() as session:
        queued = _get_queued_notices(session)
        warning = settings.get_setting(session, _get_warning_setting(workspace.profile))
    if queued:
        with workspace.write_transaction() as session:
            queued = _get_queued_notices(session)  # another process may have taken them
            settings.set_setting(session, NOTICES_SETTING, "")
    return [*queued, warning] if warning else queued


def _get_queued_notices(session: Session) -> list[str]:
    return list(json.loads(settings.get_setting(session, NOTICES_SETTING) or "[]"))


def _get_warning_setting(profile: Profile) -> str:
    return f"fallback warning for {profile.name}"
