import os
import socket
import struct
import time
import wave
from pathlib import Path

import pytest
from PIL import Image

from clipjury.backend.errors import UnreadableVideoError
from clipjury.backend.library.demo import DEMO_DIRECTORY
from clipjury.backend.video.isolation import run_in_subprocess
from clipjury.backend.video.media import check_header
from clipjury.backend.video.reader import read_sample
from tests.support.video_files import ALL_WRITERS, SAMPLING, load_scene, make_indexed_frames, write_clip


def get_error_message(path):
    with pytest.raises(UnreadableVideoError) as error:
        read_sample(path, SAMPLING)
    assert "\n" not in str(error.value)
    return str(error.value)


def truncate_file(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10 | 1])
    return path


@pytest.mark.parametrize(
    "name", ["h264.mp4", "h264.mkv", "h264.ts", "vp9.webm", "mpeg4.avi", "raw.y4m", "animated.gif", "animated.webp"]
)
def test_a_truncated_file_is_called_incomplete(tmp_path, name):
    assert "incomplete" in get_error_message(truncate_file(ALL_WRITERS[name](tmp_path / name, make_indexed_frames())))


def test_a_truncated_file_with_its_index_says_how_much_is_there(tmp_path):
    path = write_clip(tmp_path / "web.mp4", make_indexed_frames(), container_options={"movflags": "faststart"})
    assert "of its 60 frames" in get_error_message(truncate_file(path))


def test_a_truncated_photo_is_refused(tmp_path):
    Image.fromarray(load_scene()[0]).save(tmp_path / "photo.jpg")
    assert "incomplete" in get_error_message(truncate_file(tmp_path / "photo.jpg"))


@pytest.mark.parametrize(("content", "cause"), [(b"", "is empty"), (b"file,mos\na.mp4,3\n" * 99, "not a video")])
def test_what_is_no_video_says_so(tmp_path, content, cause):
    (tmp_path / "clip.mp4").write_bytes(content)
    assert cause in get_error_message(tmp_path / "clip.mp4")


def test_sound_alone_says_so(tmp_path):
    with wave.open(str(tmp_path / "song.mp4"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))
    assert "sound but no video" in get_error_message(tmp_path / "song.mp4")


@pytest.mark.parametrize(
    "playlist",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{url}\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\nreal.ts\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile real.ts\n",
        '<?xml version="1.0"?><MPD profiles="urn:mpeg:dash:profile:isoff-live:2011"><BaseURL>{url}</BaseURL></MPD>',
    ],
)
@pytest.mark.parametrize("name", ["list.m3u8", "list.mp4"])
def test_a_playlist_is_never_followed(tmp_path, monkeypatch, playlist, name):
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "real.ts", make_indexed_frames()[:8])
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        (tmp_path / name).write_text(playlist.format(url=f"http://127.0.0.1:{server.getsockname()[1]}/real.ts"))
        assert "playlist" in get_error_message(tmp_path / name)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_video_of_thirteen_hours_is_refused_by_its_header(tmp_path):
    path = write_clip(tmp_path / "long.mkv", make_indexed_frames()[:3], fps=1, ticks=[0, 1, 13 * 3600])
    with pytest.raises(UnreadableVideoError, match="past the limit of 12"):
        check_header(path)


def test_a_huge_picture_is_refused_before_it_is_decoded(tmp_path):
    Image.new("RGB", (16, 16)).save(tmp_path / "huge.bmp")
    header = bytearray((tmp_path / "huge.bmp").read_bytes())
    header[18:26] = struct.pack("<ii", 20000, 20000)
    (tmp_path / "huge.bmp").write_bytes(header)
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W16000 H9000 F25:1 C420\nFRAME\n")
    assert "past the limit of 100 megapixels" in get_error_message(tmp_path / "huge.bmp")
    assert "past the limit of 100 megapixels" in get_error_message(tmp_path / "huge.y4m")


@pytest.mark.parametrize(
    ("timeout_seconds", "call", "cause"), [(60, (os._exit, 139), "crashed"), (0.5, (time.sleep, 60), "stalled")]
)
def test_a_decoder_that_dies_or_hangs_costs_one_file(timeout_seconds, call, cause):
    with pytest.raises(UnreadableVideoError, match=cause):
        run_in_subprocess(timeout_seconds, *call)
    assert run_in_subprocess(60, read_sample, DEMO_DIRECTORY / "toy_106p.mp4", SAMPLING).info.frames == 90


def test_the_worker_does_not_need_the_class_of_the_string_that_a_path_was_built_from():
    class UploadName(str):
        pass

    assert run_in_subprocess(60, os.fspath, Path(UploadName("clip.mp4"))) == "clip.mp4"
