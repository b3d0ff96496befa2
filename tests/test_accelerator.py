"""The code that runs on a GPU, on a simulated one, since CI has none."""

import subprocess
import sys

from tests.support.servers import ROOT

DEVICE_TESTS = [
    "perception/test_profiles.py::test_the_paper_profile_runs_qwen3_vl_siglip_and_slowfast",
    "perception/test_score_stability.py::test_a_file_scores_the_same_alone_and_in_a_batch",
    "training/test_calibrate.py::test_votes_train_a_head_and_give_every_video_a_held_out_prediction",
    "training/test_self_training.py::test_a_better_ranker_is_activated_with_its_later_links_refitted",
]


def test_extraction_and_training_keep_their_tensors_on_one_device():
    command = [sys.executable, "-m", "pytest", "--quiet", "-p", "tests.support.simulated_device"]
    paths = [f"tests/{test}" for test in DEVICE_TESTS]
    result = subprocess.run([*command, *paths], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
