from dataclasses import replace

import pytest

from clipjury.backend.causes import CAUSES
from clipjury.backend.scoring.results import FaultInterval, TimelinePoint, VideoScore
from clipjury.backend.scoring.verdict_reason import (
    NO_DIFFERENCE,
    NO_REASON,
    explain_verdict,
    find_max_difference_seconds,
)
from clipjury.backend.stats.scale import Scale

FREEZE = FaultInterval("frozen", 3.2, 3.9)


def make_score(score, faults=(), timeline=(), **causes):
    return VideoScore(
        file="clip.mp4",
        score=score,
        low=score,
        high=score,
        base=score,
        residual=0,
        unfamiliar=False,
        motion=0,
        faults=list(faults),
        causes=dict.fromkeys(CAUSES, 0.0) | causes,
        timeline=[TimelinePoint(*point) for point in timeline],
        question="overall quality",
        version="test",
    )


def test_the_reason_names_causes_and_faults_and_mirrors_with_the_sides():
    good, bad = make_score(4, blur=0.05), make_score(2.5, [FREEZE], compression=0.8, blur=0.1)
    assert explain_verdict(good, bad, "better", Scale()) == "B loses 0.8 to compression, and freezes at 0:03."
    assert explain_verdict(bad, good, "worse", Scale()) == "A loses 0.8 to compression, and freezes at 0:03."


def test_what_both_videos_share_is_not_a_reason():
    good = make_score(3, [FREEZE], noise=0.7)
    assert explain_verdict(good, replace(good, score=2.5), "better", Scale()) == NO_REASON
    assert explain_verdict(good, good, "similar", Scale()) == NO_DIFFERENCE
    noisier = make_score(2.5, [FREEZE], noise=1.2)
    assert explain_verdict(good, noisier, "better", Scale()) == "B loses 1.2 to noise (the other 0.7)."


def test_a_fault_of_the_better_video_is_named_too():
    faults = [FaultInterval("black", 3725, 3727), FaultInterval("drop", 65, 66), FaultInterval("black", 1, 1.1)]
    assert explain_verdict(make_score(4, faults), make_score(3, blur=1), "better", Scale()) == (
        "B loses 1.0 to blur; A drops in quality at 1:05 and goes black at 1:02:05 (3 faults in all)."
    )


def test_the_reason_follows_the_labels_scale():
    scale = Scale(0, 100, higher_is_better=False)
    assert explain_verdict(make_score(20), make_score(60, blur=31.4, noise=2), "better", scale) == "B loses 31 to blur."


@pytest.mark.parametrize(("common_seconds", "expected_seconds"), [(8, 6), (5, 2), (0, None)])
def test_the_largest_difference_is_within_both_videos(common_seconds, expected_seconds):
    a, b = make_score(4, timeline=[(1, 4), (7, 4)]), make_score(3, timeline=[(0, 4), (2, 3), (4, 3.9), (6, 1), (7, 4)])
    assert find_max_difference_seconds(a, b, common_seconds) == expected_seconds
    assert find_max_difference_seconds(a, a, common_seconds) is None
