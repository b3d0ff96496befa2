"""Raw video and frame directories, through the commands, the library and the Python API."""

import pytest
from PIL import Image

import clipjury
from clipjury.backend.library import media
from clipjury.backend.library.file_refresh import refresh_files
from clipjury.backend.library.videos import add_videos
from clipjury.backend.raw_formats import attach_raw_options
from clipjury.backend.workspace.jobs import Progress
from tests.support.command_line import run_cli, run_cli_json
from tests.support.raw_inputs import write_frame_directory, write_raw_video
from tests.support.video_files import make_indexed_frames, read_frame_index, read_info, read_pictures
from tests.support.workspaces import OWNER, seed_feature_cache

FRAME_COUNT = 6
RAW_OPTIONS = {"fps": 12, "size": "320x180"}


def create_frames(workspace, directory, start=0):
    write_frame_directory(directory, make_indexed_frames()[start : start + FRAME_COUNT])
    return seed_feature_cache(workspace, attach_raw_options(directory, {"fps": 12}))


def create_raw_video(workspace, path):
    write_raw_video(path, make_indexed_frames()[:FRAME_COUNT])
    return seed_feature_cache(workspace, attach_raw_options(path, RAW_OPTIONS))


def test_fps_makes_a_frame_directory_one_clip(workspace, tmp_path):
    a, b = create_frames(workspace, tmp_path / "a" / "take"), create_frames(workspace, tmp_path / "b" / "take", 1)
    result = run_cli_json(workspace, "score", a, "--fps", 12)
    assert result["file"] == str(a)
    assert clipjury.score(str(a), 12, workspace=workspace.persistent_directory).score == result["score"]
    assert run_cli_json(workspace, "compare", a, b, "--fps", 12)["b"]["file"] == str(b)
    assert len(run_cli_json(workspace, "compare", a.parent, b.parent, "--fps", 12)["pairs"]) == 1
    assert run_cli_json(workspace, "add", a.parent, b.parent, "--fps", 12)["added"] == 2


def test_without_fps_numbered_images_are_stills_and_the_option_is_named(workspace, tmp_path):
    for path in write_frame_directory(tmp_path / "take", make_indexed_frames()[:2]).iterdir():
        seed_feature_cache(workspace, path)
    result = run_cli(workspace, "score", tmp_path / "take", "--json")
    assert len(result.stdout.splitlines()) == 2
    assert "--fps" in result.stderr


def test_raw_video_needs_its_format_from_options_or_its_name(workspace, tmp_path):
    path = create_raw_video(workspace, tmp_path / "park.yuv")
    assert "--size" in run_cli(workspace, "score", path, exit_code=1).stderr
    options = ["--size", "320x180", "--fps", 12]
    result = run_cli_json(workspace, "score", path, *options, "--reference", path)
    assert result["ssim"] == pytest.approx(1)
    named_path = path.rename(tmp_path / "park_320x180_12.yuv")
    assert run_cli_json(workspace, "score", named_path)["score"] == result["score"]


@pytest.mark.parametrize(
    ("create_input", "name", "copy"),
    [(create_frames, "take", False), (create_raw_video, "park.yuv", False), (create_raw_video, "park.yuv", True)],
)
def test_the_library_remembers_the_format(workspace, tmp_path, create_input, name, copy):
    path = create_input(workspace, tmp_path / name)
    result = add_videos(workspace, OWNER, [path], Progress(), copy=copy)
    file, video = result.files_by_path[path], result.videos_by_path[path]
    assert media.get_file_status(workspace, file, video) is None
    path.rename(path.with_stem("moved"))
    playback_path = media.get_browser_file(workspace, video).path
    assert [read_frame_index(picture) for picture in read_pictures(playback_path)] == list(range(FRAME_COUNT))
    assert read_info(playback_path).fps == pytest.approx(12)


def test_a_changed_frame_is_scored_again_as_part_of_its_clip(workspace, tmp_path):
    path = create_frames(workspace, tmp_path / "take")
    add_videos(workspace, OWNER, [path], Progress())
    Image.fromarray(make_indexed_frames()[9]).save(path / "frame2.png")
    seed_feature_cache(workspace, path)
    assert refresh_files(workspace, OWNER, Progress()) == ["take changed on disk and was scored again."]
