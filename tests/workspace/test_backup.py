import sqlite3
import subprocess
import sys
import threading
import zipfile
from contextlib import closing

import pytest

from clipjury.backend.errors import OverwriteError, UserError
from clipjury.backend.labels.import_history import undo_import
from clipjury.backend.workspace.backup import create_backup
from clipjury.backend.workspace.restore import restore_backup
from clipjury.backend.workspace.workspace import Workspace
from tests.support.workspaces import (
    OWNER,
    complete_study,
    create_demo_workspace,
    create_study,
    export_records,
    import_label_text,
)

KILLED_RESTORE_SCRIPT = """
import os, sys
from clipjury.backend.workspace import restore
from clipjury.cli.main import main
setattr(restore, sys.argv.pop(1), lambda *_: os._exit(9))
main()
"""


@pytest.fixture
def labelled(demo, tmp_path):
    import_label_text(demo, tmp_path / "tables" / "first.csv", "file,mos\ntoy_106p,2\ntoy_crf24,4\n")
    return demo


@pytest.fixture
def archive_path(labelled, tmp_path):
    create_backup(labelled, OWNER, tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def restore_into_new_workspace(archive_path):
    restore_backup(restored := Workspace(archive_path.with_name("restored")), OWNER, archive_path)
    return restored


def corrupt_table(database_path, table_name):
    """Overwrite the table's root page. SQLite still opens the file, and its backup API still copies it."""
    with closing(sqlite3.connect(database_path)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        (page_size,) = connection.execute("PRAGMA page_size").fetchone()
        (page,) = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [table_name]).fetchone()
    with database_path.open("r+b") as file:
        file.seek((page - 1) * page_size)
        file.write(b"\xff" * page_size)


def test_a_backup_made_while_people_rate_is_consistent(demo, tmp_path):
    study = create_study(demo, ["still quality", "motion"])
    complete_study(demo, study, "first")
    rating_thread = threading.Thread(target=lambda: [complete_study(demo, study, name) for name in "abcd"])
    rating_thread.start()
    create_backup(Workspace(demo.persistent_directory), OWNER, tmp_path / "backup.zip")
    rating_thread.join()
    restored = restore_into_new_workspace(tmp_path / "backup.zip")
    rows = export_records(restored)
    assert rows and len(rows) % 2 == 0 and rows == export_records(demo)[: len(rows)]
    assert export_records(restored, "scores") == export_records(demo, "scores")


def test_a_repeated_backup_that_loses_nothing_needs_no_force(labelled, archive_path, tmp_path):
    import_label_text(labelled, tmp_path / "tables" / "second.csv", "file,mos\nsteel_blur,3\n")
    create_backup(labelled, OWNER, archive_path)
    assert len(export_records(restore_into_new_workspace(archive_path))) == 3


def test_a_backup_of_labels_that_the_workspace_lacks_is_replaced_only_with_force(labelled, archive_path, tmp_path):
    original_bytes = archive_path.read_bytes()
    undo_import(labelled, OWNER)
    for workspace in (create_demo_workspace(tmp_path / "mistyped"), labelled):
        with pytest.raises(OverwriteError, match="MOS labels: 2"):
            create_backup(workspace, OWNER, archive_path)
    assert archive_path.read_bytes() == original_bytes
    create_backup(labelled, OWNER, archive_path, force=True)
    assert export_records(restore_into_new_workspace(archive_path)) == []


@pytest.mark.parametrize("lose_file", [lambda path: path.unlink(), lambda path: path.write_bytes(b"damaged")])
def test_a_backup_with_the_only_intact_copy_of_an_upload_is_not_replaced(labelled, archive_path, lose_file):
    lose_file(next(labelled.uploads_directory.iterdir()))
    with pytest.raises(OverwriteError, match="uploads: 1"):
        create_backup(labelled, OWNER, archive_path)


def test_a_file_that_is_no_backup_is_replaced_only_with_force(labelled, tmp_path):
    (path := tmp_path / "notes.zip").write_text("notes")
    with pytest.raises(OverwriteError):
        create_backup(labelled, OWNER, path)
    assert path.read_text() == "notes"
    create_backup(labelled, OWNER, path, force=True)
    assert zipfile.is_zipfile(path)
    with pytest.raises(UserError, match="own database"):
        create_backup(labelled, OWNER, labelled.database_path, force=True)


@pytest.mark.parametrize("force", [False, True])
def test_a_damaged_database_never_replaces_a_backup_and_is_repaired_by_it(labelled, archive_path, tmp_path, force):
    damaged = restore_into_new_workspace(archive_path)
    corrupt_table(damaged.database_path, "imported_mos")
    original_bytes = archive_path.read_bytes()
    with pytest.raises(UserError, match="is damaged"):
        create_backup(damaged, OWNER, archive_path, force)
    assert archive_path.read_bytes() == original_bytes
    restore_backup(damaged, OWNER, archive_path, replace=True)
    assert export_records(damaged) == export_records(labelled)


def test_restore_replaces_an_open_workspace_only_when_asked_and_keeps_its_database(labelled, archive_path, tmp_path):
    import_label_text(labelled, tmp_path / "tables" / "second.csv", "file,mos\nsteel_blur,3\n")
    with pytest.raises(OverwriteError):
        restore_backup(labelled, OWNER, archive_path)
    assert len(export_records(labelled)) == 3
    with closing(sqlite3.connect(restore_backup(labelled, OWNER, archive_path, replace=True))) as preserved:
        assert preserved.execute("SELECT count(*) FROM imported_mos").fetchone() == (3,)
    assert len(export_records(labelled)) == 2


def test_a_damaged_backup_changes_nothing_and_an_unreadable_database_is_kept(labelled, archive_path, tmp_path):
    content = archive_path.read_bytes()
    (broken := Workspace(tmp_path / "broken")).database_path.write_bytes(b"damaged" * 999)
    for damaged_content in (content[:-999], content[:99_000] + b"changed" + content[99_007:]):
        (tmp_path / "damaged.zip").write_bytes(damaged_content)
        with pytest.raises(UserError, match="not a complete"):
            restore_backup(broken, OWNER, tmp_path / "damaged.zip", replace=True)
        assert list(broken.persistent_directory.glob("[!.]*")) == [broken.database_path]
    assert restore_backup(broken, OWNER, archive_path, replace=True).read_bytes() == b"damaged" * 999
    assert export_records(broken) == export_records(labelled)


@pytest.mark.parametrize("killed_in", ["verify_database", "_install_database"])
def test_a_killed_restore_leaves_no_valid_workspace_and_can_be_repeated(labelled, archive_path, tmp_path, killed_in):
    arguments = [killed_in, "restore", archive_path, "--workspace", tmp_path / "restored"]
    assert subprocess.run([sys.executable, "-c", KILLED_RESTORE_SCRIPT, *arguments]).returncode == 9
    with pytest.raises(UserError, match="has not finished"):
        export_records(Workspace(tmp_path / "restored"))
    assert export_records(restore_into_new_workspace(archive_path)) == export_records(labelled)
