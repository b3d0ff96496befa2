import json
import subprocess
import sys

import pytest

from clipjury.backend.causes import CAUSES
from clipjury.backend.scoring.score_files import score_files
from clipjury.backend.workspace.jobs import Progress
from tests.support.demo_labels import calibrate_on_mos
from tests.support.workspaces import OWNER

SLOW_MODULES = {"av", "gradio", "pandas", "scipy", "torch", "transformers"}


def score_file(workspace, path):
    (score,) = score_files(workspace, OWNER, [path], Progress())
    return score


@pytest.mark.skipif(sys.version_info < (3, 15), reason="lazy imports need Python 3.15")
@pytest.mark.parametrize("is_calibrated", [False, True])
def test_a_cached_score_imports_no_slow_module(workspace, clips, is_calibrated):
    if is_calibrated:
        calibrate_on_mos(workspace, clips)
    expected = score_file(workspace, path := clips / "toy_crf24.mp4")
    arguments = ["score", path, "--json", "--workspace", workspace.local_directory]
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "clipjury", *arguments], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "typer" in imported and not imported & SLOW_MODULES
    assert ("sqlalchemy" in imported) == is_calibrated  # only a workspace with a database needs it
    assert json.loads(process.stdout).items() >= expected.to_dict().items()


def test_a_result_has_the_causes_a_timeline_and_the_scorers_identity(workspace, clips):
    result = score_file(workspace, clips / "toy_crf24.mp4").to_dict()
    assert tuple(result["causes"]) == CAUSES and result["question"] == "overall quality"
    times = [point["seconds"] for point in result["timeline"]]
    assert len(times) > 1 and times == sorted(times) and all(1 <= point["score"] <= 5 for point in result["timeline"])


def test_the_cache_follows_the_scorer_and_the_file_name_and_survives_corruption(workspace, clips):
    built_in_score = score_file(workspace, path := clips / "toy_crf24.mp4")
    assert score_file(workspace, path) == built_in_score
    (entry,) = workspace.results_directory.rglob("*.json")
    entry.write_text("{")
    assert score_file(workspace, path) == built_in_score
    version = calibrate_on_mos(workspace, clips).version
    assert score_file(workspace, path).version == version != built_in_score.version
    assert score_file(workspace, renamed := path.rename(clips / "renamed.mp4")).file == str(renamed)
