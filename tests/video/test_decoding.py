import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from clipjury.backend.library.demo import DEMO_DIRECTORY
from clipjury.backend.video.masters import cut_clip, read_with_decord, read_with_pyav, write_master
from clipjury.backend.video.media import count_stream_bytes, open_media
from clipjury.backend.video.reader import read_sample
from tests.support.video_files import (
    ALL_WRITERS,
    FPS,
    FRAME_COUNT,
    SAMPLING,
    VP9,
    X264,
    compute_distance,
    load_scene,
    make_indexed_frames,
    read_frame_index,
    read_info,
    read_pictures,
    remux_clip,
    write_animation,
    write_clip,
)


def read_frame_indices(path):
    return [read_frame_index(picture) for picture in read_pictures(path)]


def concatenate_files(paths, destination):
    destination.write_bytes(b"".join(path.read_bytes() for path in paths))
    return destination


@pytest.mark.parametrize("name", ALL_WRITERS)
def test_each_kind_of_file_gives_the_frames_that_a_player_shows(tmp_path, name):
    path = ALL_WRITERS[name](tmp_path / name, make_indexed_frames())
    pictures = read_pictures(path)
    assert [read_frame_index(picture) for picture in pictures] == list(range(FRAME_COUNT))
    expected = make_indexed_frames()[-1][30:]
    assert compute_distance(pictures[-1][30:], expected) < (8 if name == "animated.gif" else 5)
    assert np.abs(pictures[-1][30:].mean(axis=(0, 1)) - expected.mean(axis=(0, 1))).max() < 2.5  # no colour cast
    sample = read_sample(path, SAMPLING)
    info = sample.info
    assert (info.width, info.height, info.frames, info.hdr) == (320, 180, FRAME_COUNT, name.startswith("hdr"))
    assert info.seconds == pytest.approx(FRAME_COUNT / FPS, abs=0.05)
    assert sample.faults == ()


