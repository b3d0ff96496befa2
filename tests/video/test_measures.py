from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

from clipjury.backend.perception.profile import COMPACT
from clipjury.backend.video import metrics, views
from clipjury.backend.video.distortions import DISTORTIONS, apply_distortions
from clipjury.backend.video.masters import Clip
from clipjury.backend.video.playback import get_browser_media_type, write_playback_copy
from clipjury.backend.video.reader import read_sample
from clipjury.backend.video.sample import MOTION_STATISTICS, SCREEN_LINES
from tests.support.video_files import (
    ALL_WRITERS,
    compute_distance,
    load_scene,
    make_indexed_frames,
    read_frame_index,
    read_pictures,
)


def measure_distorted_clip(tmp_path, *steps):
    apply_distortions(Clip(list(load_scene(640, 360)), Fraction(25)), steps, seed=0).write(tmp_path / "clip.mp4")
    sample = read_sample(tmp_path / "clip.mp4", COMPACT.sampling)
    picture_metrics = np.mean([segment.metrics for segment in sample.segments], axis=0)
    return dict(zip((*MOTION_STATISTICS, *metrics.METRICS), (*sample.motion, *picture_metrics), strict=True))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return measure_distorted_clip(tmp_path_factory.mktemp("source"))


@pytest.mark.parametrize(
    ("step", "measure", "direction"),
    [
        (("mpeg4", 4), "blockiness", 1),
        (("blur", 4), "blur", 1),
        (("blur", 4), "spatial_information", -1),
        (("contrast", 2), "contrast", 1),
        (("noise", 4), "noise", 1),
        (("darken", 3), "luminance", -1),
        (("low_contrast", 2), "colourfulness", -1),
        (("flicker", 2), "flicker", 1),
        (("jitter", 3), "temporal_information", 1),
        (("jitter", 3), "shake", 1),
        (("stutter", 2), "stutter", 1),
        (("frame_rate", 1), "hold", 1),
        (("freeze", 1), "frozen", 1),
    ],
)
def test_each_distortion_shows_in_its_measure(tmp_path, source, step, measure, direction):
    assert (
        direction * (measure_distorted_clip(tmp_path, step)[measure] - source[measure])
        > 0.15 * abs(source[measure]) + 0.01
    )


def test_noise_is_its_standard_deviation():
    assert metrics.compute_noise(np.random.default_rng(0).normal(128, 7, (49, 32, 32))) == pytest.approx(7, rel=0.03)


def test_a_mirrored_picture_gives_the_mirrored_mosaic():
    picture = load_scene(960, 540)[0]
    mosaic, mirrored = (views.build_mosaic(Image.fromarray(p), 540, seed=1) for p in (picture, picture[:, ::-1]))
    assert np.array_equal(mosaic[:, ::-1], mirrored)


def test_two_sizes_of_a_picture_give_patches_from_the_same_positions():
    large = Image.fromarray(load_scene(1280, 720)[0])
    assert (
        compute_distance(
            views.build_mosaic(large, 540, seed=1), views.build_mosaic(large.resize((960, 540)), 540, seed=1)
        )
        < 2
    )


def test_the_detail_spectrum_tells_4k_from_1080p():
    large = Image.fromarray(np.tile(load_scene(640, 360)[0], (6, 6, 1)))
    finest = [
        metrics.compute_detail_spectrum(np.stack([views.build_mosaic(picture, lines, 0) for lines in SCREEN_LINES]))[-1]
        for picture in (large, large.resize((1920, 1080)))
    ]
    assert finest[0] > finest[1] + 0.5


@pytest.mark.parametrize(
    ("name", "media_type"),
    [("h264.mp4", "video/mp4"), ("vp9.webm", "video/webm")]
    + [(name, None) for name in ("hevc.mp4", "prores.mov", "10-bit.mp4", "h264.ts", "animated.gif")],
)
def test_only_what_a_browser_cannot_play_needs_a_copy_and_the_copy_looks_the_same(tmp_path, name, media_type):
    path = ALL_WRITERS[name](tmp_path / name, make_indexed_frames()[:12])
    assert get_browser_media_type(read_sample(path, COMPACT.sampling).info) == media_type
    write_playback_copy(path, tmp_path / "copy.mp4")
    assert get_browser_media_type(read_sample(tmp_path / "copy.mp4", COMPACT.sampling).info) == "video/mp4"
    copied, original = (read_pictures(file) for file in (tmp_path / "copy.mp4", path))
    assert [read_frame_index(picture) for picture in copied] == list(range(12))
    assert compute_distance(copied[5], original[5]) < (6 if name == "animated.gif" else 3)


@pytest.mark.parametrize("name", DISTORTIONS)
@pytest.mark.parametrize("count", [1, 2])
def test_every_distortion_can_be_written_of_a_still(tmp_path, name, count):
    apply_distortions(Clip(list(load_scene()[:count]), Fraction(10)), [(name, 1)], seed=0).write(
        tmp_path / "variant.mp4"
    )
    assert read_sample(tmp_path / "variant.mp4", COMPACT.sampling).info.frames == (1 if name == "frame_rate" else count)
