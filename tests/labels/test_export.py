"""Exports import again without loss, and never overwrite data that exists nowhere else."""

import json
import re

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clipjury.backend.errors import OverwriteError, UserError
from clipjury.backend.label_formats.table import TableOptions
from clipjury.backend.labels.analyze import analyze_labels
from clipjury.backend.labels.exporter import export_labels
from clipjury.backend.labels.import_history import count_pending_labels
from clipjury.backend.library.videos import add_videos
from clipjury.backend.workspace.jobs import Progress
from clipjury.backend.workspace.workspace import Workspace
from clipjury.db.tables import Rater
from tests.support.labels import import_file, write_file
from tests.support.workspaces import OWNER, complete_study, create_study, create_workspace, export_records

SUFFIXES = ["csv", "xlsx", "json"]
RATINGS = "file,rater,score\ntoy_106p,Ana,2\ntoy_106p,Bo,3\ntoy_crf24,Ana,4\n"


def transfer_export(source, destination, path, contents="labels", mode=None):
    export_labels(source, OWNER, contents, path)
    return import_file(destination, path, mode=mode)


def list_sorted_records(workspace):
    return sorted(export_records(workspace), key=str)


@pytest.fixture
def labelled(demo, tmp_path):
    """A workspace with every kind of label."""
    complete_study(demo, create_study(demo, ["overall quality", "=1+1"], search="toy"), "<b>x")
    complete_study(demo, create_study(demo, search="bunny", protocol="pairs"), "@Ana")
    text = "file,dmos,prompt,seed\nsteel_blur,40.125,-a cat,1\n007,12,,2\n"
    import_file(demo, tmp_path / "t" / "d.csv", text, lower_is_better=True)
    import_file(demo, tmp_path / "t" / "s.csv", "file,vmaf\nsteel_blur,71.5\n")
    with demo.write_transaction() as session:
        session.query(Rater).filter_by(name="@Ana").one().excluded = True
    return demo


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_export_imports_without_loss_before_its_videos_are_added(labelled, clips, tmp_path, suffix):
    destination, expected_records = create_workspace(tmp_path / "other"), list_sorted_records(labelled)
    assert {row["kind"] for row in expected_records} == {"rating", "vote", "mos", "score"}
    transfer_export(labelled, destination, tmp_path / "out" / f"labels.{suffix}")
    assert list_sorted_records(destination) == expected_records
    for index, clip in enumerate(sorted(clips.glob("*.mp4"))):
        clip.rename(clips / f"{index}.mp4")
    add_videos(destination, OWNER, [clips], Progress())
    assert count_pending_labels(destination, OWNER) == 1  # 007 does not exist
    assert {'{"seed":"1"}', '{"seed":"2"}'} < {row["tags"] for row in export_records(destination)}
    for contents in ("labels", "ratings", "votes", "mos"):
        assert transfer_export(labelled, labelled, tmp_path / "out" / f"{contents}.{suffix}", contents).already_imported


names = st.text("a'\"=+-@<>,;é動# 1.", min_size=1, max_size=5).map(lambda text: text.strip() + "v")
questions = st.tuples(
    st.lists(st.tuples(names, names, st.integers(0, 300).map(lambda n: n / 100)), min_size=1, max_size=5),
    st.sampled_from([(0, 3), (0, 100), (-3, 3)]),
    st.booleans(),
    st.booleans(),
)


@settings(max_examples=18, derandomize=True, deadline=None)
@given(st.lists(questions, min_size=1, max_size=2), st.sampled_from(SUFFIXES))
def test_any_names_values_and_scales_survive_every_export(tmp_path_factory, question_specs, suffix):
    directory = tmp_path_factory.mktemp("round_trip")
    source = Workspace(directory / "source")
    for index, (rows, scale, lower_is_better, has_mos) in enumerate(question_specs):
        options = {"scale": scale, "lower_is_better": lower_is_better, "question": f"q{index}" if index else None}
        records = [{"file": file, "rater": rater, "score": score} for file, rater, score in rows]
        import_file(source, directory / "in" / f"ratings{index}.json", json.dumps(records), **options)
        if has_mos:
            import_file(source, directory / "in" / f"mos{index}.json", json.dumps({rows[0][0]: 1.5}), **options)
    for contents in ("labels", "ratings", "mos"):
        destination = Workspace(directory / contents)
        transfer_export(source, destination, directory / "out" / f"{contents}.{suffix}", contents)
        expected, actual = (pd.DataFrame(export_records(workspace, contents)) for workspace in (source, destination))
        if contents == "mos":  # a mean does not bring its single ratings
            expected, actual = (table.drop(columns=["n", "low", "high"]) for table in (expected, actual))
        pd.testing.assert_frame_equal(actual, expected, rtol=1e-12)


