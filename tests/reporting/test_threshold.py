import pandas as pd
import pytest
from PIL import Image

import clipjury
from clipjury.backend.errors import OverwriteError, PermissionDeniedError, UserError
from clipjury.backend.library.search import list_library
from clipjury.backend.library.videos import add_videos
from clipjury.backend.reporting.threshold import ThresholdConfig, split_library
from clipjury.backend.reporting.threshold_export import export_split
from clipjury.backend.workspace.jobs import Progress
from clipjury.backend.workspace.roles import Role
from tests.support.command_line import run_cli, run_cli_json
from tests.support.demo_clips import copy_demo_clip
from tests.support.demo_labels import calibrate_on_mos, import_mos
from tests.support.workspaces import OWNER, create_demo_workspace, seed_feature_cache

CLIP_NAMES = ("bunny_crf23", "bunny_crf43", "signer_crf21", "signer_crf45", "toy_106p")


@pytest.fixture
def workspace(tmp_path):
    """A library of five clips, of which one is a thumbnail, plus a duplicate and a still, beside the demo."""
    workspace, directory = create_demo_workspace(tmp_path / "workspace"), tmp_path / "pile"
    paths = [copy_demo_clip(workspace, name, directory / f"{name}.mp4") for name in CLIP_NAMES]
    (directory / "copy.mp4").write_bytes(paths[0].read_bytes())
    Image.new("RGB", (640, 360), "teal").save(directory / "still.png")
    seed_feature_cache(workspace, directory / "still.png")
    add_videos(workspace, OWNER, [directory], Progress())
    return workspace


def get_reasons(split):
    return {row.file.rpartition("/")[2]: row.reason for row in split.table.itertuples()}


def test_every_file_is_in_one_list_with_the_librarys_score(workspace):
    split = split_library(workspace, OWNER, ThresholdConfig())
    entries = [entry for entry in list_library(workspace, OWNER).entries if not entry.demo]
    expected = {entry.path: (entry.scored.score, entry.scored.low, entry.scored.high) for entry in entries}
    assert {row.file: pytest.approx((row.score, row.low, row.high)) for row in split.table.itertuples()} == expected
    assert split.dropped["score"].max() < split.threshold <= split.kept["score"].min()
    assert split.list_borderline_files("kept")[0]["score"] == split.kept["score"].min()
    assert split.list_borderline_files("dropped")[0]["score"] == split.dropped["score"].max()
    bins = split.compute_histogram()
    assert (sum(item.kept for item in bins), sum(item.count for item in bins)) == (len(split.kept), 7)
    assert split.table["duplicate_of"].dropna().str.endswith("bunny_crf23.mp4").tolist() == [True]


def test_stills_thumbnails_and_changed_files_are_dropped_with_their_reason(workspace, tmp_path):
    assert set(get_reasons(split_library(workspace, OWNER, ThresholdConfig(1))).values()) == {""}
    (tmp_path / "pile/signer_crf21.mp4").write_bytes(b"overwritten")
    split = split_library(workspace, OWNER, ThresholdConfig(1, drop_stills=True, drop_thumbnails=True))
    assert {name: reason for name, reason in get_reasons(split).items() if reason} == {
        "still.png": "still",
        "toy_106p.mp4": "thumbnail",
        "signer_crf21.mp4": "changed",
    }


def test_lower_scores_are_kept_where_lower_is_better(workspace, tmp_path):
    import_mos(workspace, tmp_path, lambda mos: 6 - mos, lower_is_better=True)
    with clipjury.open_workspace(workspace.persistent_directory) as client:
        client.calibrate()
        split = client.filter_videos(search="bunny")
    assert get_reasons(split) == {"bunny_crf23.mp4": "", "bunny_crf43.mp4": "score"}


def test_a_version_pins_the_scores(workspace, tmp_path):
    before = split_library(workspace, OWNER, ThresholdConfig(3))
    calibrate_on_mos(workspace, tmp_path)
    assert not split_library(workspace, OWNER, ThresholdConfig(3)).table["score"].equals(before.table["score"])
    assert split_library(workspace, OWNER, ThresholdConfig(3, version=before.version)).table.equals(before.table)


def test_the_command_writes_both_lists(workspace, tmp_path):
    kept_path, dropped_path = tmp_path / "kept.txt", tmp_path / "dropped.csv"
    result = run_cli_json(workspace, "filter", "--kept", kept_path, "--dropped", dropped_path)
    assert kept_path.read_text().splitlines() == result["kept"]
    assert pd.read_csv(dropped_path)["file"].tolist() == result["dropped"]
    assert f"{len(result['kept'])} of 7 files are kept" in run_cli(workspace, "filter").stdout
    assert "No file matches" in run_cli(workspace, "filter", "--search", "absent").stdout


def test_invalid_requests_write_nothing(workspace, tmp_path):
    split = split_library(workspace, OWNER, ThresholdConfig())
    (existing_path := tmp_path / "notes.txt").write_text("notes")
    with pytest.raises(OverwriteError):
        export_split(split, {"kept": tmp_path / "kept.txt", "dropped": existing_path})
    assert (existing_path.read_text(), (tmp_path / "kept.txt").exists()) == ("notes", False)
    with pytest.raises(UserError, match="outside the scorer's scale"):
        split_library(workspace, OWNER, ThresholdConfig(float("nan")))
    with pytest.raises(PermissionDeniedError):
        split_library(workspace, Role.VISITOR, ThresholdConfig())
