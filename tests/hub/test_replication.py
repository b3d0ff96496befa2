import shutil
from pathlib import Path

import pytest

from clipjury.backend.errors import UserError, translate_os_errors
from clipjury.backend.hub import replication
from clipjury.backend.studies import session
from clipjury.backend.workspace.backup import create_backup
from clipjury.backend.workspace.restore import restore_backup
from clipjury.backend.workspace.workspace import Workspace, open_workspace
from tests.support.workspaces import (
    OWNER,
    complete_study,
    create_demo_workspace,
    create_study,
    export_records,
    import_label_text,
)


@pytest.fixture
def space(tmp_path):
    return create_demo_workspace(tmp_path / "disk", bucket=tmp_path / "bucket")


def simulate_restart(space):
    shutil.rmtree(space.local_directory)
    return Workspace(space.local_directory, bucket=space.persistent_directory)


def import_label(space, tmp_path, name):
    import_label_text(space, tmp_path / "t" / f"{name}.csv", f"file,mos\n{name},3\n")


def find_latest_file(space, suffix):
    return max((space.persistent_directory / replication.REPLICA_DIRECTORY).glob(f"*/*{suffix}"))


def test_restart_after_restart_loses_nothing_and_old_files_are_cleared(space, monkeypatch):
    monkeypatch.setattr(replication, "ENTRIES_PER_SNAPSHOT", 7)
    study = create_study(space, search="toy")
    assert not (space.persistent_directory / replication.LABELS_MARKER_PATH).exists()
    for index in range(5):
        complete_study(space, study, f"rater {index}")
        before, space = export_records(space), simulate_restart(space)
        assert export_records(space) == before and len(before) == 4 * (index + 1)
    assert (
        len(list((space.persistent_directory / replication.REPLICA_DIRECTORY).glob("0*"))) == 4
        and (space.persistent_directory / replication.LABELS_MARKER_PATH).exists()
    )


@pytest.mark.parametrize("written_byte_count", [0, 30])
def test_a_kill_in_the_middle_of_a_write_costs_only_that_write(space, tmp_path, monkeypatch, written_byte_count):
    monkeypatch.setattr(replication, "ENTRIES_PER_SNAPSHOT", 3)
    for name in "abc":
        import_label(space, tmp_path, name)
    snapshot, entry = (
        find_latest_file(space, replication.SNAPSHOT_SUFFIX),
        find_latest_file(space, replication.LOG_ENTRY_SUFFIX),
    )
    snapshot.write_bytes(snapshot.read_bytes()[:written_byte_count])
    entry.with_name(f"{int(entry.name[:9]) + 1:09}{replication.LOG_ENTRY_SUFFIX}").write_bytes(
        entry.read_bytes()[:written_byte_count]
    )
    import_label(space := simulate_restart(space), tmp_path, "d")
    assert [row["file"] for row in export_records(simulate_restart(space))] == list("abcd")


def test_a_bucket_that_cannot_be_read_is_never_started_over(space, tmp_path):
    import_label(space, tmp_path, "a")
    find_latest_file(space, replication.SNAPSHOT_SUFFIX).write_bytes(b"damaged")
    with pytest.raises(UserError, match="left as it is"):
        export_records(simulate_restart(space))


def test_nothing_is_acknowledged_that_the_bucket_did_not_take_or_a_newer_run_would_miss(space, tmp_path):
    run = find_latest_file(space, replication.LOG_ENTRY_SUFFIX).parent
    run.rename(moved_run := run.with_name("away"))
    with pytest.raises(UserError), translate_os_errors():
        import_label(space, tmp_path, "a")
    moved_run.rename(run)
    newer_space = Workspace(tmp_path / "other disk", bucket=space.persistent_directory)
    assert export_records(newer_space) == []
    with pytest.raises(UserError, match="restarting"), translate_os_errors():
        import_label(space, tmp_path, "b")
    assert export_records(space) == []


def test_a_space_without_a_bucket_takes_no_ratings(demo, monkeypatch, tmp_path):
    monkeypatch.setenv("SPACE_ID", "team/jury")
    monkeypatch.setenv("CLIPJURY_BUCKET", str(tmp_path / "not mounted"))
    space = open_workspace(demo.persistent_directory)
    for write_action in (lambda: create_study(space), lambda: session.resolve_study_link(space, OWNER, "rate-page")):
        with pytest.raises(UserError, match="no bucket"):
            write_action()


def test_on_a_mount_a_new_run_waits_for_the_old_ones_last_answers(space, tmp_path, monkeypatch):
    import_label(space, tmp_path, "a")
    entries = sorted(
        find_latest_file(space, replication.LOG_ENTRY_SUFFIX).parent.glob(f"*{replication.LOG_ENTRY_SUFFIX}")
    )[-3:]
    unflushed = {entry: entry.rename(tmp_path / entry.name) for entry in entries}
    monkeypatch.setattr(Path, "is_mount", lambda _: True)
    monkeypatch.setattr(
        replication.time,
        "sleep",
        lambda _: [unflushed_path.rename(entry) for entry, unflushed_path in unflushed.items()],
    )
    assert [row["file"] for row in export_records(simulate_restart(space))] == ["a"]


def test_a_restore_into_a_running_space_survives_a_restart(space, tmp_path):
    import_label(space, tmp_path, "a")
    create_backup(space, OWNER, tmp_path / "backup.zip")
    import_label(space, tmp_path, "b")
    preserved_path = restore_backup(space, OWNER, tmp_path / "backup.zip", replace=True)
    import_label(space, tmp_path, "c")
    assert [row["file"] for row in export_records(simulate_restart(space))] == ["a", "c"]
    assert preserved_path.exists()
