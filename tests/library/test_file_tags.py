"""Tags belong to a file. Features and labels belong to its content."""

import shutil
from pathlib import Path

import pytest
from sqlalchemy import update

from clipjury.backend.errors import UserError
from clipjury.backend.library import media, videos
from clipjury.backend.library.pair_order import PairFilter, list_ordered_pairs
from clipjury.backend.library.selection import select_file_ids
from clipjury.backend.reporting.leaderboard import build_leaderboard
from clipjury.backend.scoring.registry import load_active_scorer
from clipjury.backend.workspace.jobs import Progress
from clipjury.db.tables import Score
from clipjury.db.videos import bump_library_revision
from tests.support.encodes import LADDER_PATTERN, add_directory, get_boards, list_entries, write_ladders, write_variant
from tests.support.workspaces import OWNER, import_label_text


@pytest.fixture
def runs(workspace, tmp_path):
    """The systems old and new, on three sources of which two are byte-identical."""
    directory = tmp_path / "runs"
    for source, clip in {"a": "bunny_crf43", "b": "toy_crf24", "c": "steel_crf21"}.items():
        write_variant(workspace, directory / "old" / f"{source}.mp4", clip)
    shutil.copytree(directory / "old", directory / "new")
    write_variant(workspace, directory / "new" / "a.mp4", "bunny_crf23")
    return directory


def get_tags(workspace):
    return {"/".join(Path(entry.path).parts[-2:]): entry.tags for entry in list_entries(workspace)}


def test_identical_files_count_for_both_systems_and_share_labels(workspace, runs, tmp_path):
    result = add_directory(workspace, runs)
    assert (result.added, result.duplicates, result.layout_tagged_count) == (4, 2, 6)
    import_label_text(workspace, tmp_path / "t" / "mos.csv", "file,mos\nnew/a,5\nold/a,1\nold/b,4\nnew/c,3\n")
    import_label_text(workspace, tmp_path / "t" / "votes.csv", "a,b,winner\nnew/a,old/a,a\n")
    boards = get_boards(workspace)
    assert list(boards) == ["model", "ratings", "votes"]
    for board in boards.values():
        assert [(row.system, row.sources) for row in board.standings] == [("new", 3), ("old", 3)]
        assert (board.win_rates[0][1], board.winner) == (pytest.approx(2 / 3), None)
    assert len(list_ordered_pairs(workspace, OWNER, load_active_scorer(workspace), PairFilter())) == 1


def test_content_stays_until_its_last_file_is_removed(workspace, runs, tmp_path):
    files = add_directory(workspace, runs).files_by_path
    import_label_text(workspace, tmp_path / "t" / "mos.csv", "file,mos\nold/b,4\nold/a,1\n")
    new_id, old_id = (files[runs / system / "b.mp4"].id for system in ("new", "old"))
    assert [videos.count_labels(workspace, OWNER, ids) for ids in ([new_id], [new_id, old_id])] == [0, 1]
    videos.set_removed(workspace, OWNER, [new_id], True)
    (entry,) = list_entries(workspace, "source=b")
    assert (entry.system, list(entry.other_scores.values())) == ("old", [4])
    assert media.get_visible_video(workspace, OWNER, entry.hash).system == "old"


def test_playback_uses_an_identical_file_if_the_primary_one_is_gone(workspace, runs):
    video = add_directory(workspace, runs).videos_by_path[runs / "new" / "b.mp4"]
    (runs / "new" / "b.mp4").unlink()
    assert media.locate_original(workspace, video) == runs / "old" / "b.mp4"


@pytest.mark.parametrize("pattern", [None, "{system}/{source}"])
def test_adding_again_keeps_removals_and_typed_tags(workspace, runs, pattern):
    files = add_directory(workspace, runs, pattern).files_by_path
    videos.set_removed(workspace, OWNER, [files[runs / "old" / "a.mp4"].id], True)
    videos.tag_videos(workspace, OWNER, [files[runs / "old" / "b.mp4"].id], {"system": "typed", "source": ""})
    expected_tags = get_tags(workspace)
    for path in runs.rglob("*.mp4"):
        path.touch()
    assert add_directory(workspace, runs, pattern).removed == 1
    assert get_tags(workspace) == expected_tags and expected_tags["old/b.mp4"] == {"system": "typed"}
    add_directory(workspace, runs.rename(runs.with_name("moved")), pattern)
    assert get_tags(workspace) == expected_tags


