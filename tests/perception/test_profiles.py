"""The paper profile runs here on its real architectures, with random weights."""

import shutil

import pytest
from safetensors.torch import load_file, save_file

from clipjury.backend.errors import UserError
from clipjury.backend.extraction.pipeline import extract_file_features, require_all_extracted
from clipjury.backend.labels.importer import import_labels
from clipjury.backend.labels.video_matching import LabelFile
from clipjury.backend.library.demo import DEMO_DIRECTORY
from clipjury.backend.library.search import list_library
from clipjury.backend.perception.profile import COMPACT, find_profile
from clipjury.backend.scoring import registry, versions
from clipjury.backend.scoring.score_files import collect_score_warnings, score_files
from clipjury.backend.training import calibrate
from clipjury.backend.workspace.jobs import Progress
from clipjury.backend.workspace.roles import Role
from clipjury.backend.workspace.workspace import Workspace
from clipjury.benchmarks.random_models import save_qwen, save_slowfast


@pytest.fixture(scope="module")
def small_qwen(tmp_path_factory):
    directory = tmp_path_factory.mktemp("qwen")
    text = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "head_dim": 16}
    vision = {"depth": 4, "hidden_size": 24, "intermediate_size": 48, "num_heads": 2, "deepstack_visual_indexes": [1]}
    save_qwen(directory, text | {"num_attention_heads": 2, "num_key_value_heads": 2}, vision)
    return directory


def test_the_paper_profile_runs_qwen3_vl_siglip_and_slowfast(small_qwen, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    save_slowfast()
    workspace = Workspace(tmp_path / "workspace", find_profile("paper", str(small_qwen)))
    (video,) = require_all_extracted(extract_file_features(workspace, [DEMO_DIRECTORY / "toy_106p.mp4"], Progress()))
    features = video.features
    assert (features.states.shape, features.slowfast.shape) == ((5, 32), (4, 256))
    assert 0 < features.prior[0] < 1
    assert features.slowfast.std(axis=0).max() > 0  # it tells the segments apart


def test_another_profile_shares_labels_but_no_features_or_heads(small_qwen, workspace, clips):
    (clips / "labels.csv").write_text("file,mos\ntoy_106p.mp4,1\ntoy_crf24.mp4,4\nsteel_blur.mp4,2\n")
    import_labels(workspace, Role.OWNER, LabelFile(clips / "labels.csv"), Progress())
    version = calibrate.calibrate_scorer(workspace, Role.OWNER, Progress()).version

    other_workspace = Workspace(workspace.persistent_directory, find_profile("compact", str(small_qwen)))
    (scored,) = score_files(other_workspace, Role.OWNER, [clips / "toy_106p.mp4"], Progress())
    (video,) = require_all_extracted(extract_file_features(other_workspace, [clips / "toy_106p.mp4"], Progress()))
    assert video.features.states.shape == (5, 32)
    assert scored.score == pytest.approx(1 + 4 * video.features.prior[0], abs=0.002)
    assert "verbalizer alone" in collect_score_warnings(other_workspace, [scored])[0]
    with pytest.raises(UserError, match="no version"):
        versions.activate_version(other_workspace, Role.OWNER, version)

    retrained = calibrate.calibrate_scorer(other_workspace, Role.OWNER, Progress())
    assert (retrained.labels, retrained.base, list_library(other_workspace, Role.OWNER).match_count) == (
        3,
        "verbalizer",
        3,
    )
    assert registry.load_active_scorer(workspace).id == version


def test_changed_weights_are_another_profile_and_missing_ones_are_refused(small_qwen, tmp_path):
    directory = shutil.copytree(small_qwen, tmp_path / "model")
    before = find_profile("compact", str(directory))
    weights = load_file(directory / "model.safetensors")
    save_file({name: w for name, w in weights.items() if "layers.1.mlp" not in name}, directory / "model.safetensors")
    after = find_profile("compact", str(directory))
    assert len({COMPACT.fingerprint, before.fingerprint, after.fingerprint}) == 3
    with pytest.raises(UserError, match="lacks 3 of its weights"):
        list(extract_file_features(Workspace(tmp_path, after), [DEMO_DIRECTORY / "toy_106p.mp4"], Progress()))
