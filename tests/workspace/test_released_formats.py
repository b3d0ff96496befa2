"""Workspaces that earlier releases wrote."""

import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from clipjury.backend.errors import UserError
from clipjury.backend.labels.import_history import list_imports, undo_import
from clipjury.backend.library.search import list_library
from clipjury.backend.studies import session
from clipjury.backend.studies.raters import Credentials
from clipjury.backend.training.upgrade import prepare_workspace
from clipjury.backend.workspace.backup import create_backup
from clipjury.backend.workspace.jobs import Progress
from clipjury.backend.workspace.workspace import Workspace
from clipjury.db.database import REVISIONS
from tests.support.workspaces import OWNER, create_workspace, export_records

FORMATS_DIRECTORY = Path(__file__).parents[1] / "formats"
RELEASED_REVISIONS = sorted(path.stem for path in FORMATS_DIRECTORY.glob("[0-9]*.zip"))


@pytest.mark.parametrize("revision", RELEASED_REVISIONS)
def test_a_workspace_of_each_format_opens_whole(tmp_path, revision):
    """Each holds three demo clips, three imports, a rating from the Rate page, and a calibration on the verbalizer."""
    zipfile.ZipFile(FORMATS_DIRECTORY / f"{revision}.zip").extractall(tmp_path)
    if revision != REVISIONS[0]:  # later archives hold only their database
        with zipfile.ZipFile(FORMATS_DIRECTORY / f"{REVISIONS[0]}.zip") as first_archive:
            first_archive.extractall(tmp_path, [name for name in first_archive.namelist() if "/" in name])
    workspace = create_workspace(tmp_path)
    create_backup(workspace, OWNER, tmp_path / "backup.zip")
    prepare_workspace(workspace, Progress(), include_library=True)
    create_backup(workspace, OWNER, tmp_path / "backup.zip")  # refused if the upgrade lost a label, video or head
    entries = list_library(workspace, OWNER).entries
    assert all(entry.scored for entry in entries)
    assert {entry.name for entry in entries} == {"signer_crf36.mp4", "signer_crf45.mp4", "toy_106p.mp4"}
    assert [(row["kind"], row["rater"], row["file"], row["score"]) for row in export_records(workspace)] == [
        ("rating", "r1", "signer_crf45.mp4", 1),
        ("rating", "r2", "signer_crf45.mp4", 2),
        ("rating", "me", "signer_crf36.mp4", 2),
        ("vote", "", "signer_crf36.mp4", 1),
        ("mos", None, "toy_106p.mp4", 1.5),
        ("mos", None, "signer_crf36.mp4", 3.5),
        ("mos", None, "later.mp4", 4),
    ]
    assert len(list(tmp_path.glob(f"backups/*format-{revision}.sqlite"))) == (revision != REVISIONS[-1])
    assert (
        session.join_study(
            workspace, session.resolve_study_link(workspace, OWNER, "rate-page"), Credentials("me")
        ).completed_count
        == 1
    )
    assert [record.added for record in list_imports(workspace, OWNER)] == [1, 2, 3]
    undo_import(workspace, OWNER)
    assert len(export_records(workspace)) == 6


def test_a_newer_workspace_is_refused_untouched(tmp_path):
    zipfile.ZipFile(FORMATS_DIRECTORY / "0001.zip").extract("clipjury.sqlite", tmp_path)
    with closing(sqlite3.connect(tmp_path / "clipjury.sqlite")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(UserError, match="newer ClipJury"):
        list_library(Workspace(tmp_path), OWNER)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
