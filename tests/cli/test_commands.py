"""What holds for every command, and workflows that span several."""

import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from typer.testing import CliRunner

from clipjury.backend.version import VERSION
from clipjury.backend.workspace.workspace import Workspace
from clipjury.cli.main import app
from tests.support.command_line import run_cli, run_cli_json
from tests.support.demo_labels import MOS, write_mos_table
from tests.support.servers import ROOT


def test_help_lists_everyday_commands_before_advanced_ones():
    everyday_section, advanced_section = CliRunner().invoke(app, ["--help"]).stdout.split("Advanced commands:")
    assert "\n  score " in everyday_section and "\n  selftrain " in advanced_section


def test_version_prints_the_release():
    assert CliRunner().invoke(app, ["--version"]).stdout == f"clipjury {VERSION}\n"


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "clipjury", "--help"]
    import_log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in import_log.splitlines()}
    assert "typer" in modules and not modules & {"torch", "numpy", "sqlalchemy", "gradio"}


@pytest.mark.parametrize(
    "arguments", [("calibrate",), ("evaluate", "missing.csv"), ("compare", "a", "b"), ("heads", "import", "missing")]
)
def test_a_failure_is_one_json_object_and_status_1(workspace, arguments):
    assert list(run_cli_json(workspace, *arguments, exit_code=1)) == ["error"]


def test_wrong_usage_is_status_2(workspace):
    assert "Missing argument" in run_cli(workspace, "compare", "a.mp4", exit_code=2).stderr


def test_an_older_workspace_is_upgraded_for_scoring_and_not_for_an_export(tmp_path, clips):
    zipfile.ZipFile(ROOT / "tests" / "formats" / "release-0.2.0.zip").extractall(tmp_path / "old")
    workspace = Workspace(tmp_path / "old")
    assert "have moved" not in run_cli(workspace, "labels", "export", tmp_path / "labels.csv").stderr
    first_result, second_result = (run_cli(workspace, "score", clips / "toy_106p.mp4") for _ in range(2))
    assert "have moved" in first_result.stderr and "have moved" not in second_result.stderr
    assert "Question: appeal" in second_result.stderr


def test_add_import_calibrate_evaluate_and_roll_back(workspace, clips, tmp_path):
    assert run_cli_json(workspace, "add", clips, "--pattern", "{source}_{system}")["added"] == 16
    labels_path, predictions_path = write_mos_table(clips).path, tmp_path / "predictions.csv"
    evaluation = run_cli_json(workspace, "evaluate", labels_path, "--predictions", predictions_path)
    assert {"n", "unmatched", "srcc", "plcc", "krcc", "rmse", "coverage"} <= set(evaluation)
    predictions = pd.read_csv(predictions_path)
    assert predictions["label"].corr(predictions["score"], "spearman") == pytest.approx(evaluation["srcc"])
    assert run_cli_json(workspace, "labels", "import", labels_path)["matched"] == 16
    calibration = run_cli_json(workspace, "calibrate")
    assert (calibration["active"], calibration["base_srcc"]) == (True, pytest.approx(evaluation["srcc"]))
    assert run_cli_json(workspace, "heads", "list")["versions"][0]["id"] == calibration["version"]
    run_cli(workspace, "heads", "use", "built-in")
    assert "* built-in" in run_cli(workspace, "heads", "list").stdout


def test_ratings_are_analyzed_ranked_reported_and_restored(workspace, clips, tmp_path):
    rows = (
        f"{name},r{rater},{round(mos) - rater % 2},{name[:3]},{'best' if mos > 4.25 else 'rest'}\n"
        for name, mos in MOS.items()
        for rater in range(3)
    )
    (ratings_path := clips / "ratings.csv").write_text("file,rater,score,source,system\n" + "".join(rows))
    analysis = run_cli_json(workspace, "analyze", ratings_path)
    assert {"item", "n", "score", "low", "high", "adjusted"} <= set(analysis["items"][0])
    assert [rater["bias"] < 0 for rater in analysis["raters"]] == [False, True, False]
    assert not any(rater["flagged"] for rater in analysis["raters"])
    assert "too small to screen" in run_cli(workspace, "analyze", ratings_path).stdout

    assert run_cli_json(workspace, "labels", "import", ratings_path)["added"] == 48
    assert run_cli_json(workspace, "labels", "export", tmp_path / "labels.xlsx")["rows"] == 48
    boards = run_cli_json(workspace, "leaderboard")["boards"]
    assert [(board["by"], board["standings"][0]["system"]) for board in boards] == [
        ("model", "best"),
        ("ratings", "best"),
    ]
    assert "best is the best" in run_cli(workspace, "leaderboard").stdout
    run_cli(workspace, "report", tmp_path / "report.html")
    assert "best is the best" in (tmp_path / "report.html").read_text(encoding="utf-8")

    run_cli(workspace, "backup", tmp_path / "backup.zip")
    assert run_cli_json(workspace, "labels", "undo")["added"] == 48
    assert run_cli_json(workspace, "labels", "list")["imports"] == []
    run_cli(workspace, "restore", tmp_path / "backup.zip", exit_code=1)
    run_cli(workspace, "restore", tmp_path / "backup.zip", "--replace")
    assert "ratings.csv" in run_cli(workspace, "labels", "list").stdout


def test_an_import_names_the_next_step(demo, tmp_path):
    (table_path := tmp_path / "labels.csv").write_text("file,mos\ntoy_106p.mp4,2\ntoy_crf24.mp4,4\n")
    assert "Next: clipjury leaderboard" in run_cli(demo, "labels", "import", table_path).stdout
