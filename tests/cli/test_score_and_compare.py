import csv
import io
import json
import shutil
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest

from clipjury.backend.files import compute_content_hash
from tests.support.command_line import run_cli, run_cli_json
from tests.support.servers import find_free_port, run_app_process
from tests.support.workspaces import import_label_text


@pytest.fixture(autouse=True)
def _enter_clips_directory(clips, monkeypatch):
    monkeypatch.chdir(clips)


def read_csv_rows(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_score_prints_a_line_for_each_file_in_order_and_names_the_bad_ones(workspace):
    Path("empty.mp4").touch()
    files = ["toy_crf24.mp4", "empty.mp4", "missing.mp4", "toy_106p.mp4"]
    result = run_cli(workspace, "score", *files, "--json", exit_code=1)
    good, empty, missing, bad = lines = list(map(json.loads, result.stdout.splitlines()))
    assert [line["file"] for line in lines] == files
    assert 1 <= bad["low"] <= bad["score"] < good["score"] <= good["high"] <= 5
    assert empty["error"].startswith("empty.mp4 is empty")
    assert missing == {"file": "missing.mp4", "error": "missing.mp4 does not exist."}
    assert not workspace.database_path.exists()


@pytest.mark.parametrize(
    "stdin",
    [
        "toy_106p.mp4\né b.mp4\n".encode(),
        "toy_106p.mp4\r\n\r\né b.mp4".encode("utf-8-sig"),
        "toy_106p.mp4\r\né b.mp4\r\n".encode("utf-16"),
        "toy_106p.mp4\0é b.mp4\0".encode(),
    ],
)
@pytest.mark.parametrize("arguments", [["-"], []])
def test_score_reads_paths_from_stdin(workspace, stdin, arguments):
    shutil.copy("toy_crf24.mp4", "é b.mp4")
    rows = read_csv_rows(run_cli(workspace, "score", *arguments, "--csv", stdin=stdin))
    assert [row["file"] for row in rows] == ["toy_106p.mp4", "é b.mp4"]


@pytest.mark.parametrize("arguments", [[], ["a.mp4", "--csv", "--json"], ["a.mp4", "--min-score", "nan"]])
def test_score_rejects_wrong_usage(workspace, arguments):
    assert not run_cli(workspace, "score", *arguments, exit_code=2).stdout


def test_csv_has_one_row_for_every_input_with_duplicates_and_failures(workspace):
    shutil.copy("toy_crf24.mp4", "=1+1.mp4")
    files = ["toy_crf24.mp4", "bunny_crf23.mp4", "=1+1.mp4", "@missing.mp4", "toy_crf39.mp4"]
    rows = read_csv_rows(run_cli(workspace, "score", *files, "--csv", exit_code=1))
    assert [(row["file"], row["status"], row["duplicate_of"], row["near_duplicate_group"]) for row in rows] == [
        ("toy_crf24.mp4", "scored", "", "1"),
        ("bunny_crf23.mp4", "scored", "", "2"),
        ("./=1+1.mp4", "duplicate", "toy_crf24.mp4", "1"),
        ("./@missing.mp4", "failed", "", ""),
        ("toy_crf39.mp4", "scored", "", "1"),
    ]
    assert rows[3]["error"] == "'@missing.mp4 does not exist."
    assert float(rows[0]["score"]) == run_cli_json(workspace, "score", files[0])["score"]
    assert (rows[0]["codec"], int(rows[0]["size_bytes"])) == ("h264", Path(files[0]).stat().st_size)


def test_min_score_exits_with_3_only_when_a_video_is_below_it(workspace):
    threshold = run_cli_json(workspace, "score", "toy_crf24.mp4")["score"]
    run_cli(workspace, "score", "toy_crf24.mp4", "--min-score", threshold)
    result = run_cli(workspace, "score", "toy_crf24.mp4", "toy_106p.mp4", "--min-score", threshold, exit_code=3)
    assert len(result.stdout.splitlines()) == 2
    assert "toy_106p.mp4 scores" in result.stderr and "toy_crf24.mp4 scores" not in result.stderr
    run_cli(workspace, "score", "toy_106p.mp4", "missing.mp4", "--min-score", threshold, exit_code=1)


def test_a_pinned_scorer_is_unaffected_by_a_retrain_and_the_gate_follows_the_scale(workspace, clips):
    original = run_cli_json(workspace, "score", "toy_106p.mp4")
    labels = "file,mos\ntoy_crf24,10\ntoy_106p,90\nbunny_crf23,5\nbunny_crf43,80\n"
    import_label_text(workspace, clips / "labels.csv", labels, question="damage", scale=(0, 100), lower_is_better=True)
    version = run_cli_json(workspace, "calibrate")["version"]
    for selection in (["--scorer", original["version"]], ["--question", original["question"]]):
        assert run_cli_json(workspace, "score", "toy_106p.mp4", *selection) == original
        assert run_cli_json(workspace, "compare", "toy_106p.mp4", "toy_crf24.mp4", *selection)["a"] == original
    calibrated = run_cli_json(workspace, "score", "toy_106p.mp4")
    assert (calibrated["question"], calibrated["version"]) == ("damage", version)
    run_cli(workspace, "score", "toy_crf24.mp4", "--min-score", calibrated["score"] - 1)
    run_cli(workspace, "score", "toy_106p.mp4", "--min-score", calibrated["score"] - 1, exit_code=3)


def test_compare_describes_a_relative_to_b(workspace):
    result = run_cli_json(workspace, "compare", "bunny_crf43.mp4", "bunny_crf23.mp4")
    assert result["verdict"] in ("inferior", "worse") and result["p_better"] < 0.1
    assert list(result["levels"]) == ["inferior", "worse", "similar", "better", "superior"]
    assert "worse than B." in run_cli(workspace, "compare", "bunny_crf43.mp4", "bunny_crf23.mp4").stdout


@pytest.mark.parametrize(
    ("a", "b", "conditions", "exit_code"),
    [
        ("bunny_crf43.mp4", "bunny_crf23.mp4", ["worse"], 3),
        ("bunny_crf23.mp4", "bunny_crf43.mp4", ["worse"], 0),
        ("bunny_crf23.mp4", "bunny_crf23.mp4", ["worse"], 0),
        ("bunny_crf23.mp4", "bunny_crf23.mp4", ["worse", "similar"], 3),
        ("bunny_crf23.mp4", "missing.mp4", ["worse"], 1),
    ],
)
def test_fail_if_exits_with_3_on_a_matching_verdict(workspace, a, b, conditions, exit_code):
    assert run_cli_json(workspace, "compare", a, b, *(f"--fail-if={name}" for name in conditions), exit_code=exit_code)


def test_compare_summarizes_two_directories(workspace):
    for directory, names in {"a": ("bunny_crf23", "signer_crf21"), "b": ("bunny_crf43", "signer_crf45")}.items():
        Path(directory).mkdir()
        for name in names:
            shutil.copy(f"{name}.mp4", f"{directory}/{name[:5]}.mp4")
    result = run_cli_json(workspace, "compare", "a", "b", "--fail-if", "worse")
    assert result["verdict"] in ("better", "superior") and len(result["pairs"]) == 2
    assert (
        "A looks better in 0, B in 2" in run_cli(workspace, "compare", "b", "a", "--fail-if=worse", exit_code=3).stdout
    )


def test_view_serves_a_link_to_the_pair(workspace, clips):
    files = [clips / "toy_106p.mp4", clips / "bunny_crf23.mp4"]
    options = ["--no-browser", "--port", str(find_free_port()), "--workspace", workspace.persistent_directory]
    with run_app_process([sys.executable, "-m", "clipjury", "view", *files, *options]) as url, urlopen(url) as page:
        assert url.endswith("/?a={}&b={}".format(*map(compute_content_hash, files)))
        assert b"ClipJury" in page.read()


def test_view_names_an_unreadable_file(workspace):
    assert "missing.mp4" in run_cli(workspace, "view", "toy_106p.mp4", "missing.mp4", exit_code=1).stderr
