"""Listing and undoing imports."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from ...db import imports, labels
from ...db.tables import Import
from ..errors import Hint, UserError
from ..workspace.roles import Role
from ..workspace.workspace import Workspace


@dataclass(frozen=True)
class ImportSummary:
    """The field names are the JSON keys. The three counts are of labels."""

    id: int
    name: str
    added: int
    changed: int
    removed: int
    created: datetime

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def _summarize_import(record: Import) -> ImportSummary:
    return ImportSummary(record.id, record.name, record.added, record.changed, record.removed, record.created)


def list_imports(workspace: Workspace, role: Role) -> list[ImportSummary]:
    """Return the imports, the latest first."""
    role.require(Role.OWNER, "see the imports")
    with workspace.sessions() as session:
        return [_summarize_import(record) for record in imports.list_imports(session)]


def count_pending_labels(workspace: Workspace, role: Role) -> int:
    """Return the number of ratings, votes and MOS whose video has not been added yet."""
    role.require(Role.OWNER, "see the labels")
    with workspace.sessions() as session:
        return labels.count_pending_labels(session)


def undo_import(workspace: Workspace, role: Role, import_id: int | None = None) -> ImportSummary:
    """Undo the import `import_id`, or the latest: delete the labels that it added, and restore what it replaced."""
    role.require(Role.OWNER, "undo an import")
    with workspace.write_transaction() as session:
        records = imports.list_imports(session)
        record = next((record for record in records if import_id in (None, record.id)), None)
        if record is None:
            hint = Hint(cli="See `clipjury labels list`.", web="Reload the page.")
            problem = (
                "There is no import to undo."
                if import_id is None
                else f"Import {import_id} does not exist, or was already undone."
            )
            raise UserError(problem, hint=hint)
        for later in records:
            if later.id > record.id and set(later.batch_ids) & set(record.batch_ids):
                raise UserError(f"Import {later.id}, of {later.name}, modified the same labels. Undo it first.")
        imports.undo_import(session, record)
    return _summarize_import(record)
