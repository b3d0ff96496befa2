"""Replication of the SQLite database to a storage bucket, whose mount cannot host SQLite itself.

Each start of the app is a run with its own directory. A run holds snapshots of the database and a log entry of SQL
for each later transaction. Every file is written exactly once, and gzip's checksum detects a torn write.
"""

import gzip
import json
import re
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from sqlalchemy import event
from sqlalchemy.orm import Session

from ...db.database import copy_database, open_connection
from ..errors import UserError

REPLICA_DIRECTORY = "database"
SNAPSHOT_SUFFIX, LOG_ENTRY_SUFFIX = ".sqlite.gz", ".json.gz"
ENTRIES_PER_SNAPSHOT = 500
RETAINED_RUN_COUNT = 3
ACTIVE_RUN_SECONDS = 15 * 60  # a run that wrote this recently may still be running
HANDOVER_SECONDS = 70  # a mount takes up to 30 s to show the new run to the old one, and 30 s more to flush
LABELS_MARKER_PATH = f"{REPLICA_DIRECTORY}/has-labels"  # stops a deploy, which can't query the database, replacing it
LABEL_INSERT_PATTERN = re.compile(r"INSERT (OR \w+ )?INTO (ratings|votes|imports) ")
TORN_FILE_ERRORS = (EOFError, gzip.BadGzipFile, zlib.error)


def _parse_sequence_number(path: Path) -> int:
    return int(path.name.partition(".")[0])


def _get_run_directory(bucket: Path, run_number: int) -> Path:
    return bucket / REPLICA_DIRECTORY / f"{run_number:06}"


def _get_file_path(run_directory: Path, sequence_number: int, suffix: str) -> Path:
    return run_directory / f"{sequence_number:09}{suffix}"


def _is_recently_written(run_directory: Path) -> bool:
    return any(time.time() - path.stat().st_mtime < ACTIVE_RUN_SECONDS for path in run_directory.iterdir())


def write_snapshot(database_path: Path, bucket: Path, run_number: int, sequence_number: int = 0) -> Path:
    """Write a compressed copy of the database into `bucket`, and return its path. A failure leaves no file."""
    snapshot_path = _get_file_path(_get_run_directory(bucket, run_number), sequence_number, SNAPSHOT_SUFFIX)
    snapshot_path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary_directory:
        copy_database(database_path, copy_path := Path(temporary_directory, "copy"))
        try:
            with copy_path.open("rb") as source, gzip.open(snapshot_path, "wb", compresslevel=1) as destination:
                shutil.copyfileobj(source, destination)
        except OSError:
            snapshot_path.unlink(missing_ok=True)
            raise
    return snapshot_path


def write_labels_marker(bucket: Path) -> None:
    if not (marker_path := bucket / LABELS_MARKER_PATH).exists():
        marker_path.write_text("A deploy never replaces this database.", encoding="ascii")


