"""What the shipped heads promise. The edited clips run through the real models."""

from dataclasses import replace

import numpy as np
import pytest

from clipjury.backend.causes import CAUSES
from clipjury.backend.extraction.pipeline import extract_file_features, require_all_extracted
from clipjury.backend.library.demo import DEMO_DIRECTORY
from clipjury.backend.perception.feature_matrix import FeatureMatrix
from clipjury.backend.perception.profile import COMPACT
from clipjury.backend.perception.temporal import MOTION_FAULT_SCALES
from clipjury.backend.scoring.registry import load_built_in_scorer
from clipjury.backend.scoring.score_files import score_files
from clipjury.backend.video.sample import MOTION_STATISTICS, Fault
from clipjury.backend.workspace.jobs import Progress
from clipjury.backend.workspace.roles import Role
from clipjury.backend.workspace.workspace import Workspace
from tests.support.video_files import FPS, load_scene, read_pictures, write_clip

SCORER = load_built_in_scorer(COMPACT)


def load_features(workspace, name):
    (video,) = require_all_extracted(extract_file_features(workspace, [DEMO_DIRECTORY / f"{name}.mp4"], Progress()))
    return video.features


def score_features(*videos):
    return SCORER(FeatureMatrix.from_videos(videos))


@pytest.fixture(scope="module")
def score_clip(tmp_path_factory):
    directory = tmp_path_factory.mktemp("edits")

    def write_and_score(name, pictures, **options):
        path = write_clip(directory / f"{name}.mp4", pictures, **options)
        (result,) = score_files(Workspace(directory / "workspace"), Role.OWNER, [path], Progress())
        return result.score

    return write_and_score


@pytest.fixture(scope="module")
def pictures():
    return load_scene(640, 360)[:50]


@pytest.fixture(scope="module")
def original_score(score_clip, pictures):
    return score_clip("original", pictures)


def test_repeats_mirroring_and_letterboxing_do_not_move_a_score(score_clip, pictures, original_score):
    scores = [
        score_clip("doubled", [picture for picture in pictures for _ in range(2)], fps=2 * FPS),
        score_clip("mirrored", [picture[:, ::-1].copy() for picture in pictures]),
        score_clip("letterboxed", [np.pad(picture, ((60, 60), (0, 0), (0, 0))) for picture in pictures]),
    ]
    assert scores == pytest.approx([original_score] * 3, abs=0.2)


def test_short_fades_cost_little(score_clip, pictures, original_score):
    gains = np.minimum(np.minimum(np.arange(50), np.arange(50)[::-1]) / 10, 1)
    faded = [(picture * gain).astype(np.uint8) for picture, gain in zip(pictures, gains, strict=True)]
    assert score_clip("faded", faded) > original_score - 0.3


def test_lower_frame_rates_and_a_frozen_clip_score_lower(score_clip, pictures, original_score):
    slow, slower = (
        score_clip(f"step{step}", [pictures[index // step * step] for index in range(50)]) for step in (3, 8)
    )
    assert original_score > slow > slower
    assert score_clip("frozen", pictures[:1] * 50) < original_score - 0.1


def test_sharpening_a_compressed_clip_gains_nothing(score_clip, tmp_path, pictures):
    compressed = read_pictures(write_clip(tmp_path / "compressed.mp4", pictures, options={"crf": "34"}))
    assert score_clip("sharpened", compressed, filters=["unsharp=5:5:1.2"]) < score_clip("plain", compressed) + 0.1


@pytest.mark.parametrize(
    ("name", "expected_cause"),
    [
        ("bunny_crf43", "compression"),
        ("bunny_240p", "resolution"),
        ("signer_dark", "exposure"),
        ("toy_shaky", "shake"),
    ],
)
def test_the_largest_cause_is_the_applied_distortion(workspace, name, expected_cause):
    scores = score_features(load_features(workspace, name))
    assert CAUSES[scores.causes.argmax()] == expected_cause
    assert scores.causes.min() >= 0 and scores.causes.sum() <= 5 - scores.quality + 1e-5


@pytest.mark.parametrize(
    ("video_filter", "expected_cause"), [("gblur=sigma=3", "blur"), ("noise=alls=40:allf=t+u", "noise")]
)
def test_the_largest_cause_is_the_applied_filter(workspace, tmp_path, pictures, video_filter, expected_cause):
    path = write_clip(tmp_path / "filtered.mp4", pictures[:10], filters=[video_filter])
    (video,) = require_all_extracted(extract_file_features(workspace, [path], Progress()))
    assert CAUSES[score_features(video.features).causes.argmax()] == expected_cause


@pytest.mark.parametrize("kind", ["black", "frozen", "drop"])
def test_a_fault_costs_points_and_a_longer_one_costs_more(workspace, kind):
    clean = load_features(workspace, "bunny_crf23")
    faulty = (replace(clean, faults=(Fault(kind, 0.5, end),)) for end in (0.8, 2.5))
    clean_score, short_score, long_score = score_features(clean, *faulty).quality
    assert clean_score - 0.1 > short_score > long_score


@pytest.mark.parametrize("statistic", MOTION_FAULT_SCALES)
def test_the_cost_of_a_motion_fault_is_bounded(workspace, statistic):
    clean = load_features(workspace, "bunny_crf23")
    motion = clean.motion.copy()
    motion[MOTION_STATISTICS.index(statistic)] = 1000
    clean_score, worst_score = score_features(clean, replace(clean, motion=motion)).latent
    assert 0.1 < clean_score - worst_score <= 1.21
