"""Matching a table's names to videos, and tagging them."""

import shutil

import pytest

from clipjury.backend.errors import UserError
from clipjury.backend.labels.import_history import count_pending_labels, list_imports, undo_import
from clipjury.backend.labels.importer import preview_import
from clipjury.backend.labels.video_matching import LabelFile
from clipjury.backend.library.videos import add_videos, set_removed
from clipjury.backend.workspace.jobs import Progress
from clipjury.db import labels
from clipjury.db.tables import ImportedMos, Video, VideoFile
from tests.support.labels import import_file, write_file
from tests.support.workspaces import OWNER, export_records


def get_active_mos(workspace):
    """Return the imported MOS that count for the first question, by video name."""
    with workspace.sessions() as session:
        means = labels.list_mean_values(session, labels.list_questions(session)[0].id, ImportedMos)
        return {session.get(Video, video_id).name: mean for video_id, mean, _ in means}


def list_tags(workspace, name):
    with workspace.sessions() as session:
        return [file.tags for file in session.query(VideoFile).filter_by(name=name).order_by(VideoFile.origin)]


def test_an_exact_path_takes_precedence_over_a_file_of_that_name_beside_the_table(workspace, clips, tmp_path):
    write_file(tmp_path / "sources" / "toy_106p.mp4", (clips / "bunny_crf23.mp4").read_bytes())
    import_file(workspace, tmp_path / "sources" / "labels.csv", "file,mos\n../clips/toy_106p.mp4,2\n")
    with workspace.sessions() as session:
        assert [video.info["width"] for video in session.query(Video)] == [160]


def test_the_same_table_about_other_videos_is_another_batch(workspace, clips, tmp_path):
    for system, clip_name in (("x264", "toy_106p.mp4"), ("x265", "toy_crf24.mp4")):
        write_file(tmp_path / system / "out.mp4", (clips / clip_name).read_bytes())
        assert import_file(workspace, tmp_path / system / "labels.csv", "file,mos\nout.mp4,3\n").added == 1


def test_pending_labels_are_linked_when_their_videos_are_imported_or_added(workspace, clips, tmp_path):
    import_file(workspace, tmp_path / "early" / "labels.csv", "file,mos,crf\ntoy_106p.mp4,1,30\ncopy.mp4,4,24\n")
    assert count_pending_labels(workspace, OWNER) == 2
    import_file(workspace, clips / "labels.csv", "file,mos\ntoy_106p.mp4,2\ntoy_crf24.mp4,5\n", "append")
    add_videos(workspace, OWNER, [shutil.copy(clips / "toy_crf24.mp4", tmp_path / "copy.mp4")], Progress())
    assert get_active_mos(workspace) == {"toy_106p.mp4": 1.5, "toy_crf24.mp4": 4.5}
    assert (count_pending_labels(workspace, OWNER), list_tags(workspace, "copy.mp4")) == (0, [{"crf": "24"}])


def test_an_upload_matches_its_name_under_any_directory(demo, tmp_path):
    assert import_file(demo, tmp_path / "up" / "labels.csv", "file,mos\nclips/bunny_240p.mp4,2\n").matched == 1


def test_votes_between_systems_find_videos_by_their_tags(demo, tmp_path):
    votes = "scene,condition_A,condition_B,is_A_selected\ntoy,high bitrate,downscaled,1\n"
    assert import_file(demo, tmp_path / "t" / "v.csv", votes).matched == 2


def test_a_removed_video_stays_removed_and_its_label_counts_once_it_is_restored(workspace, clips, tmp_path):
    file_ids = [file.id for file in add_videos(workspace, OWNER, [clips], Progress()).files_by_path.values()]
    set_removed(workspace, OWNER, file_ids, True)
    import_file(workspace, clips / "beside.csv", "file,mos\ntoy_106p,2\n")
    import_file(workspace, tmp_path / "t" / "apart.csv", "file,mos\ntoy_crf24,4\n")
    assert get_active_mos(workspace) == {}
    set_removed(workspace, OWNER, file_ids, False)
    assert get_active_mos(workspace) == {"toy_106p.mp4": 2, "toy_crf24.mp4": 4}


def test_a_prompt_becomes_the_source_only_of_a_video_without_one(demo, clips, tmp_path):
    import_file(demo, tmp_path / "t" / "prompts.csv", "file,prompt,seed\ntoy_106p,a toy,7\n")
    assert list_tags(demo, "toy_106p.mp4") == [
        {"source": "toy", "system": "downscaled", "prompt": "a toy", "seed": "7"}
    ]
    write_file(tmp_path / "new" / "untagged.mp4", (clips / "toy_crf24.mp4").read_bytes())
    import_file(demo, tmp_path / "new" / "prompts.csv", "file,prompt\nuntagged.mp4,a cat\n")
    assert list_tags(demo, "untagged.mp4") == [{"source": "a cat", "prompt": "a cat"}]


def test_identical_files_get_their_own_tags(workspace, clips, tmp_path):
    for system in ("new", "old"):
        write_file(tmp_path / "runs" / system / "a.mp4", (clips / "toy_106p.mp4").read_bytes())
    add_videos(workspace, OWNER, [tmp_path / "runs"], Progress(), infer_layout=False)
    import_file(workspace, tmp_path / "t" / "tags.csv", "file,step\nnew/a.mp4,2\nold/a.mp4,1\n")
    assert list_tags(workspace, "a.mp4") == [{"step": "2"}, {"step": "1"}]


def test_overwritten_tags_are_reported_and_undo_restores_them(demo, tmp_path):
    import_file(demo, tmp_path / "t" / "r.csv", "file,mos\ntoy_106p,2\n")
    assert import_file(demo, tmp_path / "t" / "tags.csv", "file,system\ntoy_106p,wrong\n").retagged == 1
    undo_import(demo, OWNER)
    assert [(row["system"], row["score"]) for row in export_records(demo)] == [("downscaled", 2)]


def test_several_score_columns_are_one_import(demo, tmp_path):
    text = "file,rater,static_quality,temporal_quality,vmaf\ntoy_106p,a,4,2,71\ntoy_106p,b,5,3,71\n"
    result = import_file(demo, tmp_path / "t" / "r.csv", text)
    assert (result.question, result.added) == ("static quality; temporal quality; vmaf", 5)
    assert import_file(demo, tmp_path / "t" / "r.csv").already_imported
    undo_import(demo, OWNER)
    assert export_records(demo) == []


def test_a_scale_conflict_fails_the_preview_and_stores_nothing(demo, tmp_path):
    path = write_file(tmp_path / "t" / "r.csv", "file,question,score\ntoy_106p,motion,2\ntoy_106p,overall quality,70\n")
    for run_step in (lambda: preview_import(demo, OWNER, LabelFile(path)), lambda: import_file(demo, path)):
        with pytest.raises(UserError, match="has the scale 1–5"):
            run_step()
    assert (export_records(demo), list_imports(demo, OWNER)) == ([], [])
