"""An import never guesses whether a file corrects an earlier one, and can be undone."""

import json
import os
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from clipjury.backend.errors import UserError
from clipjury.backend.labels.import_history import list_imports, undo_import
from clipjury.backend.labels.import_results import ImportConflictError
from clipjury.backend.workspace.workspace import Workspace
from clipjury.cli.main import app
from clipjury.db.tables import Batch
from tests.support.labels import import_file, write_file
from tests.support.workspaces import OWNER, export_records

PANEL = "file,rater,score\nx,anna,5\nx,ben,4\nx,spam,1\ny,anna,1\n"


def list_labels(workspace):
    return sorted((row["file"], row["rater"], row["score"]) for row in export_records(workspace))


def format_votes(winners):
    return "a,b,winner\n" + "".join(f"x{index},y{index},{winner}\n" for index, winner in enumerate(winners))


@pytest.mark.parametrize("second_winners", ["aaaaaaaa", "aaaaaaab"])
def test_a_second_anonymous_rater_is_neither_merged_nor_dropped(workspace, tmp_path, second_winners):
    import_file(workspace, tmp_path / "anna" / "answers.csv", format_votes("a" * 8))
    before = export_records(workspace)
    with pytest.raises(ImportConflictError):
        import_file(workspace, tmp_path / "ben" / "answers.csv", format_votes(second_winners))
    assert export_records(workspace) == before
    assert import_file(workspace, tmp_path / "ben" / "answers.csv", mode="append").added == 8
    for mode in (None, "append", "replace"):
        assert import_file(workspace, tmp_path / "ben" / "answers.csv", mode=mode).already_imported
    assert len(export_records(workspace)) == 16


def test_equal_answers_saved_over_the_first_file_can_be_appended(workspace, tmp_path):
    import_file(workspace, path := tmp_path / "t" / "answers.csv", format_votes("ab"))
    os.utime(path, (0, 0))
    assert import_file(workspace, path).already_imported
    assert import_file(workspace, path, mode="append").added == 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("one/r.csv", PANEL.replace("x,spam,1\n", "")),
        ("one/r.csv", "file,rater,score\nx,carl,2\n"),
        ("two/r.csv", PANEL.replace("ben,4", "ben,3")),
        ("two/fixed.csv", "file,rater,score\nX.mp4,Anna,2\n"),
    ],
)
def test_a_possible_correction_needs_a_choice(workspace, tmp_path, name, text):
    import_file(workspace, tmp_path / "one" / "r.csv", PANEL)
    before, row_count = list_labels(workspace), text.count("\n") - 1
    with pytest.raises(ImportConflictError, match=r"import 1 \(r.csv\)"):
        import_file(workspace, tmp_path / name, text)
    for mode, expected_count in (("replace", row_count), ("append", len(before) + row_count)):
        assert list_labels(workspace) == before
        import_file(workspace, tmp_path / name, mode=mode)
        assert len(list_labels(workspace)) == expected_count
        undo_import(workspace, OWNER)


@pytest.mark.parametrize(
    ("text", "expected_added"),
    [(PANEL, 0), (PANEL + "y,ben,2\n", 1), ("file,rater,score\nx,carl,5\n", 1), ("file,rater,score\nz,anna,5\n", 1)],
)
def test_a_file_with_only_one_reading_needs_no_choice(workspace, tmp_path, text, expected_added):
    import_file(workspace, tmp_path / "one" / "r.csv", PANEL)
    assert import_file(workspace, tmp_path / "two" / "r.csv", text).added == expected_added
    assert len(list_labels(workspace)) == 4 + expected_added


def test_replacing_one_of_several_similar_imports_needs_its_path_or_id(workspace, tmp_path):
    for rater in ("anna", "ben"):
        import_file(workspace, tmp_path / rater / "answers.csv", format_votes("aa"), "append")
    with pytest.raises(ImportConflictError, match="import_id"):
        import_file(workspace, tmp_path / "upload" / "answers.csv", format_votes("ba"), "replace")
    import_file(workspace, tmp_path / "upload" / "answers.csv", mode="replace", import_id=1)
    import_file(workspace, tmp_path / "ben" / "answers.csv", format_votes("ab"), "replace")
    assert [row["score"] for row in export_records(workspace)] == [0, 1, 1, 0]


