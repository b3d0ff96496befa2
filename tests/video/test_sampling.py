import pickle
import subprocess
import sys

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clipjury.backend.video import reader, spool
from clipjury.backend.video.isolation import iterate_in_subprocess
from clipjury.backend.video.key_frames import plan_windows
from clipjury.backend.video.reader import read_sample, read_sample_in_subprocess
from clipjury.backend.video.sample import Sampling
from tests.support.synthetic_clips import add_bars, add_fades, load_canvas, make_pan, sample_pictures
from tests.support.video_files import (
    SAMPLING,
    VP9,
    compute_distance,
    load_scene,
    make_indexed_frames,
    read_frame_index,
    stamp_frame_index,
    write_clip,
)

LOSSLESS = {"qp": "0", "preset": "ultrafast"}


def stack_views(sample):
    return np.stack([segment.mosaics for segment in sample.segments])


def get_weights(sample):
    return [segment.weight for segment in sample.segments]


def test_key_pictures_depend_on_time_on_screen_not_on_frame_numbers(tmp_path):
    pictures = make_pan(75)
    expected = sample_pictures(tmp_path, pictures, LOSSLESS)
    doubled = [picture for picture in pictures for _ in range(2)]
    ticks = [*range(0, 80, 2), *range(80, 150)]
    for sample in (
        sample_pictures(tmp_path, doubled, LOSSLESS, fps=60),
        sample_pictures(tmp_path, [doubled[tick] for tick in ticks], LOSSLESS, fps=60, ticks=ticks),
    ):
        assert np.array_equal(stack_views(sample), stack_views(expected))
        assert get_weights(sample) == pytest.approx(get_weights(expected), abs=0.01)
        assert compute_distance(sample.thumbnail, expected.thumbnail) < 0.1


@pytest.mark.parametrize("bars", [(30, 30, 0, 0), (0, 0, 200, 200), (16, 44, 0, 0), (20, 20, 34, 34)])
def test_bars_are_cropped_exactly(tmp_path, bars):
    expected = sample_pictures(tmp_path, make_pan(20), LOSSLESS, pixel_format="yuv444p")
    sample = sample_pictures(tmp_path, add_bars(make_pan(20), *bars), LOSSLESS, pixel_format="yuv444p")
    # Chroma subsampling lets the bars tint the edge. A crop that is one pixel off differs by several levels.
    assert compute_distance(stack_views(sample), stack_views(expected)) < 0.3
    assert compute_distance(sample.thumbnail, expected.thumbnail) < 4


def make_spotlight():
    rows, columns = np.ogrid[-90:90, -160:160]
    return [picture * (np.hypot(rows, columns) < 60)[..., None] for picture in make_pan(5)]


@pytest.mark.parametrize("make_pictures", [make_spotlight, lambda: add_bars(make_pan(5), top=40)])
def test_a_dark_scene_and_a_single_bar_are_not_cropped(tmp_path, make_pictures):
    assert sample_pictures(tmp_path, make_pictures()).segments[0].whole[:16].max() < 8


def test_no_key_frame_lies_in_a_fade_or_in_black(tmp_path):
    sample = sample_pictures(tmp_path, add_fades(make_pan(60), 22))
    assert [22 / 30 <= segment.seconds < 38 / 30 for segment in sample.segments] == [True, True]
    pictures = make_pan(120)
    pictures[30:60] = [np.zeros_like(pictures[0])] * 30
    assert [segment.whole.mean() > 50 for segment in sample_pictures(tmp_path, pictures).segments] == [True] * 4


def test_each_shot_gets_a_key_frame_and_its_share_of_the_weight(tmp_path):
    pictures = make_pan(120)
    pictures[48:66] = [255 - picture for picture in pictures[48:66]]
    weights = [
        segment.weight for segment in sample_pictures(tmp_path, pictures).segments if 1.6 < segment.seconds < 2.2
    ]
    assert weights == [pytest.approx(18 / 120, abs=0.01)]


def test_an_rgb_copy_with_repeated_chroma_gives_the_pictures_of_its_source(tmp_path):
    source = write_clip(tmp_path / "source.mp4", make_pan(5))
    with av.open(source) as container:
        pictures = [frame.to_ndarray(format="rgb24") for frame in container.decode()]  # FFmpeg's default conversion
    copy = write_clip(tmp_path / "copy.mov", pictures, "png", {}, "rgb24", tagged=False)
    difference = stack_views(read_sample(copy, SAMPLING)).astype(float) - stack_views(read_sample(source, SAMPLING))
    assert difference.std(axis=(0, 1, 2, 3)).max() < 0.8


