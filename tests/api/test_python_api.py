import json
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import clipjury
from clipjury.backend.serialization import serialize_result
from tests.support.command_line import run_cli_json
from tests.support.servers import ROOT

RATINGS = pd.DataFrame(
    {
        "file": ["toy_crf24.mp4", "toy_crf39.mp4", "bunny_crf23.mp4", "bunny_crf43.mp4"] * 2,
        "rater": ["ana"] * 4 + ["ben"] * 4,
        "score": [4, 2, 5, 1, 5, 3, 5, 2],
    }
)


@pytest.fixture
def client(workspace, clips, monkeypatch):
    monkeypatch.chdir(clips)
    monkeypatch.setenv("CLIPJURY_WORKSPACE", str(workspace.persistent_directory))
    with clipjury.open_workspace() as client:
        yield client


def test_importing_the_package_loads_no_heavy_library():
    script = "import sys, clipjury; print(*{'numpy', 'sqlalchemy', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_every_public_name_exists_and_is_documented():
    manual = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    assert all(getattr(clipjury, name) for name in clipjury.__all__)
    names = [*clipjury.__all__, *(name for name in dir(clipjury.WorkspaceClient) if not name.startswith("_"))]
    assert [name for name in names if not re.search(rf"[`.]{name}\b", manual)] == []


def test_results_equal_those_of_the_command_line(client, workspace):
    score, comparison = clipjury.score("toy_106p.mp4"), clipjury.compare("toy_106p.mp4", "toy_crf24.mp4")
    assert score.to_dict() == run_cli_json(workspace, "score", "toy_106p.mp4")
    assert comparison.to_dict() == run_cli_json(workspace, "compare", "toy_106p.mp4", "toy_crf24.mp4")
    assert comparison.a == score


def test_every_result_has_its_json_keys_as_attributes(client, clips):
    for directory, name in (("a", "toy_crf24.mp4"), ("b", "toy_crf39.mp4")):
        (clips.parent / directory).mkdir()
        shutil.copy(name, clips.parent / directory / "toy.mp4")
    for result in (
        client.score("toy_106p.mp4"),
        client.compare("toy_106p.mp4", "toy_crf24.mp4"),
        client.compare_directories("../a", "../b"),
        client.add_videos(".", pattern="{source}_{system}"),
        client.import_labels(RATINGS),
        client.calibrate(),
        client.get_leaderboard(),
        clipjury.analyze_labels(RATINGS),
    ):
        expected = json.loads(serialize_result(result))
        assert json.loads(serialize_result({key: getattr(result, key) for key in expected})) == expected


@pytest.mark.parametrize(
    "table",
    [RATINGS, RATINGS[::-1], RATINGS.set_index("file"), RATINGS.set_index("file").rename_axis(None)],
    ids=["plain", "reordered", "named index", "unnamed index"],
)
def test_a_dataframe_is_imported_once_and_exported_unchanged(client, table):
    assert client.import_labels(table).matched == 4
    assert client.import_labels(table).already_imported
    assert sorted(client.export("ratings")[list(RATINGS)].to_numpy().tolist()) == sorted(RATINGS.to_numpy().tolist())


def test_a_corrected_dataframe_needs_a_mode_and_an_identical_one_does_not(client):
    table = RATINGS.groupby("file")["score"].mean().to_frame("mos")
    client.import_labels(table)
    assert client.import_labels(table).already_imported
    corrected_table = table.replace(5, 4.75)
    with pytest.raises(clipjury.ClipJuryError, match="mode='replace'"):
        client.import_labels(corrected_table)
    assert client.import_labels(corrected_table, mode="replace").changed == 1
    assert sorted(client.export("mos")["mos"]) == sorted(corrected_table["mos"])


def test_a_report_does_not_replace_another_file_without_force(client, clips):
    client.add_videos(["toy_crf24.mp4", "toy_crf39.mp4"], pattern="{source}_{system}")
    (path := clips / "report.html").write_text("notes")
    with pytest.raises(clipjury.ClipJuryError, match="force=True"):
        clipjury.write_report(path)
    clipjury.write_report(path, title="Two encodes", force=True)
    assert "Two encodes" in path.read_text(encoding="utf-8")


def test_a_study_is_created_on_the_added_videos(client):
    client.add_videos(["toy_crf24.mp4", "toy_crf39.mp4"])
    study = client.studies.create_study("Two encodes")
    assert client.studies.list_studies() == [study]


def test_score_table_keeps_failures_and_reports_progress(client):
    statuses = []
    with clipjury.open_workspace(on_progress=statuses.append) as observed_client:
        table = observed_client.score_table(["toy_106p.mp4", "missing.mp4"])
    assert table["status"].tolist() == ["scored", "failed"]
    assert table["score"].isna().tolist() == [False, True]
    assert (statuses[-1].completed_count, statuses[-1].total_count) == (2, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda client: client.score("missing.mp4"), "missing.mp4 does not exist"),
        (lambda client: client.score("."), "is a directory"),
        (lambda client: client.score("toy_106p.mp4", scorer="unknown"), "no version unknown"),
        (lambda client: client.compare("toy_106p.mp4", "."), "is a directory"),
        (lambda client: client.import_labels([1, 2]), "got list"),
        (lambda client: client.import_labels(RATINGS, name="../labels"), "without a directory"),
        (lambda client: client.import_labels(RATINGS, mode="overwrite"), "mode must be"),
        (lambda client: client.export("everything"), "everything"),
        (lambda client: client.calibrate(), "no labels"),
        (lambda client: client.calibrate(base="none"), "base must be"),
        (lambda client: client.calibrate(head="none"), "head must be"),
    ],
)
def test_bad_input_raises_a_clipjury_error(client, call, message):
    with pytest.raises(clipjury.ClipJuryError, match=message):
        call(client)


@pytest.mark.parametrize("manual", ["README.md", "docs/python.md"])
def test_the_documented_examples_run(client, clips, tmp_path, monkeypatch, manual):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(client.directory, "jury")
    shutil.copytree(clips, "assets/demo")
    examples = re.findall(r"```python\n(.*?)```", (ROOT / manual).read_text(encoding="utf-8"), re.S)
    assert examples
    namespace = {}
    for example in examples:
        exec(example, namespace)
