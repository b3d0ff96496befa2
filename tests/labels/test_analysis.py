"""Known answers and seeded simulations for the statistics of ratings and votes."""

from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import ndtr

from clipjury.backend.labels.analysis import analyze_ratings, analyze_votes
from clipjury.backend.stats.agreement import compute_rating_agreement, compute_vote_agreement
from clipjury.backend.stats.mos import compute_dmos, compute_mos, fit_subject_model
from clipjury.backend.stats.pairwise import JOD, scale_votes
from clipjury.backend.stats.scale import Scale
from clipjury.backend.stats.screening import screen_raters


def to_long_table(matrix):
    """Convert `matrix`, with a row per item and a column per rater."""
    values = pd.DataFrame(matrix, dtype=float).rename_axis(index="item", columns="rater").stack().dropna()
    return values.rename("value").reset_index()


def simulate_panel(rater_count, item_count=80, seed=0):
    """Return the true quality, each rater's bias and noise, and the matrix of unrounded ratings."""
    rng = np.random.default_rng(seed)
    quality, biases = rng.uniform(1.5, 4.5, item_count), rng.normal(0, 0.3, rater_count)
    biases, noise_stds = biases - biases.mean(), rng.uniform(0.3, 0.9, rater_count)
    return quality, biases, noise_stds, quality[:, None] + biases + rng.normal(0, noise_stds, (item_count, rater_count))


def make_votes(rows):
    return pd.DataFrame(rows, columns=["item", "other", "rater", "value"])


def simulate_scales(true_scores, pairs, rater_count, repeat_count, taste_std=0.0):
    """Scale `repeat_count` simulated studies, and return each result column with shape (repeat_count, item_count)."""
    rng, item_count = np.random.default_rng(0), len(true_scores)
    rows = []
    for offset in range(0, repeat_count * item_count, item_count):
        for rater in range(rater_count):
            scores = true_scores + rng.normal(0, taste_std, item_count)
            for a, b in pairs:
                rows.append((offset + a, offset + b, rater, float(rng.random() < ndtr(JOD * (scores[a] - scores[b])))))
    table = scale_votes(make_votes(rows)).sort_index()
    return [table[column].to_numpy().reshape(repeat_count, item_count) for column in ("score", "low", "high")]


def test_five_varied_ratings_get_students_interval_and_one_rating_gets_none():
    values = [2, 3, 3, 3, 4]
    five, one = analyze_ratings(to_long_table([values, [5, None, None, None, None]]), Scale()).items
    assert (five.low, five.high) == pytest.approx(stats.t.interval(0.95, 4, 3, stats.sem(values)))
    assert (one.n, one.score, one.low, one.high) == (1, 5, None, None)


@pytest.mark.parametrize("values", [[4, 5], [4, 4], [1, 1], [1, 5], [5] * 30])
@pytest.mark.parametrize("scale", [Scale(), Scale(0, 100), Scale(0, 10, higher_is_better=False)])
def test_a_mos_interval_has_a_width_and_stays_on_the_scale(values, scale):
    (item,) = compute_mos(to_long_table([scale.from_quality(np.array(values, float))]), scale).itertuples()
    assert scale.low <= item.low <= item.score <= item.high <= scale.high
    assert item.high - item.low > 0.01 * (scale.high - scale.low)


@pytest.mark.parametrize("rater_count", [2, 3, 5, 10, 24])
@pytest.mark.parametrize("noise_std", [0.4, 0.9])
def test_mos_intervals_cover_the_population_mean(rater_count, noise_std):
    rng = np.random.default_rng(0)
    quality = rng.uniform(1, 5, (2000, 1))
    population_means = 1 + ndtr((quality - [1.5, 2.5, 3.5, 4.5]) / noise_std).sum(axis=1)
    items = compute_mos(to_long_table(rng.normal(quality, noise_std, (2000, rater_count)).round().clip(1, 5)), Scale())
    assert ((items["low"] <= population_means) & (population_means <= items["high"])).mean() > 0.93
    assert (items["high"] - items["low"]).mean() < 6 / rater_count**0.5


def test_dmos_subtracts_each_raters_own_reference_rating():
    ratings = to_long_table([[5, 3, None], [4, 2, 3], [5, 4, None]])
    items = compute_dmos(ratings, {0: 0, 1: 0, 2: 0})
    assert items["score"].to_dict() == {1: 4, 2: 5.5}
    assert (items["low"] < items["score"]).all() and (items["score"] < items["high"]).all()


def test_a_large_panel_recovers_each_raters_bias_and_inconsistency():
    _, biases, noise_stds, matrix = simulate_panel(24, item_count=600)
    raters = analyze_ratings(to_long_table(matrix), Scale()).raters
    assert [rater.bias for rater in raters] == pytest.approx(biases, abs=0.11)
    assert [rater.inconsistency for rater in raters] == pytest.approx(noise_stds, abs=0.07)


@pytest.mark.parametrize("rater_count", [3, 5, 8])
def test_on_a_small_panel_the_adjusted_score_beats_the_mean(rater_count):
    errors = []
    for seed in range(12):
        quality, _, _, matrix = simulate_panel(rater_count, seed=seed)
        adjusted = fit_subject_model(to_long_table(matrix.round()))[0].to_numpy()
        errors.append([np.std(scores - quality) for scores in (adjusted, matrix.round().mean(axis=1))])
    adjusted_error, mean_error = np.mean(errors, axis=0)
    assert adjusted_error < mean_error