class DatabaseReplicator:
    """Replicates the transactions of one process. The caller serialises them."""

    def __init__(self, bucket: Path, database_path: Path) -> None:
        self._bucket, self._database_path = bucket, database_path
        self._run_number = self._sequence_number = 0

    @property
    def _run_directory(self) -> Path:
        return _get_run_directory(self._bucket, self._run_number)

    @contextmanager
    def start_run(self) -> Iterator[None]:
        """Restore the database, let the block open and migrate it, and snapshot the result as a new run."""
        runs = sorted((self._bucket / REPLICA_DIRECTORY).glob("[0-9]" * 6))
        self._run_number = _parse_sequence_number(runs[-1]) + 1 if runs else 1
        self._run_directory.mkdir(parents=True)
        (self._run_directory / "started").write_text("The previous run accepts no more writes.", encoding="ascii")
        if self._bucket.is_mount() and runs and _is_recently_written(runs[-1]):
            time.sleep(HANDOVER_SECONDS)
        restored_run = next((run for run in reversed(runs) if self._restore_run(run)), None)
        if restored_run is None and any(any(run.glob(f"*{LOG_ENTRY_SUFFIX}")) for run in runs):
            raise UserError(
                f"No snapshot in {self._bucket / REPLICA_DIRECTORY} can be read. The bucket was left as it is."
            )
        yield
        write_snapshot(self._database_path, self._bucket, self._run_number)
        superseded_runs = runs[: runs.index(restored_run) + 1] if restored_run else []
        for run in superseded_runs[:-RETAINED_RUN_COUNT]:
            shutil.rmtree(run, ignore_errors=True)

    def _restore_run(self, run_directory: Path) -> bool:
        """Restore the newest readable snapshot and the log after it. Return False if no snapshot is readable."""
        for snapshot_path in sorted(run_directory.glob(f"*{SNAPSHOT_SUFFIX}"), reverse=True):
            with tempfile.TemporaryDirectory() as temporary_directory:
                copy_path = Path(temporary_directory, "copy")
                try:
                    with gzip.open(snapshot_path) as source, copy_path.open("wb") as destination:
                        shutil.copyfileobj(source, destination)
                except TORN_FILE_ERRORS:
                    continue
                if copy_path.stat().st_size:  # gzip reads a zero-length file without an error
                    _replay_log(run_directory, _parse_sequence_number(snapshot_path), copy_path)
                    copy_database(copy_path, self._database_path)
                    return True
        return False

    @contextmanager
    def replicate_transaction(self, session: Session) -> Iterator[None]:
        """Write the block's statements to the bucket, then commit `session`."""
        statements = []

        @event.listens_for(session.connection(), "before_cursor_execute")
        def record_statement(_connection: object, _cursor: object, sql: str, parameters: Any, *_: object) -> None:
            if not sql.startswith("SELECT"):
                statements.append((sql, parameters if isinstance(parameters, list) else [parameters]))

        yield
        session.flush()
        if not statements:
            return
        self._require_latest_run()
        if any(LABEL_INSERT_PATTERN.match(sql) for sql, _ in statements):
            write_labels_marker(self._bucket)
        entry_path = _get_file_path(self._run_directory, self._sequence_number + 1, LOG_ENTRY_SUFFIX)
        try:
            entry_path.write_bytes(gzip.compress(json.dumps(statements).encode(), compresslevel=1))
            session.commit()
        except BaseException:
            entry_path.unlink(missing_ok=True)
            raise
        self._sequence_number += 1
        if self._sequence_number % ENTRIES_PER_SNAPSHOT == 0:
            with suppress(OSError):  # the log alone still restores every transaction
                self._rotate_snapshot()

    def replace_database(self, source_path: Path) -> None:
        """Replace the whole database with `source_path`, in the bucket first.

        The snapshot takes a sequence number that has no log entry, so no later entry is replayed onto older content.
        """
        self._require_latest_run()
        write_labels_marker(self._bucket)
        snapshot_path = write_snapshot(source_path, self._bucket, self._run_number, self._sequence_number + 1)
        try:
            copy_database(source_path, self._database_path)
        except BaseException:
            snapshot_path.unlink()
            raise
        self._sequence_number += 1

    def _require_latest_run(self) -> None:
        if _get_run_directory(self._bucket, self._run_number + 1).exists():
            raise ConnectionAbortedError("Nothing was saved, since the Space is restarting. Try again in a minute")

    def _rotate_snapshot(self) -> None:
        """Keep the previous snapshot and the log after it, in case the new snapshot never reaches the hub."""
        previous_number = _parse_sequence_number(max(self._run_directory.glob(f"*{SNAPSHOT_SUFFIX}")))
        write_snapshot(self._database_path, self._bucket, self._run_number, self._sequence_number)
        for path in list(self._run_directory.glob("*.gz")):
            if _parse_sequence_number(path) < previous_number:
                path.unlink()


def _replay_log(run_directory: Path, snapshot_number: int, database_path: Path) -> None:
    """Apply entries until one is missing or torn. Any other read error propagates, so it can't truncate the log."""
    with open_connection(database_path) as connection, connection:
        for sequence_number in count(snapshot_number + 1):
            entry_path = _get_file_path(run_directory, sequence_number, LOG_ENTRY_SUFFIX)
            try:
                statements = json.loads(gzip.decompress(entry_path.read_bytes()))
            except (FileNotFoundError, json.JSONDecodeError, *TORN_FILE_ERRORS):
                return
            for sql, parameter_rows in statements:
                for parameters in parameter_rows:
                    connection.execute(sql, parameters).fetchall()
