import av
import numpy as np
import pytest

from clipjury.backend.video.reader import read_sample
from tests.support.synthetic_clips import (
    CLIP_FPS,
    LOSSY,
    add_bars,
    add_fades,
    get_statistics,
    make_pan,
    repeat_pictures,
    sample_pictures,
    scale_brightness,
)
from tests.support.video_files import SAMPLING, read_pictures, write_clip


def splice_drop(directory, pictures, start, stop):
    path = write_clip(directory / "starved.mp4", pictures[start:stop], options={"qp": "50", "preset": "veryfast"})
    return pictures[:start] + read_pictures(path) + pictures[stop:]


def assert_faults(sample, *expected):
    assert [fault.kind for fault in sample.faults] == [kind for kind, _, _ in expected]
    for fault, (_, start, stop) in zip(sample.faults, expected, strict=True):
        assert (fault.start, fault.end) == pytest.approx((start / CLIP_FPS, stop / CLIP_FPS), abs=0.1)


@pytest.mark.parametrize("bar_height", [0, 30])
def test_black_frames_a_freeze_and_a_drop_are_located(tmp_path, bar_height):
    pictures = splice_drop(tmp_path, make_pan(150), 90, 120)
    pictures[20:28] = [np.zeros_like(pictures[0])] * 8
    pictures[50:68] = [pictures[50]] * 18
    sample = sample_pictures(tmp_path, add_bars(pictures, bar_height, bar_height))
    assert_faults(sample, ("black", 20, 28), ("frozen", 50, 68), ("drop", 90, 120))
    statistics = get_statistics(sample)
    assert statistics["hold"] == pytest.approx(np.log(2), abs=0.05)  # the freeze does not count
    assert statistics["flicker"] < 0.3


def test_a_drop_gets_one_key_frame_weighted_by_its_duration(tmp_path):
    sample = sample_pictures(tmp_path, splice_drop(tmp_path, make_pan(120), 30, 60))
    assert [segment.weight for segment in sample.segments if 1 <= segment.seconds < 2] == [pytest.approx(0.25)]
    assert len(sample.segments) == 5
    assert sum(segment.weight for segment in sample.segments) == pytest.approx(1)


def test_a_drop_at_the_end_is_found(tmp_path):
    assert_faults(sample_pictures(tmp_path, splice_drop(tmp_path, make_pan(120), 95, 120)), ("drop", 95, 120))


def test_lost_packets_are_a_drop_until_the_next_keyframe(tmp_path):
    options = LOSSY | {"g": "30", "bf": "0", "sc_threshold": "0"}
    path = write_clip(tmp_path / "lossy.ts", make_pan(90, speed=3), options=options, fps=CLIP_FPS)
    with av.open(path) as container:
        gap_start = list(container.demux())[30].pos + 10 * 188  # inside the second keyframe
    data = path.read_bytes()
    path.write_bytes(data[:gap_start] + data[gap_start + 5 * 188 :])
    sample = read_sample(path, SAMPLING)
    assert_faults(sample, ("drop", 30, 60))
    assert [segment.weight for segment in sample.segments if 1 <= segment.seconds < 2] == [pytest.approx(1 / 3)]


def test_a_gap_in_the_timestamps_is_a_freeze(tmp_path):
    ticks = [*range(40), *range(58, 90)]
    pictures = make_pan(90)
    assert_faults(sample_pictures(tmp_path, [pictures[tick] for tick in ticks], ticks=ticks), ("frozen", 39, 58))


def make_cut():
    pictures = make_pan(60)
    return pictures[:30] + [picture[::-1] // 2 for picture in pictures[30:]]


def make_slides():
    return [picture for picture in make_pan(4, speed=80) for _ in range(30)]


def make_slide_between_shots():
    pictures = make_pan(60)
    return pictures[:30] + [255 - pictures[0]] * 30 + pictures[30:]


@pytest.mark.parametrize(
    "make_pictures",
    [
        make_pan,
        make_cut,
        make_slides,
        make_slide_between_shots,
        pytest.param(lambda: add_fades(make_pan()), id="fades"),
        pytest.param(
            lambda: scale_brightness(make_pan(), np.clip((abs(np.arange(90) - 45) - 6) / 10, 0, 1)), id="dip to black"
        ),
        pytest.param(lambda: repeat_pictures(make_pan(), 2), id="on twos"),
        pytest.param(lambda: repeat_pictures(make_pan(), 10), id="3 fps"),
        pytest.param(lambda: make_pan(speed=0), id="wholly frozen"),
    ],
)
def test_edits_and_low_frame_rates_are_no_faults(tmp_path, make_pictures):
    assert sample_pictures(tmp_path, make_pictures(), LOSSY | {"g": "25"}).faults == ()


@pytest.mark.parametrize(
    ("options", "expected"), [({"x264-params": "zones=45,74,q=50"}, [("drop", 45, 75)]), ({"crf": "48"}, [])]
)
def test_a_brief_rise_of_the_quantizer_is_a_drop_and_a_constantly_high_one_is_not(tmp_path, options, expected):
    assert_faults(sample_pictures(tmp_path, make_pan(120), LOSSY | options), *expected)