def test_a_corrected_pattern_replaces_the_earlier_patterns_tags(workspace, runs):
    add_directory(workspace, runs, "{source}/{system}")
    assert add_directory(workspace, runs, "{system}/{source}").retagged == 6
    assert get_tags(workspace)["old/b.mp4"] == {"system": "old", "source": "b"}


def test_a_file_that_is_encoded_again_keeps_its_tags_and_never_its_old_score(workspace, runs):
    file = add_directory(workspace, runs).files_by_path[runs / "new" / "a.mp4"]
    videos.tag_videos(workspace, OWNER, [file.id], {"note": "typed"})
    shutil.copyfile(runs / "old" / "a.mp4", runs / "new" / "a.mp4")
    (runs / "new" / "b.mp4").touch()
    stale = build_leaderboard(workspace, OWNER)
    assert (stale.changed_files, stale.boards[0].standings[0].sources) == (1, 2) and "a.mp4 changed" in stale.notes[0]
    refreshed = build_leaderboard(workspace, OWNER, progress=Progress())
    assert refreshed.notes == ["a.mp4 changed on disk and was scored again."]
    assert (refreshed.boards[0].standings[0].sources, refreshed.boards[0].win_rates[0][1]) == (3, 0.5)
    assert get_tags(workspace)["new/a.mp4"] == {"system": "new", "source": "a", "note": "typed"}


def test_bitrates_of_one_scene_are_one_source_without_a_pattern(workspace, tmp_path):
    add_directory(workspace, write_ladders(workspace, tmp_path / "encodes", {"x264": 1, "x265": 0.6}))
    assert {entry.source for entry in list_entries(workspace)} == {"old_town_0", "old_town_1", "toy"}


def test_shards_with_equal_names_are_not_systems(workspace, tmp_path):
    for shard, clips in {"shard0": ("toy_crf24", "bunny_crf23"), "shard1": ("steel_crf21", "signer_crf21")}.items():
        for index, clip in enumerate(clips):
            write_variant(workspace, tmp_path / "pile" / shard / f"{index}.mp4", clip)
    assert "different scenes" in add_directory(workspace, tmp_path / "pile").summary
    assert [entry.tags for entry in list_entries(workspace)] == [{}] * 4


def test_files_are_found_by_any_tag_fault_and_cause(workspace, tmp_path):
    add_directory(workspace, write_ladders(workspace, tmp_path / "encodes", {"x264": 1, "x265": 0.6}), LADDER_PATTERN)
    entries = list_entries(workspace, "crf=22 system=x265")
    assert [entry.tags["crf"] for entry in entries] == ["22"] * 3 and list_entries(workspace, "crf=2") == []
    with workspace.write_transaction() as session:
        session.execute(update(Score).values(faults=[], shake_loss=0))
        fault = {"kind": "frozen", "start": 0, "end": 1}
        session.execute(update(Score).filter_by(video_id=entries[0].video_id).values(faults=[fault], shake_loss=0.5))
        bump_library_revision(session)
    for query in ({"fault": "frozen"}, {"cause": "shake"}):
        assert [(entry.id, entry.faults) for entry in list_entries(workspace, **query)] == [(entries[0].id, ["frozen"])]
    assert list_entries(workspace, fault="black") == []


def test_files_are_selected_by_path_and_search(workspace, runs):
    add_directory(workspace, runs)
    assert len(select_file_ids(workspace, OWNER, [runs / "old"])) == 3
    assert len(select_file_ids(workspace, OWNER, [runs / "old", Path("new/a.mp4")], "source=a")) == 2
    for paths, search, message in (
        ([], " ", "No videos"),
        ([Path("a.mp4")], "", "2 files"),
        ([runs / "ol"], "", "No video"),
    ):
        with pytest.raises(UserError, match=message):
            select_file_ids(workspace, OWNER, paths, search)
