import numpy as np
import pytest
from PIL import Image

from clipjury.backend.video.phase_correlation import compute_spectrum, estimate_shift
from clipjury.backend.video.reader import read_sample
from tests.support.synthetic_clips import (
    CLIP_FPS,
    LOSSY,
    add_bars,
    add_fades,
    get_statistics,
    load_canvas,
    make_pan,
    repeat_pictures,
    sample_pictures,
    scale_brightness,
)
from tests.support.video_files import SAMPLING


def make_handheld_pan():
    return make_pan(offsets=3 * np.sin(np.arange(90)[:, None] * [0.5, 0.7]), speed=3)


def add_noise(pictures):
    random = np.random.default_rng(0)
    return [np.clip(picture + random.normal(0, 6, picture.shape), 0, 255).astype(np.uint8) for picture in pictures]


def is_increasing(values, margin):
    return (np.diff(values) > margin).all()


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return get_statistics(sample_pictures(tmp_path_factory.mktemp("reference"), make_handheld_pan()))


@pytest.mark.parametrize(
    ("transform", "keywords"),
    [
        pytest.param(lambda pictures: [p for p in pictures for _ in range(2)], {"fps": 60}, id="repeats"),
        pytest.param(lambda pictures: [p[:, ::-1].copy() for p in pictures], {}, id="mirrored"),
        pytest.param(lambda pictures: add_bars(pictures, 30, 30), {}, id="letterbox"),
        pytest.param(lambda pictures: add_bars(pictures, left=60, right=60), {}, id="pillarbox"),
        pytest.param(add_fades, {}, id="fades"),
        pytest.param(lambda pictures: pictures[:45] + [p[::-1].copy() for p in pictures[45:]], {}, id="cut"),
        pytest.param(list, {"filters": ["scale=640:360"]}, id="resolution"),
        pytest.param(add_noise, {}, id="noise"),
        pytest.param(list, {"options": LOSSY | {"crf": "38"}}, id="compression"),
    ],
)
def test_the_statistics_are_invariant(tmp_path, reference, transform, keywords):
    statistics = get_statistics(sample_pictures(tmp_path, transform(make_handheld_pan()), **keywords))
    assert statistics.pop("temporal_information") == pytest.approx(reference["temporal_information"], rel=0.25)
    assert statistics == pytest.approx({name: reference[name] for name in statistics}, abs=0.15, rel=0.1)


@pytest.mark.parametrize("has_repeats", [True, False])
@pytest.mark.parametrize("hold_frame_count", [1, 2, 5, 10])
def test_hold_is_the_log_of_the_time_on_screen(tmp_path, has_repeats, hold_frame_count):
    pictures = make_pan(CLIP_FPS)
    if has_repeats:
        sample = sample_pictures(tmp_path, repeat_pictures(pictures, hold_frame_count))
    else:
        sample = sample_pictures(tmp_path, pictures[::hold_frame_count], fps=CLIP_FPS // hold_frame_count)
    assert get_statistics(sample)["hold"] == pytest.approx(np.log(2 * hold_frame_count), abs=0.05)
    assert get_statistics(sample)["stutter"] < 0.05


def test_stutter_grows_with_the_dropped_frames(tmp_path):
    pictures, draws = make_pan(), np.random.default_rng(0).random(90)
    values = []
    for drop_rate in (0, 0.1, 0.4):
        indices = np.maximum.accumulate(np.where(draws < drop_rate, 0, np.arange(90)))
        values.append(get_statistics(sample_pictures(tmp_path, [pictures[index] for index in indices]))["stutter"])
    assert is_increasing(values, 0.1)


@pytest.mark.parametrize(
    "offsets",
    [np.random.default_rng(0).uniform(-1, 1, (30, 2)), np.sin(np.arange(30)[:, None] * [0.6, 0.9])],
    ids=["random", "sinusoidal"],
)
def test_shake_grows_with_its_amplitude(tmp_path, offsets):
    samples = [sample_pictures(tmp_path, make_pan(30, offsets=amplitude * offsets)) for amplitude in (0, 1, 3, 9)]
    assert is_increasing([get_statistics(sample)["shake"] for sample in samples], 0.3)


def test_flicker_grows_with_its_depth(tmp_path):
    draws = np.random.default_rng(0).uniform(-1, 1, 30)
    samples = [sample_pictures(tmp_path, scale_brightness(make_pan(30), 1 + d * draws)) for d in (0, 0.02, 0.1)]
    assert is_increasing([get_statistics(sample)["flicker"] for sample in samples], 0.2)


def test_pan_and_activity_grow_with_speed(tmp_path):
    statistics = [get_statistics(sample_pictures(tmp_path, make_pan(30, speed))) for speed in (0, 1, 5)]
    assert is_increasing([values["pan"] for values in statistics], 0.5)
    assert is_increasing([values["activity"] for values in statistics], 0.2)


def test_only_a_video_of_one_picture_is_frozen(tmp_path):
    pictures = make_pan(60, speed=0)
    assert get_statistics(sample_pictures(tmp_path, pictures, LOSSY | {"crf": "28", "g": "20"}))["frozen"] > 0.9
    for index, picture in enumerate(pictures):
        picture[100:108, 100 + index : 108 + index] = 255
    assert get_statistics(sample_pictures(tmp_path, pictures))["frozen"] < 0.05


def test_a_still_has_no_motion_and_no_faults(tmp_path):
    Image.new("RGB", (64, 64)).save(tmp_path / "black.png")
    sample = read_sample(tmp_path / "black.png", SAMPLING)
    assert not sample.motion.any()
    assert sample.faults == ()


def test_a_known_shift_is_found():
    windows = [load_canvas()[top : top + 64, left : left + 64, 1] for top, left in [(97, 305), (100, 300)]]
    spectra = [compute_spectrum(window - window.mean(dtype=np.float32)) for window in windows]
    assert estimate_shift(*spectra) == pytest.approx((3, -5), abs=0.2)
