import numpy as np
import pandas as pd
import pytest

from clipjury.backend.stats.bd_rate import build_ladders, compute_bd_rate, compute_mean_curves
from clipjury.backend.stats.paired_difference import PairedTest
from clipjury.backend.stats.system_ranking import rank_systems
from clipjury.backend.stats.target_quality import find_target_settings

PRIOR_STD = 0.3


def to_frame(rows):
    return pd.DataFrame(rows, columns=["source", "system", "value", "kilobits"])


def rank_rows(rows, **options):
    return rank_systems(to_frame(rows), PRIOR_STD, **options)


def simulate_rows(offsets, source_count=12, noise_std=0.1, seed=0):
    generator = np.random.default_rng(seed)
    return [
        (f"s{index}", system, level + offset + generator.normal(0, noise_std), 1000)
        for index, level in enumerate(generator.uniform(1.5, 4, source_count))
        for system, offset in offsets.items()
    ]


def make_ladder_rows(source_index, system, bitrates, efficiency):
    return [
        (f"s{source_index}", system, 0.2 * source_index + np.log(rate * efficiency / 300), rate) for rate in bitrates
    ]


def test_consistent_difference_wins_and_equal_systems_are_not_separated():
    rows = simulate_rows({"twin": 0, "best": 0.3, "other twin": 0})
    ranking = rank_rows(rows)
    best = ranking.standings[0]
    assert (ranking.winner, ranking.differences["best", "twin"].win_rate) == ("best", 1)
    assert set(*ranking.inseparable_neighbors) == {"twin", "other twin"}
    assert best.score == pytest.approx(np.mean([value for _, system, value, _ in rows if system == "best"]))
    assert best.score - 0.1 < best.low < best.score < best.high < best.score + 0.1


@pytest.mark.parametrize("system_count", [2, 5])
def test_any_pair_of_equal_systems_is_rarely_separated(system_count):
    offsets = dict.fromkeys("abcde"[:system_count], 0)
    rankings = [rank_rows(simulate_rows(offsets, 6, 0.3, seed)) for seed in range(60)]
    assert sum(any(row.is_significant for row in ranking.differences.values()) for ranking in rankings) <= 6
    assert sum(bool(ranking.winner) for ranking in rankings) <= 6


def test_omitting_hard_sources_gains_nothing():
    rows = [row for row in simulate_rows({"complete": 0.3, "partial": 0}) if row[1] == "complete" or row[2] > 3]
    complete, partial = rank_rows(rows).standings
    assert (complete.system, complete.score - partial.score) == ("complete", pytest.approx(0.3, abs=0.12))


def test_one_source_gives_no_winner_and_no_shared_source_no_ranking():
    ranking = rank_rows([("s", "a", 5, 9000), ("s", "b", 1, 1000)])
    assert (ranking.winner, ranking.standings[0].low) == (None, None)
    assert rank_rows([("s", "a", 5, 1), ("t", "b", 1, 1), (None, "a", 2, 1), (None, "b", 3, 1)]) is None


def test_the_predicted_number_of_additional_sources_is_the_smallest_that_decides():
    def rank_sources(source_count):
        return rank_rows(simulate_rows({"a": 0.15, "b": 0}, source_count, noise_std=0))

    needed_count = 2 + rank_sources(2).additional_sources_needed
    assert [rank_sources(count).winner for count in (needed_count - 1, needed_count)] == [None, "a"]
    assert rank_rows(simulate_rows({"a": 0, "b": 0}, noise_std=0)).additional_sources_needed is None


def test_a_common_error_widens_only_its_own_system_whatever_the_number_of_sources():
    rows = simulate_rows({"new": 0.3, "old": 0}, source_count=200)
    ranking = rank_rows(rows, bias_stds={"new": 0.25})
    new, old = ranking.standings
    assert (rank_rows(rows).winner, ranking.winner) == ("new", None)
    assert new.high - new.low > 0.9 and old.high - old.low < 0.1


def test_bd_rate_is_exact_and_the_larger_file_does_not_win():
    rows = [row for index in range(5) for row in make_ladder_rows(index, "large", (2000, 4000, 8000, 16000), 1)]
    rows += [row for index in range(5) for row in make_ladder_rows(index, "small", (500, 1000, 2000, 4000), 2)]
    ranking = rank_rows(rows)
    small, large = ranking.standings
    assert (ranking.winner, ranking.reference, small.bd_rate, large.bd_rate) == (
        "small",
        "large",
        pytest.approx(-0.5),
        0,
    )
    assert small.bd_rate_low < -0.5 < small.bd_rate_high < 0 and small.bd_rate_sources == 5
    assert small.score - large.score == pytest.approx(np.log(2))
    assert compute_mean_curves(ranking.ladders, ["small"])[0].kilobits == pytest.approx([500, 1000, 2000, 4000])
    assert rank_rows(rows, anchor="small").standings[1].bd_rate == pytest.approx(1)


@pytest.mark.parametrize(
    ("values", "is_counted"), [((3.0, 3.9), False), ((2.8, 3.9), False), ((2.50, 2.52), False), ((2.4, 3.5), True)]
)
def test_bd_rate_requires_real_overlap(values, is_counted):
    rows = [("s", "a", 2.0, 500), ("s", "a", 3.02, 2000), ("s", "b", values[0], 500), ("s", "b", values[1], 2000)]
    result = compute_bd_rate(build_ladders(to_frame(rows)), "b", "a", PairedTest(PRIOR_STD))
    assert (result.mean is not None, len(result.by_source)) == (is_counted, is_counted)


def test_seeds_of_a_generator_are_not_a_ladder():
    generator = np.random.default_rng(0)
    cells = [(f"s{index}", system) for index in range(20) for system in "aaabbb"]
    assert not rank_rows([(*cell, generator.uniform(1, 5), generator.uniform(300, 3000)) for cell in cells]).ladders


@pytest.mark.parametrize("source_count", [3, 12])
def test_intervals_cover_the_true_score(source_count):
    is_covered = []
    for seed in range(60):
        standings = rank_rows(simulate_rows({"a": 0.2, "b": -0.2}, source_count, 0.4, seed)).standings
        a, b = sorted(standings, key=lambda standing: standing.system)
        is_covered.append(a.low < (a.score + b.score) / 2 + 0.2 < a.high)
    assert np.mean(is_covered) >= 0.88


def test_target_is_interpolated_and_never_extrapolated():
    rows = [
        (source, "x", level + step, 1000 * 2**step)
        for source, level in {"easy": 3.6, "hard": 1, "usual": 2}.items()
        for step in range(3)
    ]
    (result,) = find_target_settings(
        build_ladders(to_frame(rows).assign(setting=["crf 36", "crf 30", "crf 24"] * 3)), 3.5
    )
    easy, hard, usual = result.sources
    assert (easy.status, easy.setting, hard.status, hard.kilobits) == ("exceeded", "crf 36", "not reached", None)
    assert (usual.setting, usual.setting_value, usual.kilobits) == (
        "crf 24",
        pytest.approx(27),
        pytest.approx(2828, abs=1),
    )
    assert (result.reached, result.exceeded, result.setting_name, result.setting_value.max) == (2, 1, "crf", 36)
