"""Scores do not depend on the container, the batch, the precision or the cache. These use the real models."""

import math
import shutil

import numpy as np
import pytest
import torch

from clipjury.backend.extraction.pipeline import expand_media_paths, extract_file_features, require_all_extracted
from clipjury.backend.library.demo import DEMO_DIRECTORY, DEMO_FEATURES_DIRECTORY
from clipjury.backend.perception.extractor import load_feature_extractor
from clipjury.backend.perception.prior import compute_prior
from clipjury.backend.perception.video_features import VideoFeatures
from clipjury.backend.scoring.score_files import score_files
from clipjury.backend.workspace.jobs import Progress
from clipjury.backend.workspace.roles import Role
from clipjury.backend.workspace.workspace import Workspace
from tests.support.video_files import CONTAINERS, NEAR_LOSSLESS, load_scene, write_clip


def score_paths(workspace, *paths):
    return [result.score for result in score_files(workspace, Role.OWNER, paths, Progress())]


@pytest.fixture(scope="module")
def plain_score(tmp_path_factory):
    directory = tmp_path_factory.mktemp("plain")
    return score_paths(Workspace(directory), write_clip(directory / "plain.mp4", load_scene(640, 360)[:40]))[0]


@pytest.mark.parametrize(("name", "tolerance"), [*((n, 0.05) for n in CONTAINERS), *((n, 0.3) for n in NEAR_LOSSLESS)])
def test_the_same_pictures_get_the_same_score(workspace, tmp_path, plain_score, name, tolerance):
    path = (CONTAINERS | NEAR_LOSSLESS)[name](tmp_path / name, load_scene(640, 360)[:40])
    assert score_paths(workspace, path) == pytest.approx([plain_score], abs=tolerance)


def test_a_file_scores_the_same_alone_and_in_a_batch(tmp_path):
    paths = [DEMO_DIRECTORY / "toy_106p.mp4", DEMO_DIRECTORY / "steel_crf38.mp4"]
    assert score_paths(Workspace(tmp_path / "batch"), *paths)[1:] == score_paths(
        Workspace(tmp_path / "alone"), paths[1]
    )


@pytest.mark.parametrize("float32", ["", "1"])
def test_the_demo_features_are_what_the_models_give_in_either_precision(workspace, tmp_path, monkeypatch, float32):
    paths = expand_media_paths([DEMO_DIRECTORY])[::5]
    monkeypatch.setenv("CLIPJURY_FLOAT32", float32)
    load_feature_extractor.cache_clear()
    try:
        assert score_paths(Workspace(tmp_path / "fresh"), *paths) == pytest.approx(
            score_paths(workspace, *paths), abs=0.05
        )
    finally:
        load_feature_extractor.cache_clear()
    assert len(list(DEMO_FEATURES_DIRECTORY.iterdir())) == len(expand_media_paths([DEMO_DIRECTORY]))


def test_a_long_video_has_a_segment_every_ten_seconds_and_small_features(workspace, tmp_path):
    (video,) = require_all_extracted(
        extract_file_features(workspace, [write_clip(tmp_path / "long.mp4", load_scene(), fps=1)], Progress())
    )
    intervals = np.diff([0, *video.features.seconds, video.features.info.seconds])
    assert intervals.min() >= 0 and intervals.max() <= 10
    assert workspace.feature_cache.get_path(video.hash).stat().st_size < 25_000 * (len(intervals) + 1)


def test_a_renamed_file_is_found_in_the_cache_and_corrupt_features_are_extracted_again(workspace, tmp_path):
    (video,) = require_all_extracted(
        extract_file_features(workspace, [shutil.copy(DEMO_DIRECTORY / "toy_106p.mp4", tmp_path / "x")], Progress())
    )
    cache_path = workspace.feature_cache.get_path(video.hash)
    assert cache_path.read_bytes() == (DEMO_FEATURES_DIRECTORY / cache_path.name).read_bytes()
    cache_path.write_bytes(cache_path.read_bytes()[:1000])
    require_all_extracted(extract_file_features(workspace, [tmp_path / "x"], Progress()))
    assert VideoFeatures.load(cache_path).prior == pytest.approx(video.features.prior, abs=0.03)


def test_the_prior_of_a_sure_answer_and_of_no_answer():
    prior = compute_prior(torch.tensor([[0, 0, 0, 50, 0], [0, 0, 0, 0, 0], [50, 0, 0, 0, 50]]))
    assert prior.score.tolist() == pytest.approx([0.75, 0.5, 0.5])
    assert prior.confidence.tolist() == pytest.approx([1, 0, 1 - math.log(2) / math.log(5)], abs=1e-6)
