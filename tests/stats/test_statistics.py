from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from clipjury.backend.stats.bootstrap import resample_groups
from clipjury.backend.stats.correlation import Accuracy, compute_accuracy, compute_srcc
from clipjury.backend.stats.scale import Scale
from clipjury.backend.stats.splits import group_by_source, split_few_shot, split_group_folds
from clipjury.backend.stats.thurstone import fit_thurstone_map


def test_accuracy_metrics_match_their_definitions():
    rng = np.random.default_rng(0)
    labels = rng.integers(1, 6, 40).astype(float)
    predicted = (labels + rng.normal(size=40)).round(1)
    accuracy = compute_accuracy(predicted, labels)
    signs = [
        np.sign((predicted[i] - predicted[j]) * (labels[i] - labels[j]))
        for i, j in combinations(range(40), 2)
        if labels[i] != labels[j]
    ]
    assert accuracy.srcc == pytest.approx(stats.spearmanr(predicted, labels).statistic)
    assert accuracy.pair_accuracy == pytest.approx((np.mean(signs) + 1) / 2)
    assert accuracy.rmse == pytest.approx(np.linalg.norm(predicted - labels) / 40**0.5)


def test_plcc_is_invariant_to_a_logistic_but_keeps_a_negative_sign():
    predicted = np.linspace(-6, 6, 30)
    assert compute_accuracy(predicted, np.tanh(predicted)).plcc == pytest.approx(1)
    assert compute_accuracy(-predicted, np.tanh(predicted)).plcc < -0.9


@pytest.mark.filterwarnings("error")
def test_correlations_of_constant_or_single_labels_are_undefined():
    assert compute_accuracy(np.array([2.0, 4, 2, 4]), np.full(4, 3.0)) == Accuracy(None, None, None, 1, None)
    assert np.isnan([compute_srcc(np.arange(size), np.ones(size)) for size in (0, 1, 4)]).all()


def test_a_lower_is_better_scale_is_reversed():
    scale = Scale(0, 100, higher_is_better=False)
    assert (scale.to_quality(0.0), scale.to_quality(75.0), scale.from_quality(2.0)) == (5, 2, 75)


def test_source_tags_and_near_duplicates_both_merge_groups():
    groups = group_by_source(["a", None, "a", "b", None, "c"], near_duplicates=[(1, 3)])
    assert groups[0] == groups[2] and groups[1] == groups[3]
    assert len(set(groups)) == 4


@settings(derandomize=True, deadline=None, max_examples=40)
@given(groups=st.lists(st.integers(0, 8), min_size=2, max_size=40), seed=st.integers(0, 9))
def test_no_split_or_bootstrap_sample_divides_a_group(groups, seed):
    groups = np.array(groups)
    folds = split_group_folds(groups, 5, seed)
    for train, test in [*folds, split_few_shot(groups, len(groups) // 2, seed)]:
        assert not set(groups[train]) & set(groups[test])
    expected_rows = list(range(len(groups))) if len(set(groups)) > 1 else []
    assert sorted(row for _, test in folds for row in test) == expected_rows
    for sample in resample_groups(groups, seed)[:5]:
        counts = np.bincount(sample, minlength=len(groups))
        assert all(len(set(counts[groups == group])) == 1 for group in groups)


def test_thurstone_map_recovers_the_scores_from_many_votes():
    expected = np.array([-1.2, -0.1, 0.4, 0.9])
    wins = 1e6 * stats.norm.cdf(expected[:, None] - expected)
    assert fit_thurstone_map(wins) == pytest.approx(expected, abs=1e-4)


def test_thurstone_map_balances_one_vote_against_the_prior():
    winner, loser = fit_thurstone_map(np.array([[0.0, 1], [0, 0]]))
    assert winner == pytest.approx(-loser) == pytest.approx(stats.norm.pdf(2 * winner) / stats.norm.cdf(2 * winner))
