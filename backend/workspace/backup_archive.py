"""The backup format: a zip file of a workspace's database and its content-addressed files."""

import sqlite3
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy.orm import Session

from ...db.database import NewerDatabaseError, open_connection, open_database, read_schema_revision
from ..errors import UserError, get_first_line
from .workspace import DATABASE_FILENAME

ARCHIVED_DIRECTORIES = ("uploads", "heads", "percepts")  # their files are named by content, and never change
ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, sqlite3.DatabaseError)


class InvalidBackupError(UserError):
    """The file is not a complete backup that this release can read."""


def list_archived_files(root_directory: Path) -> dict[str, Path]:
    """Map each archive member name to its file under `root_directory`. Temporary files start with a dot."""
    paths = (path for name in ARCHIVED_DIRECTORIES for path in (root_directory / name).rglob("[!.]*"))
    return {path.relative_to(root_directory).as_posix(): path for path in paths if path.is_file()}


def verify_database(database_path: Path) -> None:
    """Raise `sqlite3.DatabaseError` unless the file is an intact ClipJury database."""
    with open_connection(database_path) as connection:
        (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        raise sqlite3.DatabaseError(f"database integrity check failed: {verdict.splitlines()[-1]}")
    if read_schema_revision(database_path) is None:
        raise sqlite3.DatabaseError("the database has no ClipJury tables")


@contextmanager
def open_migrated_copy(database_path: Path) -> Iterator[Session]:
    """Migrate a temporary copy of a database in place, and close every connection to it after the block."""
    sessions = open_database(database_path)
    try:
        with sessions() as session:
            yield session
    finally:
        sessions.kw["bind"].dispose()


@contextmanager
def open_archive(archive_path: Path) -> Iterator[zipfile.ZipFile]:
    """Open a backup. Damage that the block finds in the archive or its database raises `InvalidBackupError`."""
    try:
        with zipfile.ZipFile(archive_path) as archive:
            if DATABASE_FILENAME not in archive.namelist():
                raise zipfile.BadZipFile(f"it has no {DATABASE_FILENAME}")
            yield archive
    except NewerDatabaseError:
        raise InvalidBackupError(f"{archive_path} was made by a newer ClipJury. Upgrade to read it.") from None
    except ARCHIVE_ERRORS as error:
        raise InvalidBackupError(
            f"{archive_path} is not a complete ClipJury backup ({get_first_line(error)})."
        ) from error
