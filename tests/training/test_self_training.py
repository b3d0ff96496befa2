import pytest
import torch
from PIL import Image

from clipjury.backend.errors import UserError
from clipjury.backend.labels.video_matching import LabelFile
from clipjury.backend.scoring.registry import load_active_scorer, load_built_in_scorer, register_scorer
from clipjury.backend.scoring.score_files import score_files
from clipjury.backend.scoring.versions import activate_version
from clipjury.backend.training.calibrate import calibrate_scorer, count_question_labels
from clipjury.backend.training.self_training import SelfTrainingConfig, train_ranker
from clipjury.backend.video.masters import cut_clip
from clipjury.backend.workspace.jobs import JobCancelledError, Progress
from tests.support.demo_labels import get_library_scores, import_mos, write_mos_table
from tests.support.workspaces import OWNER


class CancellingProgress(Progress):
    """Cancels the job after five distorted clips."""

    def report(self, status):
        if status.stage == "Distorting" and status.completed_count == 5:
            self.cancel()
        super().report(status)


def get_cache_timestamps(workspace):
    return {path: path.stat().st_mtime_ns for path in workspace.features_directory.rglob("*.safetensors")}


def invert_mos(mos):
    return 6 - mos


def fine_tune_on_inverted_mos(workspace, clips):
    config = SelfTrainingConfig(labels=write_mos_table(clips, invert_mos, "inverted.csv"))
    return train_ranker(workspace, OWNER, config, Progress())


def activate_calibration_on_inverted_mos(workspace, clips):
    """The labels contradict the built-in ranker, so the retrain alone may decline the calibration."""
    import_mos(workspace, clips, invert_mos)
    activate_version(workspace, OWNER, calibrate_scorer(workspace, OWNER, Progress()).version)


def test_self_training_resumes_cleans_up_and_stores_no_judge_scores_as_labels(workspace, clips, tmp_path):
    (stills := tmp_path / "stills").mkdir()
    for name in ("bunny_crf23", "steel_crf21", "signer_crf21", "toy_crf24"):
        Image.fromarray(cut_clip(clips / f"{name}.mp4", 0).frames[0]).save(stills / f"{name}.png")
    (stills / "vmaf.csv").write_text("file,vmaf\nbunny_crf23,90\nsteel_crf21,70\nsigner_crf21,80\ntoy_crf24,60\n")
    config = SelfTrainingConfig([stills], judges=[LabelFile(stills / "vmaf.csv")])

    with pytest.raises(JobCancelledError):
        train_ranker(workspace, OWNER, config, CancellingProgress())
    cached_before = get_cache_timestamps(workspace)
    assert len(cached_before) == 16 + 4 + 5  # the demo, the stills and the distorted clips
    workspace.distortion_directory.mkdir(exist_ok=True)
    (workspace.distortion_directory / "left-by-a-killed-run.mp4").touch()

    result = train_ranker(workspace, OWNER, config, Progress())
    assert cached_before.items() < get_cache_timestamps(workspace).items()
    assert (result.videos, result.held_out_videos, result.failures) == (3, 1, [])
    assert not workspace.distortion_directory.exists()
    is_built_in = load_active_scorer(workspace) is load_built_in_scorer(workspace.profile)
    assert result.active == (result.after > result.before) != is_built_in
    assert count_question_labels(workspace, OWNER) == {}


def test_a_better_ranker_is_activated_with_its_later_links_refitted(workspace, clips):
    activate_calibration_on_inverted_mos(workspace, clips)
    previous = load_active_scorer(workspace)
    result = fine_tune_on_inverted_mos(workspace, clips)
    current = load_active_scorer(workspace)
    assert result.active and result.after > result.before
    assert not {head.id for head in previous.heads} & {head.id for head in current.heads}
    assert current.starter.card.parent == current.truncate_to_base("ranker").id
    assert current.calibration.card.parent == current.truncate_to_base("starter").id
    assert len(get_library_scores(workspace)) == 16


def test_a_ranker_that_is_no_better_is_not_activated(workspace, clips):
    ranker_version = load_built_in_scorer(workspace.profile).truncate_to_base("ranker")
    register_scorer(workspace, ranker_version)
    scores = score_files(workspace, OWNER, [clips], Progress(), version=ranker_version.id)
    (clips / "same.csv").write_text("file,mos\n" + "".join(f"{score.file},{score.score}\n" for score in scores))
    result = train_ranker(workspace, OWNER, SelfTrainingConfig(labels=LabelFile(clips / "same.csv")), Progress())
    assert (result.active, result.before) == (False, 1)
    assert load_active_scorer(workspace) is load_built_in_scorer(workspace.profile)


def test_too_few_scenes_are_refused_before_any_training(workspace, clips):
    with pytest.raises(UserError, match="at least 4 different scenes, and these are 1"):
        train_ranker(workspace, OWNER, SelfTrainingConfig(list(clips.glob("toy*"))), Progress())


def test_labels_that_the_ranker_learned_are_never_reported_as_held_out(workspace, clips):
    import_mos(workspace, clips, invert_mos)
    result = fine_tune_on_inverted_mos(workspace, clips)
    assert result.active
    assert len(calibrate_scorer(workspace, OWNER, Progress()).points) == result.held_out_videos == 4


def test_on_zerogpu_the_apps_process_never_calls_backward(workspace, clips, monkeypatch):
    monkeypatch.setenv("SPACES_ZERO_GPU", "true")
    monkeypatch.setattr(torch.autograd, "backward", lambda *_, **__: pytest.fail("backward() ran in this process"))
    activate_calibration_on_inverted_mos(workspace, clips)
    assert fine_tune_on_inverted_mos(workspace, clips).active
