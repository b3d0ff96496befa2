import csv
import io
import json

import pytest
from typer.testing import CliRunner

from clipjury.cli.main import app
from tests.support.encodes import LADDER_PATTERN, write_ladders


@pytest.fixture
def encodes(workspace, tmp_path):
    return write_ladders(workspace, tmp_path / "encodes", {"x264": 1, "x265": 0.5})


@pytest.fixture
def run_command(workspace, encodes):
    def run(*arguments, exit_code=0):
        result = CliRunner().invoke(
            app, [*map(str, arguments), "--workspace", str(workspace.local_directory)], catch_exceptions=False
        )
        assert result.exit_code == exit_code, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.stdout

    run("add", encodes, "--pattern", LADDER_PATTERN)
    return run


def test_videos_are_listed_tagged_removed_and_restored(run_command, encodes):
    assert run_command("videos", "tag", encodes / "x265", "--search", "crf=22", "--set", "preset=slow", "--json") == {
        "tagged": 3
    }
    rows = run_command("videos", "list", "--search", "preset=slow", "--sort", "name", "--json")["videos"]
    assert rows[2]["tags"] == {"source": "toy", "system": "x265", "crf": "22", "preset": "slow"}
    assert run_command("videos", "remove", rows[2]["file"], "--json")["removed"] == 1
    assert run_command("add", encodes, "--json")["removed"] == 1
    assert "toy_crf22.mp4" in run_command("videos", "list", "--removed")
    assert "No videos were selected" in run_command("videos", "remove", "--json", exit_code=1)["error"]
    run_command("videos", "restore", encodes)
    assert "12 of 12 videos" in run_command("videos", "list")


def test_leaderboard_prints_targets_tables_and_figures(run_command, tmp_path):
    text = run_command("leaderboard", "--target", 3, "--baseline", "x264", "--plot-by", "crf")
    assert all(
        part in text for part in ("−50%", "on 3 sources", "what reaches 3", "Differences from x264", "by crf", "Next:")
    )
    assert run_command("leaderboard", "--anchor", "x265", "--json")["boards"][0]["reference"] == "x265"
    table = run_command("leaderboard", "--format", "csv", "--figures", tmp_path / "figures")
    assert [row["system"] for row in csv.DictReader(io.StringIO(table))] == ["x265", "x264"]
    assert len(list((tmp_path / "figures").glob("*.svg"))) == 5


def test_compare_takes_a_pattern(run_command, encodes):
    result = run_command("compare", encodes / "x264", encodes / "x265", "--pattern", "{source}_*", "--json")
    assert (len(result["pairs"]), result["leaderboard"]["standings"][0]["sources"]) == (6, 3)
    assert "Of 6 pairs" in run_command("compare", encodes / "x264", encodes / "x265")
