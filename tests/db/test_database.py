from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from clipjury.backend.errors import UserError
from clipjury.backend.workspace.workspace import Workspace
from clipjury.db.tables import Base


def test_the_migrations_build_the_tables_that_the_code_expects(workspace):
    with workspace.sessions() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), Base.metadata) == []


def test_concurrent_threads_open_a_new_workspace_whose_path_has_url_characters(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        session_factories = list(pool.map(lambda _: Workspace(tmp_path / "100% é? #1").sessions, range(4)))
    assert len(session_factories) == 4
    assert (tmp_path / "100% é? #1" / "clipjury.sqlite").stat().st_size > 0


def test_a_damaged_database_is_reported_and_not_modified(workspace):
    workspace.database_path.write_bytes(b"damaged" * 200)
    with pytest.raises(UserError, match="not a database"):
        workspace.sessions()
    assert workspace.database_path.read_bytes() == b"damaged" * 200