def test_screening_flags_a_random_rater_with_a_reason_and_drops_nothing():
    matrix = simulate_panel(25)[3].round().clip(1, 5)
    matrix[:, 7], matrix[:20] = np.random.default_rng(0).integers(1, 6, 80), 5  # the first 20 items are unanimous
    analysis = analyze_ratings(to_long_table(matrix), Scale())
    (flagged,) = [rater for rater in analysis.raters if rater.flagged]
    assert (flagged.rater, {item.n for item in analysis.items}) == (7, {25})
    assert flagged.reason.startswith("Of 80 ratings")
    small_panel = analyze_ratings(to_long_table(matrix[:, 4:10]), Scale())
    assert not any(rater.flagged for rater in small_panel.raters) and "too small to screen" in small_panel.notes[0]


@pytest.mark.parametrize(("rater_count", "item_count"), [(7, 10), (10, 20), (60, 20), (24, 80), (15, 400)])
def test_screening_flags_a_reliable_rater_in_at_most_a_tenth_of_panels(rater_count, item_count):
    matrices = (simulate_panel(rater_count, item_count, seed)[3].round().clip(1, 5) for seed in range(30))
    assert sum(len(screen_raters(to_long_table(matrix))) > 0 for matrix in matrices) <= 3


def test_rating_agreement_is_krippendorffs_alpha():
    # The mean squared difference within an item is 1. The item with one rating is ignored.
    expected = 1 - 1 / (2 * np.var([1, 2, 3, 4, 4, 5], ddof=1))
    assert compute_rating_agreement(to_long_table([[1, 2], [3, 4], [4, 5], [2, None]])) == pytest.approx(expected)
    assert compute_rating_agreement(to_long_table([[1, 1], [4, 4]])) == 1
    assert compute_rating_agreement(to_long_table([[3, 3], [3, 3]])) is None


@pytest.mark.parametrize("pairs", [["ab", "cd", "ef"], ["ab", "dc", "fe"]])
@pytest.mark.parametrize(("second_value", "expected"), [(1, 1), (0.75, 0.8), (0, -1)])
def test_vote_agreement_does_not_depend_on_the_names_of_the_winners(pairs, second_value, expected):
    rows = [row for a, b in pairs for row in ((a, b, "first", 1.0), (b, a, "second", 1.0 - second_value))]
    assert analyze_votes(make_votes(rows)).agreement == pytest.approx(expected)


def test_random_votes_have_no_agreement():
    rng = np.random.default_rng(0)
    rows = [(a, b, rater, rng.integers(5) / 4) for a, b in combinations(range(30), 2) for rater in range(4)]
    assert compute_vote_agreement(make_votes(rows)) == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize("values", [[0.75], [0.75] * 5, [1, 1, 1, 0], [1, 1, 1, 0] * 4])
def test_each_75_percent_preference_in_a_chain_is_one_jod(values):
    rows = [(a, b, rater, value) for a, b in pairwise(range(10)) for rater, value in enumerate(values)]
    assert scale_votes(make_votes(rows))["score"].diff().dropna().tolist() == pytest.approx([-1] * 9, abs=1e-3)


@pytest.mark.parametrize("rater_count", [5, 15])
@pytest.mark.parametrize("pairs", [list(pairwise(range(10))), list(combinations(range(10), 2))], ids=["chain", "all"])
def test_a_simulated_series_of_ten_videos_spans_nine_jod(pairs, rater_count):
    scores, _, _ = simulate_scales(np.arange(10), pairs, rater_count, repeat_count=150)
    assert np.mean(scores[:, -1] - scores[:, 0]) == pytest.approx(9, abs=0.75)


@pytest.mark.parametrize(("rater_count", "taste_std"), [(2, 0), (5, 0), (20, 0), (20, 1)])
def test_jod_intervals_cover_the_true_scores(rater_count, taste_std):
    true_scores = np.array([-1, -0.2, 0.2, 1])
    _, low, high = simulate_scales(true_scores, list(combinations(range(4), 2)) * 3, rater_count, 150, taste_std)
    population_scores = true_scores / np.sqrt(1 + 2 * (JOD * taste_std) ** 2)
    assert 0.92 < np.mean((low < population_scores) & (population_scores < high)) < 0.995


def test_unanimous_votes_give_a_finite_score_that_grows_with_the_raters_and_a_wide_interval():
    tables = [scale_votes(make_votes([("a", "b", rater, 1) for rater in range(count)])) for count in (1, 5, 50)]
    winners = pd.DataFrame([table.loc["a"] for table in tables])
    assert winners["score"].is_monotonic_increasing and winners["score"].between(0.5, 2).all()
    assert (winners["high"] - winners["low"] > 1).all()


def test_one_vote_against_a_long_unanimous_chain_leaves_it_in_order():
    rows = [(a, b, rater, 1) for a, b in pairwise(range(30)) for rater in range(30)]
    scores = scale_votes(make_votes([*rows, (0, 29, 0, 0)]))["score"]
    assert (scores.diff().dropna() < -0.5).all()


def test_disconnected_votes_are_scaled_in_groups_with_a_note():
    analysis = analyze_votes(make_votes([("a", "b", "r", 1), ("c", "d", "r", 1), ("d", "e", "r", 1)]))
    assert [item.group for item in analysis.items] == [0, 0, 1, 1, 1]
    assert "2 groups" in analysis.notes[0] and all(abs(item.score) < 4 for item in analysis.items)
