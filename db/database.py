"""Opening, migrating and copying the database."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Engine, create_engine, event
from sqlalchemy.orm import Session, sessionmaker

from .tables import Base

MIGRATIONS_DIRECTORY = Path(__file__).parent / "migrations"
REVISIONS = sorted(path.name.split("_")[0] for path in (MIGRATIONS_DIRECTORY / "versions").glob("[0-9]*.py"))
LOCK_TIMEOUT_SECONDS = 30


class NewerDatabaseError(Exception):
    """The database has a schema revision that this release does not know."""


def open_connection(path: Path) -> "closing[sqlite3.Connection]":
    return closing(sqlite3.connect(path, timeout=LOCK_TIMEOUT_SECONDS))


def open_database(path: Path) -> sessionmaker[Session]:
    url = URL.create("sqlite", database=str(path))
    engine = create_engine(url, connect_args={"timeout": LOCK_TIMEOUT_SECONDS}, pool_size=20, max_overflow=-1)
    event.listen(engine, "connect", _configure_connection)
    if read_schema_revision(path) != REVISIONS[-1]:
        with FileLock(f"{path}.lock"):
            _migrate_schema(engine, path)
    return sessionmaker(engine, expire_on_commit=False)


def _configure_connection(connection: sqlite3.Connection, _: object) -> None:
    # With synchronous = FULL, a committed rating survives a power failure.
    connection.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL;")


def read_schema_revision(path: Path) -> str | None:
    """Return the Alembic revision of the database at `path`, or None if it has no schema yet."""
    with open_connection(path) as connection:
        if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'alembic_version'").fetchone():
            return None
        (revision,) = connection.execute("SELECT version_num FROM alembic_version").fetchone()
    if revision not in REVISIONS:
        raise NewerDatabaseError
    return str(revision)


def copy_database(source: Path, destination: Path) -> None:
    """Copy a consistent snapshot atomically, even while other connections use either database."""
    with open_connection(source) as source_connection, open_connection(destination) as destination_connection:
        source_connection.backup(destination_connection)


def make_backup_path(path: Path, reason: str) -> Path:
    """Return a new path under backups/ for a copy of the database. `reason` ends the file name."""
    (path.parent / "backups").mkdir(exist_ok=True)
    return path.parent / "backups" / f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{reason}.sqlite"


def _migrate_schema(engine: Engine, path: Path) -> None:
    from alembic import command  # imported here because it is slow, and only a migration needs it
    from alembic.config import Config

    if (old_revision := read_schema_revision(path)) == REVISIONS[-1]:  # another process has migrated it
        return
    if old_revision:
        copy_database(path, make_backup_path(path, f"format-{old_revision}"))
    with open_connection(path) as connection:
        connection.execute("PRAGMA journal_mode = WAL")  # allows reads during a write; stored in the file
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS_DIRECTORY).replace("%", "%%"))
    with engine.begin() as transaction:
        transaction.exec_driver_sql("BEGIN IMMEDIATE")  # the driver would otherwise commit each DDL statement
        config.attributes.update(connection=transaction, metadata=Base.metadata)
        command.upgrade(config, "head")