def test_runs_are_kept_only_on_request(tmp_path):
    path = write_clip(tmp_path / "clip.mp4", make_indexed_frames(), fps=30)
    assert read_sample(path, Sampling(0, 128)).segments[0].run.shape == (0, 224, 224, 3)
    segment = read_sample(path, Sampling(4, 224)).segments[1]
    key_index = read_frame_index(segment.whole)
    assert [read_frame_index(picture) for picture in segment.run] == list(range(key_index - 3, key_index + 1))


@pytest.mark.parametrize("size", [(321, 181), (180, 320), (16, 16), (640, 16)])
def test_odd_and_portrait_sizes_are_kept(tmp_path, size):
    sample = read_sample(write_clip(tmp_path / "odd.webm", load_scene(*size)[:9], "libvpx-vp9", VP9), SAMPLING)
    assert (sample.info.width, sample.info.height) == size
    assert all(np.isfinite(np.r_[segment.metrics, segment.detail, sample.motion]).all() for segment in sample.segments)


@pytest.mark.parametrize(("frame_count", "key_count"), [(1, 1), (2, 2), (3, 2), (56, 2), (57, 4)])
def test_short_videos_are_read(tmp_path, frame_count, key_count):
    sample = read_sample(write_clip(tmp_path / "short.mp4", make_indexed_frames()[:frame_count]), SAMPLING)
    assert (sample.info.frames, len(sample.segments)) == (frame_count, key_count)
    assert sum(get_weights(sample)) == pytest.approx(1)
    assert np.isfinite(sample.motion).all()


@settings(derandomize=True, deadline=None)
@given(duration=st.floats(0.001, 12 * 3600))
def test_candidates_lie_in_the_video_in_order_and_in_small_windows(duration):
    windows = plan_windows(duration, 4)
    times = np.concatenate(windows).ravel()
    assert times[0] > 0 and times[-1] < duration and (np.diff(times) >= 0).all()
    assert all(2 <= len(window) <= 4 for window in windows)


def test_a_long_video_has_a_key_frame_at_least_every_ten_seconds(tmp_path):
    pictures = (stamp_frame_index(load_scene(224, 128)[index % 60], index) for index in range(250))
    sample = read_sample(write_clip(tmp_path / "long.mp4", pictures, fps=2), SAMPLING)
    seconds = np.array([segment.seconds for segment in sample.segments])
    assert np.diff([0, *seconds, 125]).max() <= 10
    assert [read_frame_index(segment.whole) for segment in sample.segments] == (seconds * 2).astype(int).tolist()
    assert sum(get_weights(sample)) == pytest.approx(1)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_memory_does_not_grow_with_the_duration(tmp_path):
    def measure_peak_megabytes(frame_count):
        path = write_clip(tmp_path / "clip.mp4", [load_canvas()] * frame_count, options={"preset": "ultrafast"}, fps=1)
        script = (
            "import sys, pathlib; from clipjury.backend.video import reader, sample\n"
            "reader.read_sample(pathlib.Path(sys.argv[1]), sample.Sampling(0, 768))\n"
            "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        )
        return int(subprocess.check_output([sys.executable, "-c", script, path])) / 1000

    assert measure_peak_megabytes(500) < measure_peak_megabytes(100) + 30  # its segments alone take 110 MB more


def test_a_spooled_list_keeps_its_items_on_disk_and_through_pickling(monkeypatch):
    monkeypatch.setattr(spool, "MAX_MEMORY_BYTES", 100)
    items, expected = spool.SpooledList(), [str(index) * 50 for index in range(5)]
    for item in expected:
        items.append(item)
        assert items[0] == expected[0]
    assert (list(items), items[-2:]) == (expected, expected[-2:])
    assert pickle.loads(pickle.dumps(items)) == tuple(expected)


def test_progress_is_reported_and_can_cancel(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "PROGRESS_INTERVAL_SECONDS", 0)
    path, reports = write_clip(tmp_path / "clip.mp4", make_pan(5)), []
    read_sample(path, SAMPLING, lambda *report: reports.append(report))
    assert np.array(reports) == pytest.approx(np.array([(index / 25, 0.2) for index in range(1, 6)]))
    with pytest.raises(ZeroDivisionError):
        read_sample(path, SAMPLING, lambda decoded_seconds, _: decoded_seconds / 0)


def test_a_worker_process_gives_the_same_sample_after_a_cancelled_task(tmp_path):
    items = iterate_in_subprocess(60, range, 10**9)
    assert [next(items), next(items)] == [0, 1]
    items.close()
    path = write_clip(tmp_path / "clip.mp4", make_pan(5))
    assert np.array_equal(
        stack_views(read_sample_in_subprocess(path, SAMPLING)), stack_views(read_sample(path, SAMPLING))
    )