@pytest.mark.parametrize(("height", "matrix"), [(360, "bt601"), (720, "bt709")])
def test_untagged_colour_is_read_as_a_browser_reads_it(tmp_path, height, matrix):
    green = np.full((height, height * 16 // 9, 3), (40, 200, 60), np.uint8)
    path = write_clip(tmp_path / "untagged.mp4", [green] * 2, matrix=matrix, tagged=False)
    assert compute_distance(read_pictures(path)[0], green) < 1.5


def test_a_trim_without_re_encoding_starts_where_it_was_cut(tmp_path):
    trimmed = remux_clip(
        write_clip(tmp_path / "whole.mp4", make_indexed_frames()), tmp_path / "trimmed.mp4", skip_seconds=27 / FPS
    )
    assert read_frame_indices(trimmed) == list(range(27, FRAME_COUNT))


def test_joined_transport_streams_play_one_after_the_other(tmp_path):
    halves = [write_clip(tmp_path / f"{start}.ts", make_indexed_frames()[start : start + 30]) for start in (0, 30)]
    assert read_frame_indices(concatenate_files(halves, tmp_path / "joined.ts")) == list(range(FRAME_COUNT))


@pytest.mark.parametrize("sizes", [[(160, 90), (320, 180)], [(320, 180), (160, 90)]])
def test_a_recording_that_changes_size_is_displayed_at_its_largest(tmp_path, sizes):
    parts = [write_clip(tmp_path / f"{width}.ts", make_indexed_frames(width, height)[:20]) for width, height in sizes]
    path = concatenate_files(parts, tmp_path / "joined.ts")
    pictures = read_pictures(path)
    assert {picture.shape for picture in pictures} == {(180, 320, 3)}
    assert np.array_equal(pictures[20 * sizes.index((320, 180))], read_pictures(tmp_path / "320.ts")[0])
    assert (read_info(path).width, read_info(path).height) == (320, 180)


def test_lost_packets_do_not_make_a_stream_unreadable(tmp_path):
    path = write_clip(tmp_path / "lossy.ts", make_indexed_frames())
    data = path.read_bytes()
    gap_start = len(data) // 188 // 2 * 188
    path.write_bytes(data[:gap_start] + data[gap_start + 188 * 20 :])
    indices = read_frame_indices(path)
    assert (indices[:20], indices[-20:]) == (list(range(20)), list(range(40, FRAME_COUNT)))


@pytest.mark.parametrize(
    ("name", "codec", "options", "pixel_format"),
    [
        ("png.mov", "png", {}, "rgba"),
        ("qtrle.mov", "qtrle", {}, "argb"),
        ("prores.mov", "prores_ks", {"profile": "4"}, "yuva444p10le"),
        ("vp9.webm", "libvpx-vp9", VP9, "yuva420p"),
        ("animated.png", None, None, None),
    ],
)
def test_alpha_is_composited_on_black_in_every_format(tmp_path, name, codec, options, pixel_format):
    alpha = np.broadcast_to(np.linspace(0, 255, 320).astype(np.uint8), (180, 320))
    pictures = [np.dstack([picture, alpha]) for picture in load_scene()[:3]]
    if codec:
        write_clip(tmp_path / name, pictures, codec, options, pixel_format)
    else:
        write_animation(tmp_path / name, pictures)
    expected = load_scene()[2] * (alpha[..., None] / 255)
    assert compute_distance(read_pictures(tmp_path / name)[2], expected) < 2


def test_the_bitrate_counts_only_the_video_stream(tmp_path):
    silent = write_clip(tmp_path / "silent.mkv", make_indexed_frames())
    with av.open(silent) as source, av.open(tmp_path / "audio.mkv", "w") as output:
        video, audio = output.add_stream_from_template(source.streams.video[0]), output.add_stream("pcm_s16le", 48000)
        samples = av.AudioFrame.from_ndarray(np.zeros((1, 2 * 96000), np.int16), "s16", "stereo")
        samples.sample_rate, samples.pts = 48000, 0
        output.mux(audio.encode(samples))
        for packet in source.demux():
            if packet.size:
                packet.stream = video
                output.mux(packet)
    assert (tmp_path / "audio.mkv").stat().st_size > silent.stat().st_size + 300_000
    assert count_stream_bytes(tmp_path / "audio.mkv") == pytest.approx(silent.stat().st_size, rel=0.02)
    assert read_info(tmp_path / "audio.mkv").kilobits_per_second == read_info(silent).kilobits_per_second


def test_a_variable_frame_rate_keeps_its_times(tmp_path):
    ticks = [*range(30), *range(30, 180, 5)]
    path = write_clip(tmp_path / "vfr.mp4", make_indexed_frames(), ticks=ticks)
    with open_media(path) as media:
        assert media.times[:-1] == pytest.approx(np.array(ticks) / FPS)
    assert read_frame_indices(path) == list(range(FRAME_COUNT))


def test_a_recording_that_holds_its_last_frame_is_not_called_incomplete(tmp_path):
    source = write_clip(tmp_path / "slides.webm", make_indexed_frames()[:4], "libvpx-vp9", VP9, ticks=[0, 1, 2, 100])
    data = source.read_bytes()
    duration_offset = data.index(b"\x44\x89\x88") + 3  # Matroska's Duration, in milliseconds
    source.write_bytes(data[:duration_offset] + struct.pack(">d", 6000) + data[duration_offset + 8 :])
    assert read_info(source).frames == 4


def test_interlaced_video_loses_its_combing(tmp_path):
    panning = [np.roll(load_scene()[0], 6 * index, axis=1) for index in range(20)]
    fields = zip(panning[::2], panning[1::2], strict=True)
    woven = [np.where(np.arange(180)[:, None, None] % 2, bottom, top) for top, bottom in fields]
    path = write_clip(tmp_path / "i.mp4", woven, options=X264 | {"flags": "+ildct+ilme"}, filters=["setfield=tff"])
    assert read_info(path).interlaced
    assert compute_distance(read_pictures(path)[4], panning[8]) < 0.6 * compute_distance(woven[4], panning[8])


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp", "tiff", "bmp", "avif"])
def test_a_still_is_a_video_of_one_frame(tmp_path, suffix):
    Image.fromarray(load_scene()[0]).save(tmp_path / f"still.{suffix}", quality=98 if suffix != "tiff" else None)
    assert read_info(tmp_path / f"still.{suffix}").frames == 1
    assert compute_distance(read_pictures(tmp_path / f"still.{suffix}")[0], load_scene()[0]) < 4


def test_a_photo_is_turned_as_its_exif_says(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(load_scene()[0])).save(tmp_path / "phone.jpg", exif=exif, quality=98)
    assert compute_distance(read_pictures(tmp_path / "phone.jpg")[0], load_scene()[0]) < 4


def test_sixteen_bit_grey_is_not_clipped(tmp_path):
    Image.fromarray(np.full((32, 32), 0x4000, np.uint16)).save(tmp_path / "grey.png")
    assert (read_pictures(tmp_path / "grey.png")[0] == 64).all()


@pytest.mark.parametrize(("white_level", "dtype"), [(1, np.float32), (255, np.float32), (65535, np.int32)])
def test_float_and_integer_grey_tiffs_match_their_8_bit_copy(tmp_path, white_level, dtype):
    grey = load_scene()[0][..., 1]
    Image.fromarray((grey / 255 * white_level).astype(dtype)).save(tmp_path / "grey.tif")
    assert np.array_equal(read_pictures(tmp_path / "grey.tif")[0][..., 0], grey)


@pytest.mark.parametrize("name", ["видео 動画 é.mp4", "take%03d.png", "pipe,0;=.mp4", "-i", "no extension"])
def test_a_file_may_be_called_anything(tmp_path, name):
    write_clip(tmp_path / "plain.mp4", make_indexed_frames()[:8]).rename(tmp_path / name)
    assert read_info(tmp_path / name).frames == 8


def test_decord_and_pyav_read_a_master_alike(tmp_path):
    pytest.importorskip("decord", reason="decord has no build for this platform")
    clip = cut_clip(DEMO_DIRECTORY / "toy_crf24.mp4", 0.5)
    write_master(clip, tmp_path / "master.mp4")
    for read in (read_with_decord, read_with_pyav):
        decoded = read(tmp_path / "master.mp4")
        assert np.array_equal(decoded.frames, clip.frames)
        assert decoded.fps == clip.fps == Fraction(30)
