"""Adding, searching and removing videos, and who may do so."""

import sys

import pytest

from clipjury.backend.errors import PermissionDeniedError
from clipjury.backend.labels.importer import import_labels
from clipjury.backend.labels.video_matching import LabelFile
from clipjury.backend.library import videos
from clipjury.backend.library.demo import prepare_library
from clipjury.backend.library.file_refresh import refresh_files
from clipjury.backend.library.search import LibraryQuery, list_library
from clipjury.backend.library.selection import select_file_ids
from clipjury.backend.reporting.report import build_report
from clipjury.backend.scoring import compare, versions
from clipjury.backend.scoring.score_files import score_files
from clipjury.backend.training import calibrate, self_training
from clipjury.backend.training.evaluate import EvaluationProtocol, evaluate_scorer
from clipjury.backend.workspace.jobs import JobCancelledError, Progress
from clipjury.backend.workspace.roles import Role
from tests.support.encodes import add_directory, list_entries, write_variant
from tests.support.workspaces import OWNER, import_label_text


def test_demo_ranks_each_scenes_encodes_by_crf_and_its_best_encode_first(demo):
    for source in ("bunny", "signer", "steel", "toy"):
        versions = [entry.name.split("_")[1] for entry in list_entries(demo, f"source={source}")]
        encodes = [version for version in versions if version.startswith("crf")]
        assert encodes == sorted(encodes) and versions[0] == encodes[0]


def test_adding_is_idempotent_and_continues_after_an_unreadable_file(workspace, clips):
    (clips / "broken.mp4").write_text("not a video")
    (clips / "._toy_106p.mp4").write_text("left by macOS")
    first, second = (add_directory(workspace, clips) for _ in range(2))
    assert (first.added, first.layout_tagged_count, second.added, second.already_there) == (16, 0, 0, 16)
    assert [failure.error for failure in first.failures] == ["broken.mp4 is not a video or image in a known format."]


@pytest.mark.skipif(sys.platform != "linux", reason="other platforms refuse such a name")
def test_a_name_that_is_not_utf8_fails_only_its_own_file(workspace, clips):
    (clips / "bunny_240p.mp4").rename(clips / "caf\udce9.mp4")
    result = add_directory(workspace, clips)
    assert (result.added, len(result.failures)) == (15, 1)


def test_cancelling_keeps_the_added_files_with_their_scores(workspace, clips):
    class CancellingProgress(Progress):
        def report(self, status):
            if status.completed_count == 9:
                self.cancel()
            super().report(status)

    with pytest.raises(JobCancelledError):
        videos.add_videos(workspace, OWNER, [clips], CancellingProgress())
    assert [bool(entry.scored) for entry in list_entries(workspace)] == [True] * 9


def test_an_unchanged_file_is_not_read_again_but_takes_new_tags(workspace, clips, monkeypatch):
    add_directory(workspace, clips)
    monkeypatch.setattr("clipjury.backend.extraction.tasks.compute_video_hash", None)
    add_directory(workspace, clips, "{source}_{system}")
    assert {entry.source for entry in list_entries(workspace)} == {"bunny", "signer", "steel", "toy"}


def test_library_is_searched_sorted_and_paged(demo):
    def list_names(query, page_size=None):
        return [entry.name.removesuffix(".mp4") for entry in list_library(demo, OWNER, query, page_size).entries]

    assert list_names(LibraryQuery("TOY bitrate")) == ["toy_crf24", "toy_crf39"]
    assert list_names(LibraryQuery("%")) == list_names(LibraryQuery("t_y")) == []
    assert list_names(LibraryQuery(order="bitrate", descending=False))[0] == "signer_crf45"
    assert list_names(LibraryQuery(order="name", descending=False, page=99), page_size=5) == ["toy_shaky"]
    (entry,) = list_entries(demo, "toy_crf24")
    assert entry.rank == list_names(LibraryQuery()).index("toy_crf24") + 1
    videos.tag_videos(demo, OWNER, [entry.id], {"prompt": "Été à Paris", "system": ""})
    assert [(match.id, match.system) for match in list_entries(demo, "été")] == [(entry.id, None)]


def test_labels_of_a_removed_video_do_not_count_until_it_is_restored(demo, tmp_path):
    import_label_text(demo, tmp_path / "t" / "labels.csv", "file,mos\ntoy_106p,1\ntoy_crf24,4\n")
    file_ids = [entry.id for entry in list_entries(demo)]
    assert videos.count_labels(demo, OWNER, file_ids) == 2
    videos.set_removed(demo, OWNER, file_ids, True)
    prepare_library(demo, Progress())
    assert (list_entries(demo), calibrate.count_question_labels(demo, OWNER)) == ([], {})
    assert (len(list_entries(demo, "toy", removed=True)), list_library(demo, OWNER).removed_count) == (4, 16)
    videos.set_removed(demo, OWNER, file_ids, False)
    assert (len(list_entries(demo)), calibrate.count_question_labels(demo, OWNER)) == (16, {"overall quality": 2})


def test_a_library_that_began_without_the_demo_gets_it_only_for_visitors(workspace, tmp_path):
    add_directory(workspace, write_variant(workspace, tmp_path / "own.mp4", "toy_crf24"))
    for for_visitors, expected_count in ((False, 1), (True, 17)):
        prepare_library(workspace, Progress(), for_visitors)
        assert len(list_entries(workspace)) == expected_count


def test_only_the_owner_names_paths_sees_the_library_or_trains(demo, clips):
    role = Role.VISITOR
    file, table, progress = clips / "toy_106p.mp4", LabelFile(clips / "labels.csv"), Progress()
    for attempt in (
        lambda: list(score_files(demo, role, [file], progress)),
        lambda: compare.compare_files(demo, role, file, file, progress),
        lambda: videos.tag_videos(demo, role, [1], {"system": "x"}),
        lambda: videos.set_removed(demo, role, [1], True),
        lambda: videos.add_videos(demo, role, [file], progress),
        lambda: refresh_files(demo, role, progress),
        lambda: select_file_ids(demo, role, [], "toy"),
        lambda: list_library(demo, role),
        lambda: build_report(demo, role),
        lambda: import_labels(demo, role, table, progress),
        lambda: evaluate_scorer(demo, role, table, EvaluationProtocol(), progress),
        lambda: calibrate.calibrate_scorer(demo, role, progress),
        lambda: self_training.train_ranker(demo, role, self_training.SelfTrainingConfig(), progress),
        lambda: versions.activate_version(demo, role, versions.BUILT_IN_VERSION),
    ):
        with pytest.raises(PermissionDeniedError):
            attempt()
