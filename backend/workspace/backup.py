"""Writing a verified backup of a workspace."""

import sqlite3
import tempfile
import zipfile
from collections.abc import Collection, Mapping
from pathlib import Path

from ...db.database import NewerDatabaseError, copy_database
from ...db.inventory import load_inventory
from ..errors import Hint, OverwriteError, UserError
from ..files import compute_content_hash, require_writable, write_atomically
from .backup_archive import InvalidBackupError, list_archived_files, open_archive, open_migrated_copy, verify_database
from .roles import Role
from .workspace import DATABASE_FILENAME, Workspace

IRREPLACEABLE_DIRECTORIES = ("uploads", "heads")  # cached features can be recomputed
WORKSPACE_HINT = Hint(cli="Name the workspace with --workspace.")
FORCE_HINT = Hint(cli="Choose another name, or pass --force.", python="Choose another name, or pass force=True.")


def create_backup(workspace: Workspace, role: Role, archive_path: Path, force: bool = False) -> int:
    """Write the archive and return its file count.

    Without `force`, an existing file is replaced only if it is a backup whose data the workspace still has.
    A damaged database is never backed up.
    """
    role.require(Role.OWNER, "make a backup")
    if not workspace.database_path.exists():
        raise UserError(f"{workspace.persistent_directory} has nothing to back up.", hint=WORKSPACE_HINT)
    if archive_path.resolve() == workspace.database_path:
        raise UserError(f"{archive_path} is the workspace's own database. Choose another name.")
    with tempfile.TemporaryDirectory(dir=workspace.local_directory) as temporary_directory:
        # The database is copied first, so every file that it refers to exists when the files are listed.
        snapshot_path = _snapshot_database(workspace, Path(temporary_directory))
        files = list_archived_files(workspace.persistent_directory)

        def is_replaceable(existing_path: Path) -> bool:
            if losses := _describe_losses(existing_path, snapshot_path, files):
                raise OverwriteError(
                    f"{existing_path} is a backup of data that this workspace lacks ({', '.join(losses)}).",
                    hint=FORCE_HINT,
                )
            return True

        try:
            require_writable(archive_path, force, is_replaceable)
        except InvalidBackupError as error:
            raise OverwriteError(f"{error.message} It was not replaced.", hint=FORCE_HINT) from error
        with write_atomically(archive_path) as temporary_path:
            _write_archive(temporary_path, snapshot_path, files)
            with open_archive(temporary_path) as archive:
                if member_name := archive.testzip():
                    raise UserError(f"{member_name} did not read back intact from {archive_path}. Check its disk.")
    return len(files) + 1


def _snapshot_database(workspace: Workspace, output_directory: Path) -> Path:
    snapshot_path = output_directory / DATABASE_FILENAME
    try:
        copy_database(workspace.database_path, snapshot_path)  # copies damaged pages without an error
        verify_database(snapshot_path)
    except NewerDatabaseError:
        raise UserError(f"{workspace.database_path} was written by a newer ClipJury. Upgrade to back it up.") from None
    except sqlite3.OperationalError as error:
        raise UserError(f"{workspace.database_path} can't be copied ({error}). No backup was made.") from error
    except sqlite3.DatabaseError as error:
        raise UserError(
            f"{workspace.database_path} is damaged ({error}). No backup was made or replaced; restore an earlier one."
        ) from error
    return snapshot_path


def _write_archive(archive_path: Path, snapshot_path: Path, files: Mapping[str, Path]) -> None:
    with zipfile.ZipFile(archive_path, "w", strict_timestamps=False) as archive:
        archive.write(snapshot_path, DATABASE_FILENAME, zipfile.ZIP_DEFLATED)
        for member_name, path in files.items():
            archive.write(path, member_name)


def _describe_losses(archive_path: Path, snapshot_path: Path, files: Mapping[str, Path]) -> list[str]:
    """List the data that only the existing archive has, such as `ratings: 12`."""
    with open_archive(archive_path) as archive:
        archived_database = Path(archive.extract(DATABASE_FILENAME, snapshot_path.with_name("previous")))
        verify_database(archived_database)
        with open_migrated_copy(archived_database) as session:
            previous_inventory = load_inventory(session)
        member_names = archive.namelist()
    with open_migrated_copy(snapshot_path) as session:
        inventory = load_inventory(session)
    lost_counts = {kind: (rows - inventory[kind]).total() for kind, rows in previous_inventory.items()}
    for directory in IRREPLACEABLE_DIRECTORIES:
        lost_counts[directory] = _count_lost_files(directory, member_names, files)
    return [f"{kind}: {count}" for kind, count in lost_counts.items() if count]


def _count_lost_files(directory: str, member_names: Collection[str], files: Mapping[str, Path]) -> int:
    """Count the archived files of `directory` that the workspace lacks, or has only in damaged form."""
    paths = [files.get(name) for name in member_names if name.startswith(f"{directory}/")]
    return sum(path is None or not compute_content_hash(path).startswith(path.stem) for path in paths)
