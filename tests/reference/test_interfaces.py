"""References through the commands and the Python API, on demo clips whose features are cached."""

import json
import shutil

import pytest
from typer.testing import CliRunner

import clipjury
from clipjury.backend.files import compute_content_hash
from clipjury.backend.training.metric_judges import load_metric_judges
from clipjury.cli.main import app
from tests.support.workspaces import export_records

LAYOUT = {
    "sources/signer.mp4": "signer_crf21",
    "sources/toy.mp4": "toy_crf24",
    "encodes/good/signer.mp4": "signer_crf36",
    "encodes/good/toy.mp4": "toy_crf39",
    "encodes/poor/signer.mp4": "signer_crf45",
    "encodes/poor/toy.mp4": "toy_106p",
}


@pytest.fixture(scope="module")
def results_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("results")


@pytest.fixture
def run_command(workspace, clips, tmp_path, results_directory, monkeypatch):
    """Run a command in a directory that has LAYOUT. The tests share one cache of results."""
    for path, demo_name in LAYOUT.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(clips / f"{demo_name}.mp4", tmp_path / path)
    workspace.results_directory.symlink_to(results_directory)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CLIPJURY_WORKSPACE", str(workspace.local_directory))

    def invoke_command(command_line, exit_code=0):
        result = CliRunner().invoke(app, command_line, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return [json.loads(line) for line in result.stdout.splitlines()] if "--json" in command_line else result.stdout

    return invoke_command


def test_score_adds_the_metrics_and_refuses_other_content_by_name(run_command):
    scored, refused = run_command("score encodes/good --reference sources/signer.mp4 --json", exit_code=1)
    (plain,) = run_command("score encodes/good/signer.mp4 --json")
    assert 30 < scored["vmaf"] < 95 and 25 < scored["psnr"] < 45 and scored["offset_frames"] == 0
    assert plain.items() < scored.items() and "vmaf" not in plain
    assert refused["error"].startswith("toy.mp4 does not show the same content")
    assert f"VMAF {scored['vmaf']:.2f}" in run_command("score encodes/good --reference sources")
    assert str(scored["vmaf"]) in run_command("score encodes/good --reference sources --csv")
    assert clipjury.score("encodes/good/signer.mp4", reference="sources").vmaf == scored["vmaf"]


def test_compare_measures_both_sides(run_command):
    (result,) = run_command("compare encodes/good/signer.mp4 encodes/poor/signer.mp4 --reference sources --json")
    assert result["a"]["vmaf"] > result["b"]["vmaf"]
    with pytest.raises(clipjury.ClipJuryError, match=r"toy\.mp4 does not show"):
        clipjury.compare("encodes/good/signer.mp4", "encodes/good/toy.mp4", reference="sources/signer.mp4")


def test_compare_ranks_directories_by_each_metric(run_command):
    (result,) = run_command("compare encodes/good encodes/poor --reference sources --json")
    assert result["a"]["psnr"] == pytest.approx(sum(pair["a"]["psnr"] for pair in result["pairs"]) / 2)
    assert len(result["metric_leaderboards"]) == 3
    assert "By vmaf" in run_command("compare encodes/good encodes/poor --reference sources")


def test_add_stores_metrics_for_the_leaderboard_and_the_judges_but_no_labels(run_command, workspace, tmp_path):
    (result,) = run_command("add encodes --pattern {system}/{source} --reference sources --json")
    assert (result["added"], result["failures"]) == (4, [])
    assert "By vmaf" in run_command("leaderboard")
    judges = load_metric_judges(workspace)
    good_hash, poor_hash = (compute_content_hash(tmp_path / f"encodes/{name}/signer.mp4") for name in ("good", "poor"))
    assert set(judges) == {"vmaf", "psnr", "ssim"}
    assert all(len(scores) == 4 and scores[good_hash] > scores[poor_hash] for scores in judges.values())
    assert export_records(workspace) == []


def test_add_keeps_a_video_that_matches_no_reference_and_names_it(run_command):
    (result,) = run_command("add encodes/good --reference sources/signer.mp4 --json", exit_code=1)
    assert result["added"] == 2 and [failure["file"] for failure in result["failures"]] == ["encodes/good/toy.mp4"]


def test_a_vmaf_model_without_a_reference_is_refused(run_command):
    (result,) = run_command("score encodes/good --vmaf-model neg --json", exit_code=1)
    assert "--reference" in result["error"]
