import shutil
from dataclasses import asdict
from pathlib import Path

import pytest
from sqlalchemy import delete

from clipjury.backend.causes import CAUSES
from clipjury.backend.files import compute_content_hash
from clipjury.backend.library.videos import add_videos
from clipjury.backend.scoring import matrix_store, score_store
from clipjury.backend.scoring.registry import load_active_scorer
from clipjury.backend.scoring.results import FaultInterval
from clipjury.backend.scoring.score_details import load_score_details
from clipjury.backend.scoring.score_files import score_files
from clipjury.backend.scoring.score_store import refresh_stored_scores
from clipjury.backend.workspace.jobs import Progress
from clipjury.db.scores import get_scores
from clipjury.db.tables import Score
from clipjury.db.videos import get_ids_by_hash
from tests.support.demo_labels import calibrate_on_mos, get_library_scores
from tests.support.workspaces import OWNER


@pytest.fixture(autouse=True)
def _use_small_shards(monkeypatch):
    for module in (matrix_store, score_store):
        monkeypatch.setattr(module, "SHARD_SIZE", 4)


def rerank(workspace):
    with workspace.write_transaction() as session:
        session.execute(delete(Score))
    refresh_stored_scores(workspace)
    return get_library_scores(workspace)


def test_reranking_reads_the_matrix_even_if_the_videos_were_added_one_by_one(workspace, clips):
    for path in sorted(clips.iterdir()):
        add_videos(workspace, OWNER, [path], Progress())
    expected = get_library_scores(workspace)
    shutil.rmtree(workspace.features_directory)
    assert len(expected) == 16 and rerank(workspace) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("options", [{}, {"base": "ranker"}, {"base": "verbalizer"}, {"head": "paper"}])
def test_a_retrained_librarys_scores_equal_those_of_its_files(workspace, clips, options):
    version = calibrate_on_mos(workspace, clips, **options).version
    scores = score_files(workspace, OWNER, [clips], Progress(), version=version)
    expected = {Path(score.file).stem: score.score for score in scores}
    assert get_library_scores(workspace) == pytest.approx(expected, abs=0.005)
    assert rerank(workspace) == pytest.approx(expected, abs=0.005)


def test_a_long_extraction_stores_scores_as_it_goes(demo, monkeypatch):
    features_by_hash = {path.stem: demo.feature_cache.load(path.stem) for path in demo.features_directory.glob("*/*")}
    with demo.write_transaction() as session:
        session.execute(delete(Score))
    for directory in (demo.features_directory, demo.matrix_directory):
        shutil.rmtree(directory)

    def extract_ten_then_fail(workspace, library_videos, *_):
        for video in library_videos[:10]:
            yield workspace.feature_cache.save(video.hash, features_by_hash[video.hash])
        raise KeyboardInterrupt

    monkeypatch.setattr(score_store, "extract_library_features", extract_ten_then_fail)
    with pytest.raises(KeyboardInterrupt):
        score_store.extract_missing_features(demo, Progress())
    assert len(get_library_scores(demo)) == 8


def test_a_corrupt_shard_is_rebuilt_from_the_feature_cache(demo):
    expected = get_library_scores(demo)
    corrupt_path, *_ = demo.matrix_directory.glob("*/*")
    corrupt_path.write_bytes(corrupt_path.read_bytes()[:-100])
    assert rerank(demo) == pytest.approx(expected, abs=0.005)
    assert not corrupt_path.exists() and len(list(demo.matrix_directory.glob("*/*"))) == 4


def test_stored_scores_have_the_same_motion_and_causes_as_a_files_result(demo, clips):
    (expected,) = score_files(demo, OWNER, [path := clips / "steel_blur.mp4"], Progress())
    with demo.sessions() as session:
        (video_id,) = get_ids_by_hash(session, [compute_content_hash(path)]).values()
        stored = get_scores(session, expected.version, [video_id])[video_id]
    assert tuple(stored.causes) == CAUSES and stored.causes == pytest.approx(expected.causes, abs=0.005)
    assert (stored.quality, stored.motion) == pytest.approx((expected.score, expected.motion), abs=0.005)


def test_faults_pass_through_the_matrix_into_the_stored_scores(workspace, clips, monkeypatch):
    faults = [FaultInterval("frozen", 0.5, 1.25), FaultInterval("black", 2, 2.5), FaultInterval("frozen", 2.6, 3)]
    with monkeypatch.context() as patch:
        patch.setattr(matrix_store, "list_faults", lambda _: faults)
        add_videos(workspace, OWNER, [clips], Progress())
    rerank(workspace)
    details = load_score_details(workspace, scorer := load_active_scorer(workspace))
    assert details["faults"].tolist() == [("frozen", "black")] * 16
    with workspace.sessions() as session:
        assert get_scores(session, scorer.id, [1])[1].faults == list(map(asdict, faults))
