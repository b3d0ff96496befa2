"""Restoring a backup. The database is replaced last and atomically, so an interrupted restore can be repeated."""

import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from ...db.database import copy_database, make_backup_path
from ..errors import Hint, OverwriteError, UserError
from ..files import write_atomically
from .backup_archive import list_archived_files, open_archive, open_migrated_copy, verify_database
from .roles import Role
from .workspace import DATABASE_FILENAME, Workspace

STAGING_DIRECTORY = ".restore"
SQLITE_FILE_SUFFIXES = ("-wal", "-shm", "")
REPLACE_HINT = Hint(
    cli="Name a new one with --workspace, or pass --replace.", python="Open a new one, or pass replace=True."
)


def restore_backup(workspace: Workspace, role: Role, archive_path: Path, replace: bool = False) -> Path | None:
    """Restore the archive, also while the app runs. Return where the replaced database is kept, if there was one."""
    role.require(Role.OWNER, "restore a backup")
    if workspace.persistent_directory != workspace.local_directory:
        workspace.sessions  # noqa: B018  # fetches the bucket's database, which is the one to replace
    with open_archive(archive_path):
        has_database = workspace.database_path.exists() and workspace.database_path.stat().st_size > 0
        if has_database and not replace:
            raise OverwriteError(f"{workspace.persistent_directory} is a workspace already.", hint=REPLACE_HINT)
    staging_directory = workspace.local_directory / STAGING_DIRECTORY
    with FileLock(workspace.local_directory / f"{STAGING_DIRECTORY}.lock"):
        was_interrupted = workspace.restore_marker_path.exists()
        workspace.restore_marker_path.touch()
        shutil.rmtree(staging_directory, ignore_errors=True)  # left by an interrupted restore
        try:
            with open_archive(archive_path) as archive:
                archive.extractall(staging_directory)
                verify_database(staging_directory / DATABASE_FILENAME)
                with open_migrated_copy(staging_directory / DATABASE_FILENAME):
                    pass  # a running app would not migrate it
        except (UserError, OSError):
            shutil.rmtree(staging_directory, ignore_errors=True)
            if not was_interrupted:
                workspace.restore_marker_path.unlink()
            raise
        try:
            _install_files(staging_directory, workspace.persistent_directory)
            preserved_path = _install_database(workspace, staging_directory / DATABASE_FILENAME, has_database)
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)
        workspace.restore_marker_path.unlink()
    return preserved_path


def _install_files(staging_directory: Path, root_directory: Path) -> None:
    for member_name, path in list_archived_files(staging_directory).items():
        with write_atomically(root_directory / member_name) as temporary_path:
            shutil.move(path, temporary_path)  # a bucket is another file system


def _install_database(workspace: Workspace, staged_path: Path, has_database: bool) -> Path | None:
    preserved_path = make_backup_path(workspace.database_path, "replaced") if has_database else None
    try:
        is_intact = preserved_path and _preserve_database(workspace.database_path, preserved_path)
        if is_intact:
            workspace.replace_database(staged_path)
        else:
            for suffix in SQLITE_FILE_SUFFIXES:  # a stale write-ahead log would be applied to the new file
                Path(f"{workspace.database_path}{suffix}").unlink(missing_ok=True)
            staged_path.replace(workspace.database_path)
    except sqlite3.OperationalError as error:
        raise UserError(f"{workspace.database_path} can't be replaced ({error}). It was not modified.") from error
    if preserved_path and workspace.persistent_directory != workspace.local_directory:
        bucket_path = workspace.persistent_directory / preserved_path.relative_to(workspace.local_directory)
        with write_atomically(bucket_path) as temporary_path:
            shutil.move(preserved_path, temporary_path)
        return bucket_path
    return preserved_path


def _preserve_database(database_path: Path, preserved_path: Path) -> bool:
    """Copy the database to `preserved_path`, and return True. One that SQLite can't read is moved there instead."""
    try:
        copy_database(database_path, preserved_path)
    except sqlite3.OperationalError:  # such as a full disk, which says nothing about the database
        raise
    except sqlite3.DatabaseError:
        for suffix in SQLITE_FILE_SUFFIXES:
            with suppress(FileNotFoundError):
                Path(f"{database_path}{suffix}").replace(f"{preserved_path}{suffix}")
        return False
    return True
