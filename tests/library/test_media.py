"""Finding a video's file after it was moved, overwritten or uploaded."""

import pytest

from clipjury.backend.errors import UserError
from clipjury.backend.library import media, videos
from clipjury.backend.library.demo import DEMO_DIRECTORY
from clipjury.backend.workspace.jobs import Progress
from tests.support.encodes import add_directory, list_entries
from tests.support.video_files import ALL_WRITERS, make_indexed_frames
from tests.support.workspaces import OWNER, seed_feature_cache


@pytest.fixture
def path(workspace, clips):
    add_directory(workspace, clips / "toy_106p.mp4")
    return clips / "toy_106p.mp4"


def locate_only_video(workspace):
    (entry,) = list_entries(workspace)
    return media.locate_original(workspace, media.get_visible_video(workspace, OWNER, entry.hash))


def get_statuses(workspace):
    return [(entry.name, entry.file_status) for entry in list_entries(workspace)]


def test_a_file_that_was_moved_nearby_is_found_by_its_hash(workspace, path):
    (path.parent / "old").mkdir()
    moved_path = path.rename(path.parent / "old" / "renamed.mp4")
    assert get_statuses(workspace) == [("toy_106p.mp4", "missing")]
    assert locate_only_video(workspace) == moved_path
    assert get_statuses(workspace) == [("renamed.mp4", None)]


def test_a_file_that_was_moved_far_is_missing_until_it_is_added_again(workspace, path, tmp_path_factory):
    moved_path = path.rename(tmp_path_factory.mktemp("far") / "renamed.mp4")
    with pytest.raises(UserError, match=r"toy_106p\.mp4 is missing"):
        locate_only_video(workspace)
    assert add_directory(workspace, moved_path).added == 0
    assert locate_only_video(workspace) == moved_path


def test_an_overwritten_file_is_never_played_as_its_old_content(workspace, path):
    path.write_bytes((DEMO_DIRECTORY / "bunny_crf23.mp4").read_bytes())
    with pytest.raises(UserError, match=r"toy_106p\.mp4 has changed"):
        locate_only_video(workspace)
    assert get_statuses(workspace) == [("toy_106p.mp4", "changed")]
    add_directory(workspace, path)
    assert locate_only_video(workspace) == path


def test_uploads_outlive_their_files_and_get_a_copy_if_browsers_need_one(workspace, clips):
    hevc_path = seed_feature_cache(workspace, ALL_WRITERS["hevc.mp4"](clips / "hevc.mp4", make_indexed_frames()[:10]))
    paths = [clips / "toy_106p.mp4", hevc_path]
    uploads = videos.add_videos(workspace, OWNER, paths, Progress(), copy=True).videos_by_path
    for path in paths:
        path.unlink()
    assert [media.prepare_playback(workspace, uploads[path]).is_copy for path in paths] == [False, True]
    played_path = media.get_browser_file(workspace, uploads[paths[0]]).path
    assert played_path.read_bytes() == (DEMO_DIRECTORY / "toy_106p.mp4").read_bytes()