def test_a_name_that_now_means_another_video_moves_only_its_own_label(workspace, clips):
    import_file(workspace, clips / "r.csv", "file,rater,score\ntoy_106p.mp4,Sam,2\ntoy_crf24.mp4,Sam,4\n")
    (clips / "bunny_crf23.mp4").replace(clips / "toy_106p.mp4")
    with pytest.raises(ImportConflictError):
        import_file(workspace, clips / "r.csv")
    result = import_file(workspace, clips / "r.csv", mode="replace")
    assert (result.added, result.changed, result.removed) == (1, 0, 1)


rating_lists = st.lists(
    st.tuples(st.sampled_from("xy"), st.sampled_from("ab"), st.integers(1, 3)), min_size=1, max_size=6
)


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.lists(rating_lists, min_size=2, max_size=4, unique_by=lambda rows: tuple(sorted(rows))))
def test_replace_stores_exactly_the_file_and_undo_restores_each_version(tmp_path_factory, versions):
    directory = tmp_path_factory.mktemp("versions")
    workspace, snapshots = Workspace(directory / "workspace"), []
    for rows in versions:
        snapshots.append(sorted(export_records(workspace), key=str))
        text = "file,rater,score\n" + "".join(f"{video},{rater},{score}\n" for video, rater, score in rows)
        import_file(workspace, directory / "t" / "r.csv", text, "replace")
        assert list_labels(workspace) == sorted(rows)
    for snapshot in reversed(snapshots):
        undo_import(workspace, OWNER)
        assert sorted(export_records(workspace), key=str) == snapshot


def test_imports_of_one_batch_are_undone_latest_first(workspace, tmp_path):
    import_file(workspace, tmp_path / "t" / "r.csv", PANEL)
    import_file(workspace, tmp_path / "t" / "r.csv", PANEL.replace("4", "3"), "replace")
    with pytest.raises(UserError, match="Undo it first"):
        undo_import(workspace, OWNER, 1)


def test_the_id_of_an_undone_import_is_not_reused(workspace, tmp_path):
    import_file(workspace, tmp_path / "t" / "first.csv", PANEL)
    stale_id = undo_import(workspace, OWNER).id
    import_file(workspace, tmp_path / "t" / "second.csv", PANEL)
    with pytest.raises(UserError, match="already undone"):
        undo_import(workspace, OWNER, stale_id)
    assert len(export_records(workspace)) == 4


def test_a_question_takes_a_new_scale_after_its_import_is_undone(workspace, tmp_path):
    import_file(workspace, tmp_path / "t" / "r.csv", PANEL, question="motion", scale=(0, 100))
    undo_import(workspace, OWNER)
    import_file(workspace, tmp_path / "t" / "r.csv", question="motion")
    assert {(row["question"], row["scale_high"]) for row in export_records(workspace)} == {("motion", 5)}


@pytest.mark.parametrize("format_name", ["0001", "0002"])
def test_an_old_workspace_keeps_the_paths_of_its_imports(tmp_path, format_name):
    with zipfile.ZipFile(Path(__file__).parents[1] / "formats" / f"{format_name}.zip") as archive:
        archive.extractall(tmp_path)
    with Workspace(next(tmp_path.rglob("*.sqlite")).parent).sessions() as session:
        batches = session.query(Batch).filter_by(kind="import").all()
    assert [Path(batch.path).name for batch in batches] == ["mos.csv", "ratings.csv", "votes.csv"]


def test_the_command_names_both_choices(workspace, tmp_path):
    def run_import(text, *options):
        path = write_file(tmp_path / "t" / "r.csv", text)
        arguments = ["labels", "import", str(path), "--json", "--workspace", str(workspace.persistent_directory)]
        return json.loads(CliRunner().invoke(app, [*arguments, *options]).stdout)

    run_import(PANEL)
    corrected_text = PANEL.replace("x,spam,1\n", "")
    assert "--replace if it is a correction, or --append" in run_import(corrected_text)["error"]
    assert "not both" in run_import(corrected_text, "--replace", "--append")["error"]
    assert run_import(corrected_text, "--replace")["removed"] == 1
    assert [record.removed for record in list_imports(workspace, OWNER)] == [1, 0]