def test_a_later_export_adds_only_new_labels_and_changes_one_only_on_request(demo, tmp_path):
    source, path = create_workspace(tmp_path / "space"), tmp_path / "out" / "labels.csv"
    import_file(source, tmp_path / "t" / "r.csv", RATINGS)
    assert transfer_export(source, demo, path).added == 3
    import_file(source, tmp_path / "t" / "r.csv", RATINGS.replace("Bo,3", "Bo,5") + "toy_crf24,Bo,1\n", "replace")
    result = transfer_export(source, demo, path.with_stem("later"))
    assert (result.added, result.changed, result.kept) == (1, 0, 1)
    assert import_file(demo, path.with_stem("later"), mode="replace").changed == 1
    assert import_file(demo, path).already_imported
    assert [row["score"] for row in export_records(demo)] == [2, 5, 4, 1]


def test_an_export_that_excel_has_saved_imports_as_the_same_labels(demo, tmp_path):
    import_file(demo, tmp_path / "t" / "r.csv", "file,rater,score\ntoy_106p,José,2.3333333333333\n0042,007,3\n")
    export_labels(demo, OWNER, "labels", path := tmp_path / "out" / "labels.csv")
    text = re.sub(r"\d{4}-[\d-]+T[\d:.]+Z", "04.01.2030 18:43", path.read_text("utf-8-sig"))
    text = re.sub(r",0+(?=\d)", ",", text.replace(".3333333333333", ".333333333")).replace(",", ";")
    write_file(path, re.sub(r"(\d)\.(\d+;)", r"\1,\2", text).encode("cp1252"))
    result = import_file(demo, path)
    assert (result.already_imported, result.kept) == (True, 0)
    assert import_file(create_workspace(tmp_path / "other"), path).added == 2


def test_no_cell_of_an_export_is_a_formula(labelled, tmp_path):
    for contents in ("labels", "mos", "scores"):
        for suffix in ("csv", "xlsx"):
            export_labels(labelled, OWNER, contents, tmp_path / f"{contents}.{suffix}")
        cells = [cell for row in openpyxl.load_workbook(tmp_path / f"{contents}.xlsx").active for cell in row]
        assert {cell.data_type for cell in cells} == {"s", "n"}
        assert ("=1+1" in {cell.value for cell in cells}) == (contents != "scores")
        assert not pd.read_csv(tmp_path / f"{contents}.csv", dtype=str).stack().str.match("[=@+-]").any()


def test_an_export_can_be_analysed_and_model_scores_never_become_opinions(labelled, tmp_path):
    for contents in ("labels", "scores"):
        export_labels(labelled, OWNER, contents, tmp_path / "out" / f"{contents}.csv")
    with pytest.raises(UserError, match=r"overall quality \(ratings\); =1\+1"):
        analyze_labels(OWNER, tmp_path / "out" / "labels.csv", TableOptions())
    analysis = analyze_labels(OWNER, tmp_path / "out" / "labels.csv", TableOptions(question="=1+1"))
    assert {(item.item[:3], item.score) for item in analysis.items} == {("toy", 4)}
    assert import_file(labelled, tmp_path / "out" / "scores.csv").kind == "scores"


def test_the_mos_export_pools_ratings_with_an_imported_mos(demo, tmp_path):
    import_file(demo, tmp_path / "t" / "r.csv", RATINGS)
    import_file(demo, tmp_path / "t" / "m.csv", "file,mos\ntoy_crf24,1.9\n")
    rated, pooled = export_records(demo, "mos")
    assert (rated["file"], rated["mos"], rated["n"]) == ("toy_106p.mp4", 2.5, 2)
    assert 1 <= rated["low"] < 2.5 < rated["high"] <= 5
    assert (pooled["mos"], pooled["n"], pooled["low"]) == (2, 1, None)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("contents", ["labels", "mos", "scores"])
def test_an_export_replaces_only_a_file_whose_data_the_workspace_holds(demo, tmp_path, contents, suffix):
    path = tmp_path / "out" / f"export.{suffix}"
    for text in (RATINGS, RATINGS + "toy_crf24,Bo,1\n", None):
        export_labels(demo, OWNER, contents, path)
        import_file(demo, tmp_path / "t" / "r.csv", text)
    expected_bytes, empty_workspace = path.read_bytes(), Workspace(tmp_path / "mistyped")
    with pytest.raises(OverwriteError):
        export_labels(empty_workspace, OWNER, contents, path)
    assert path.read_bytes() == expected_bytes
    assert export_labels(empty_workspace, OWNER, contents, path, force=True) == 0


@pytest.mark.parametrize(
    "edit_export",
    [
        lambda text: "file,mos,hash,batch_id\na.mp4,4,x,1\n",
        lambda text: text.replace("\n", ",my note\n"),
        lambda text: text.replace(",2.0,", ",1.0,"),
        lambda text: "Checked by Sam\n" + text,
        lambda text: "# to do\n",
    ],
)
def test_an_export_never_replaces_the_users_own_work(demo, tmp_path, edit_export):
    import_file(demo, tmp_path / "t" / "r.csv", RATINGS)
    export_labels(demo, OWNER, "labels", path := tmp_path / "out.csv")
    write_file(path, edit_export(path.read_text("utf-8-sig")))
    with pytest.raises(OverwriteError):
        export_labels(demo, OWNER, "labels", path)
