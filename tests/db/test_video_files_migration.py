import json

from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine, select

from clipjury.backend.workspace.workspace import Workspace
from clipjury.db import video_files
from clipjury.db.database import MIGRATIONS_DIRECTORY
from clipjury.db.tables import Base, Import, VideoFile

INSERT_VIDEO = (
    "INSERT INTO videos (id, hash, name, path, stamp, source, system, removed, replaced, demo, info, created) "
    "VALUES (?1, ?1, 'park.mp4', ?2, '', 'park', ?3, ?4, ?5, 0, '{}', '2026-01-01')"
)
INSERT_IMPORT = (
    "INSERT INTO imports (name, added, changed, batch_ids, replaced, created) VALUES ('t', 0, 0, '[]', ?, '2026-01-01')"
)


def create_old_workspace(directory):
    workspace, config = Workspace(directory), Config()
    config.set_main_option("script_location", str(MIGRATIONS_DIRECTORY))
    engine = create_engine(f"sqlite:///{workspace.database_path}")
    with engine.begin() as connection:
        config.attributes.update(connection=connection, metadata=Base.metadata)
        command.upgrade(config, "0002")
        rows = [
            (1, "/runs/x264/park.mp4", "x264", False, False),
            (2, "/runs/x265/park.mp4", "imported", True, False),
            (3, "/runs/x264/park.mp4", "x264", False, True),
        ]
        connection.exec_driver_sql(INSERT_VIDEO, rows)
        connection.exec_driver_sql(INSERT_IMPORT, (json.dumps({"tags": {"2": {"system": "x265"}}}),))
    engine.dispose()
    return workspace


def test_old_tags_keep_their_precedence_and_an_old_import_can_be_undone(tmp_path):
    with create_old_workspace(tmp_path).write_transaction() as session:

        def list_files():
            return session.execute(select(VideoFile.id, VideoFile.system, VideoFile.removed)).all()

        video_files.set_tags(
            session, {file_id: {"system": "pattern"} for file_id in (1, 2)}, video_files.TagPriority.PATTERN
        )
        assert list_files() == [(1, "pattern", False), (2, "imported", True)]
        video_files.restore_tags(session, session.scalars(select(Import)).one().replaced["tags"])
        assert list_files()[1] == (2, "x265", True)
