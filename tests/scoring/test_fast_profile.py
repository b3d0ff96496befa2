"""The fast profile, with the real SigLIP."""

import pytest
import torch

from clipjury.backend.errors import UserError
from clipjury.backend.extraction.pipeline import expand_media_paths, extract_file_features, require_all_extracted
from clipjury.backend.labels.importer import import_labels
from clipjury.backend.labels.video_matching import LabelFile
from clipjury.backend.library.demo import DEMO_DIRECTORY
from clipjury.backend.perception.feature_matrix import FeatureMatrix
from clipjury.backend.perception.profile import COMPACT, FAST, find_profile
from clipjury.backend.ranking.judges import compute_frozen_judge_scores
from clipjury.backend.scoring.registry import load_built_in_scorer
from clipjury.backend.scoring.score_files import score_files
from clipjury.backend.stats.correlation import compute_srcc
from clipjury.backend.training.calibrate import calibrate_scorer
from clipjury.backend.video.distortion_series import CUT_SECONDS
from clipjury.backend.workspace.jobs import Progress
from clipjury.backend.workspace.workspace import Workspace
from clipjury.scripts.build_assets.student import select_student_features
from tests.support.synthetic_clips import CLIP_FPS, make_pan
from tests.support.video_files import write_clip
from tests.support.workspaces import OWNER, create_workspace

DEMO_PATHS = expand_media_paths([DEMO_DIRECTORY])


def extract_matrix(workspace, paths=DEMO_PATHS):
    videos = require_all_extracted(extract_file_features(workspace, paths, Progress()))
    return FeatureMatrix.from_videos(video.features for video in videos)


@pytest.fixture(scope="module")
def fast_workspace(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("fast"), FAST)


@pytest.fixture(scope="module")
def compact_features(tmp_path_factory):
    return extract_matrix(create_workspace(tmp_path_factory.mktemp("compact")))


def test_it_extracts_the_features_that_its_heads_were_trained_on(fast_workspace, workspace, tmp_path):
    paths = [write_clip(tmp_path / "short.mp4", make_pan(round(CUT_SECONDS * CLIP_FPS)), fps=CLIP_FPS)]
    extracted, expected = (
        extract_matrix(fast_workspace, paths),
        select_student_features(extract_matrix(workspace, paths)),
    )
    assert list(extracted.layout.items()) == list(expected.layout.items())
    for name in ("spatial", "whole_frame", "embedding", "picture"):
        similarity = torch.cosine_similarity(extracted.get_block(name), expected.get_block(name), dim=-1)
        assert similarity.min() > 0.99, name


def test_it_has_two_key_frames_where_the_default_has_four(fast_workspace, workspace):
    videos = (next(extract_file_features(each, DEMO_PATHS[:1], Progress())) for each in (fast_workspace, workspace))
    assert [len(video.features.seconds) for video in videos] == [2, 4]


def test_its_scores_follow_the_default(fast_workspace, compact_features):
    fast = load_built_in_scorer(FAST)(extract_matrix(fast_workspace)).quality
    default = load_built_in_scorer(COMPACT)(compact_features).quality
    assert compute_srcc(fast.numpy(), default.numpy()) > 0.85
    assert (fast - default).abs().mean() < 0.25


@pytest.mark.parametrize("head", ["default", "paper"])
def test_it_calibrates_on_labels(fast_workspace, tmp_path, head):
    workspace = Workspace(tmp_path / "workspace", FAST)
    videos = require_all_extracted(extract_file_features(fast_workspace, DEMO_PATHS, Progress()))
    for video in videos:
        workspace.feature_cache.save(video.hash, video.features)
    before = [result.score for result in score_files(workspace, OWNER, DEMO_PATHS, Progress())]
    rows = (f"{path},{score - 0.8:.2f}\n" for path, score in zip(DEMO_PATHS, before, strict=True))
    (tmp_path / "labels.csv").write_text("file,mos\n" + "".join(rows))
    import_labels(workspace, OWNER, LabelFile(tmp_path / "labels.csv", DEMO_DIRECTORY), Progress())
    calibrate_scorer(workspace, OWNER, Progress(), head=head)
    after = [result.score for result in score_files(workspace, OWNER, DEMO_PATHS, Progress())]
    assert (sum(before) - sum(after)) / len(before) == pytest.approx(0.8, abs=0.2)


def test_it_has_no_language_model(fast_workspace):
    assert FAST.checkpoints == [COMPACT.siglip_vision]
    assert len(compute_frozen_judge_scores(extract_matrix(fast_workspace), torch.ones(2, 768))) == 1
    with pytest.raises(UserError, match="fast has no verbalizer"):
        load_built_in_scorer(FAST).truncate_to_base("verbalizer")
    with pytest.raises(UserError, match="takes no prior"):
        find_profile("fast", "some/model")
