import pickle
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

from clipjury.backend.errors import UnreadableVideoError, UserError
from clipjury.backend.extraction.pipeline import expand_media_paths
from clipjury.backend.files import compute_video_hash, get_stat_signature
from clipjury.backend.raw_formats import RawFormat, attach_raw_options, resolve_raw_format, restore_raw_format
from tests.support.raw_inputs import write_frame_directory, write_raw_video
from tests.support.video_files import compute_distance, make_indexed_frames, read_info, read_pictures


@pytest.mark.parametrize(
    ("name", "fps", "size", "pixel_format"),
    [
        ("park_1920x1080_50.yuv", 50, (1920, 1080), "yuv420p"),
        ("Market2_3840x2160_60fps_10bit_420.YUV", 60, (3840, 2160), "yuv420p10le"),
        ("beauty_1920x1080_420_8bit_120fps.yuv", 120, (1920, 1080), "yuv420p"),
        ("take_2_416x240_10_bit_422_29.97.yuv", Fraction("29.97"), (416, 240), "yuv422p10le"),
        ("src01_444x420_25_qp32.yuv", 25, (444, 420), "yuv420p"),
        ("ducks_take_off_1080p50.yuv", 50, (1920, 1080), "yuv420p"),
        ("foreman_cif_30Hz.yuv", 30, (352, 288), "yuv420p"),
        ("src-720x576-25-uyvy422.yuv", 25, (720, 576), "uyvy422"),
        ("a_640x360p24_yuv444p12.yuv", 24, (640, 360), "yuv444p12le"),
    ],
)
def test_the_format_is_read_from_the_name(tmp_path, name, fps, size, pixel_format):
    assert resolve_raw_format(tmp_path / name) == RawFormat(fps, size, pixel_format)


@pytest.mark.parametrize(
    ("name", "missing"), [("park_50.yuv", "size and frame rate"), ("a_64x64_420.yuv", "frame rate")]
)
def test_a_missing_value_is_named_with_its_option(tmp_path, name, missing):
    with pytest.raises(UnreadableVideoError, match=f"its {missing} must be given.*--size.*--fps.*--pixel-format"):
        resolve_raw_format(tmp_path / name)


@pytest.mark.parametrize("options", [{"fps": 0}, {"fps": "fast"}, {"fps": float("nan")}, {"size": "1080"}])
def test_an_invalid_option_is_refused(options):
    with pytest.raises(UserError, match=f"{next(iter(options))} must be"):
        attach_raw_options("clip.yuv", options)


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv422p10le", "nv12", "uyvy422"])
def test_raw_video_is_read_as_its_options_say(tmp_path, pixel_format):
    pictures = make_indexed_frames()[:5]
    file = write_raw_video(tmp_path / "clip_64x64_10.yuv", pictures, pixel_format)
    path = attach_raw_options(file, {"fps": "30000/1001", "size": (320, 180), "pixel_format": pixel_format})
    assert compute_distance(np.array(read_pictures(pickle.loads(pickle.dumps(path)))), np.array(pictures)) < 3
    info = read_info(path)
    assert info.fps == pytest.approx(30000 / 1001)
    assert compute_video_hash(restore_raw_format(file.rename(tmp_path / "upload"), vars(info))) == compute_video_hash(
        path.with_segments(write_raw_video(file, pictures, pixel_format))
    )


@pytest.mark.parametrize(
    ("options", "message"), [({"size": "320x200"}, "1.80 frames of 320×200"), ({"pixel_format": "yuv"}, "pixel format")]
)
def test_a_format_that_does_not_fit_the_file_is_refused(tmp_path, options, message):
    path = write_raw_video(tmp_path / "clip_320x180_25.yuv", make_indexed_frames()[:2])
    with pytest.raises(UnreadableVideoError, match=message):
        read_info(attach_raw_options(path, options))


def test_frames_play_in_numeric_order(tmp_path):
    pictures = make_indexed_frames()[:12]
    path = attach_raw_options(write_frame_directory(tmp_path / "clip", pictures), {"fps": 8})
    Image.new("RGB", (32, 32)).save(path / "thumbnail.png")
    assert np.array_equal(read_pictures(path), pictures)
    assert read_info(path).seconds == 1.5


def test_a_bad_frame_is_named(tmp_path):
    path = attach_raw_options(write_frame_directory(tmp_path / "clip", make_indexed_frames()[:3]), {"fps": 8})
    Image.new("RGB", (32, 32)).save(path / "frame2.png")
    with pytest.raises(UnreadableVideoError, match=r"different sizes: frame2\.png"):
        read_pictures(path)
    (path / "frame1.png").write_bytes(b"")
    with pytest.raises(UnreadableVideoError, match=r"damaged frame, frame1\.png"):
        read_pictures(path)


def test_a_frame_directory_is_one_input_only_with_a_frame_rate(tmp_path):
    clips = [write_frame_directory(tmp_path / name, make_indexed_frames()[:2]) for name in ("a", "b")]
    (clips[1] / "preview.mp4").touch()
    assert expand_media_paths([attach_raw_options(tmp_path, {"fps": 8})]) == [*clips, clips[1] / "preview.mp4"]
    assert len(expand_media_paths([tmp_path])) == 5


def test_the_hash_and_the_signature_cover_every_frame_and_the_hash_covers_the_rate(tmp_path):
    directory = write_frame_directory(tmp_path / "clip", make_indexed_frames()[:3])
    path = attach_raw_options(directory, {"fps": 8})
    video_hash, signature = compute_video_hash(path), get_stat_signature(path)
    assert compute_video_hash(attach_raw_options(directory, {"fps": 16})) != video_hash
    Image.fromarray(make_indexed_frames()[9]).save(directory / "frame1.png")
    assert compute_video_hash(path) != video_hash
    assert get_stat_signature(path) != signature
