"""The directory that holds a user's database, uploads, cached features and heads."""

__lazy_modules__ = ["clipjury.backend.hub.replication", "clipjury.db.database", "sqlalchemy.exc", "sqlalchemy.orm"]

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path

from platformdirs import user_data_path
from sqlalchemy.exc import DatabaseError, OperationalError
from sqlalchemy.orm import Session, sessionmaker

from ...db.database import NewerDatabaseError, copy_database, open_database
from ..errors import UserError
from ..hub import environment
from ..hub.replication import DatabaseReplicator
from ..perception.profile import COMPACT, Profile, find_profile
from .cache import WorkspaceCache
from .feature_cache import FeatureCache

ASSETS_DIRECTORY = Path(__file__).parents[2] / "assets"
DATABASE_FILENAME = "clipjury.sqlite"


class Workspace:
    def __init__(
        self,
        directory: Path | None = None,
        profile: Profile = COMPACT,
        bucket: Path | None = None,
        cluster_address: str | None = None,
    ) -> None:
        """With a `bucket`, `directory` may be erased, so data that cannot be recomputed goes to `bucket`."""
        self.local_directory = (directory or user_data_path("clipjury", appauthor=False)).expanduser().resolve()
        self.persistent_directory = bucket.resolve() if bucket else self.local_directory
        self.profile = profile
        self.database_path = self.local_directory / DATABASE_FILENAME
        self.restore_marker_path = self.local_directory / "restore-in-progress"
        self.playback_directory = self.local_directory / "playback"
        self.distortion_directory = self.local_directory / "ladders"
        self.uploads_directory = self.persistent_directory / "uploads"
        self.heads_directory = self.persistent_directory / "heads"
        self.features_directory = self.persistent_directory / "percepts" / profile.fingerprint
        self.feature_cache = FeatureCache(self.features_directory)
        self.matrix_directory = self.local_directory / "matrices"
        self.results_directory = self.local_directory / "results"
        self.is_durable = bool(bucket) or not environment.is_space()
        self.cluster_address = cluster_address  # of a Dask scheduler that extracts features in place of this process
        self.cache = WorkspaceCache()
        self._replicator = DatabaseReplicator(self.persistent_directory, self.database_path) if bucket else None
        self._write_lock = threading.Lock()  # SQLite's busy handler polls, so it does not serve writers in order
        try:
            self.local_directory.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(
                f"{self.local_directory} can't be a workspace ({error.strerror}). Name a directory."
            ) from error

    @property
    def is_new(self) -> bool:
        """Whether there is no database yet. Unlike `sessions`, this does not create one."""
        return not (self._replicator or self.database_path.exists() or self.restore_marker_path.exists())

    @cached_property
    def sessions(self) -> sessionmaker[Session]:
        """The session factory for reads. Writes use `write_transaction`."""
        if self.restore_marker_path.exists() and not self.database_path.exists():
            raise UserError(f"A restore into {self.local_directory} has not finished. Restore the backup again.")
        try:
            with self._replicator.start_run() if self._replicator else nullcontext():
                return open_database(self.database_path)
        except NewerDatabaseError:
            raise UserError(
                f"{self.persistent_directory} was written by a newer ClipJury. Upgrade to open it."
            ) from None
        except (DatabaseError, sqlite3.DatabaseError) as error:
            cause = getattr(error, "orig", error)
            raise UserError(f"{self.database_path} can't be opened ({cause}). It was not modified.") from error

    def close(self) -> None:
        """Close the pooled database connections, if there are any. A later query opens new ones."""
        if "sessions" in vars(self):
            self.sessions.kw["bind"].dispose()

    @contextmanager
    def write_transaction(self) -> Iterator[Session]:
        """Yield a session whose changes are committed to the disk and the bucket together, or not at all."""
        try:
            with self._write_lock, self.sessions() as session:
                session.connection().exec_driver_sql("BEGIN IMMEDIATE")
                with self._replicator.replicate_transaction(session) if self._replicator else nullcontext():
                    yield session
                session.commit()
        except OperationalError as error:
            raise UserError(
                f"Nothing was saved, since {self.database_path.name} can't be written ({error.orig}). "
                "Check that its disk has free space, then try again."
            ) from error

    def replace_database(self, source_path: Path) -> None:
        """Replace the database's content with that of `source_path` in one transaction, in the bucket too."""
        with self._write_lock:
            if self._replicator:
                self._replicator.replace_database(source_path)
            else:
                copy_database(source_path, self.database_path)


def open_workspace(
    directory: Path | None, profile: str = "compact", prior: str | None = None, cluster_address: str | None = None
) -> Workspace:
    return Workspace(directory, find_profile(profile, prior), environment.find_bucket_directory(), cluster_address)
