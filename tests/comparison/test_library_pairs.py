"""Library videos as the Compare page loads them."""

from dataclasses import replace
from pathlib import Path

import pytest

from clipjury.backend.comparison.pair_labels import record_vote
from clipjury.backend.comparison.pair_view import load_linked_pair, load_pair_at
from clipjury.backend.errors import UserError
from clipjury.backend.files import compute_content_hash
from clipjury.backend.library.demo import DEMO_DIRECTORY
from clipjury.backend.library.pair_order import PairFilter
from clipjury.backend.scoring.compare import compare_files
from clipjury.backend.workspace.jobs import Progress
from clipjury.backend.workspace.roles import Role
from tests.support.encodes import add_directory, get_boards, write_variant
from tests.support.workspaces import OWNER, export_records


def compare_demo_clips(workspace, a, b):
    return compare_files(workspace, OWNER, DEMO_DIRECTORY / f"{a}.mp4", DEMO_DIRECTORY / f"{b}.mp4", Progress())


def load_pair(workspace, index=0):
    return load_pair_at(workspace, OWNER, PairFilter(), index, Progress())


def test_without_a_calibration_a_scores_level_is_less_certain_than_a_difference(workspace):
    video = compare_demo_clips(workspace, "bunny_crf34", "toy_crf24").a
    assert video.display_score.score - video.display_score.low > 1.645 * video.deviation + 0.01


def test_identical_videos_are_similar_at_fifty_percent(workspace):
    comparison = compare_demo_clips(workspace, "toy_crf24", "toy_crf24")
    assert (comparison.verdict.level, comparison.verdict.p_better) == ("similar", 0.5)
    assert comparison.ranker_levels["worse"] == pytest.approx(comparison.ranker_levels["better"], abs=1e-6)


def test_the_pair_index_wraps_around(demo):
    assert load_pair(demo, 12).link == load_pair(demo).link != load_pair(demo, -1).link


@pytest.mark.parametrize("corrupt_file", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:999])])
def test_deleted_or_corrupt_features_are_extracted_again(demo, corrupt_file):
    video = load_pair(demo, -1).comparison.b
    corrupt_file(demo.feature_cache.get_path(video.extracted.hash))
    assert load_pair(demo, -1).comparison.b.quality == pytest.approx(video.quality, abs=0.1)


def test_a_vote_from_compare_is_not_blind_counts_once_and_ranks_no_system(demo):
    link = load_pair(demo).link
    record_vote(demo, OWNER, link, "overall quality", 1)
    record_vote(demo, OWNER, link[::-1], "overall quality", 0.75)
    assert [row["blind"] for row in export_records(demo)] == ["no"]
    labels = load_linked_pair(demo, OWNER, link, Progress()).labels
    assert (labels.get_owner_vote("overall quality"), labels.questions[0].vote_counts) == (0.25, (0, 1))
    assert list(get_boards(demo)) == ["model"]
    assert load_linked_pair(demo, Role.VISITOR, link, Progress()).labels is None


def test_a_visitor_cannot_open_a_link_to_the_owners_videos(demo, tmp_path):
    for clip in ("toy_crf24", "toy_crf39"):
        add_directory(demo, write_variant(demo, tmp_path / f"{clip}.mp4", clip))
    with pytest.raises(UserError, match="only its owner"):
        load_linked_pair(demo, Role.VISITOR, load_pair(demo).link, Progress())


def test_the_lowest_point_of_the_timeline_is_the_degraded_segment(demo):
    paths = (DEMO_DIRECTORY / f"bunny_crf{crf}.mp4" for crf in (23, 43))
    good_hash, bad_hash = map(compute_content_hash, paths)
    good, bad = map(demo.feature_cache.load, (good_hash, bad_hash))
    spatial = good.spatial.copy()
    spatial[2] = bad.spatial[2]
    demo.feature_cache.save(good_hash, replace(good, spatial=spatial))
    timeline = load_pair(demo).sides[0].score.timeline
    assert min(timeline, key=lambda point: point.score).seconds == pytest.approx(good.seconds[2], abs=1e-3)
