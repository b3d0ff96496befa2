import numpy as np
import pytest
import torch

from clipjury.backend.calibration.bounds import apply_soft_bounds, invert_soft_bounds
from clipjury.backend.calibration.encoder import CalibrationEncoder
from clipjury.backend.calibration.head import ResidualHead
from clipjury.backend.calibration.labels import Labels
from clipjury.backend.calibration.learners import Learner, apply_residual
from clipjury.backend.calibration.novelty import compute_novelty, fit_novelty
from clipjury.backend.calibration.validation import cross_validate
from clipjury.backend.heads import get_layout
from clipjury.backend.perception.profile import COMPACT
from clipjury.backend.scoring.registry import load_built_in_scorer
from clipjury.backend.stats.correlation import compute_srcc
from tests.support.synthetic_features import LAYOUT, make_labels, make_synthetic_features

FEATURES, FACTORS = make_synthetic_features(400)
BASE = 3 + 0.5 * FACTORS[:, 0]
MOS = 3 + 0.4 * FACTORS[:, 0] + 0.5 * FACTORS[:, 1]  # the base misses half of it
ENCODER = CalibrationEncoder.create_untrained(FEATURES)
HEADS = ("default", "paper")
LEARNER = Learner(ENCODER, FEATURES, BASE)
TEST_ROWS = slice(200, 400)


def compute_test_srcc(quality, truth=MOS):
    return float(compute_srcc(quality[TEST_ROWS].numpy(), truth[TEST_ROWS].numpy()))


def test_an_untrained_head_changes_nothing():
    assert not ResidualHead(LAYOUT)(FEATURES).any()


def test_the_head_is_under_two_percent_of_the_frozen_models():
    head = ResidualHead(get_layout(load_built_in_scorer(COMPACT).ranker_head.card))
    assert sum(parameter.numel() for parameter in head.parameters()) < 0.02 * 256e6


@pytest.mark.parametrize("head", HEADS)
def test_a_head_learns_what_the_base_misses_and_is_stored_whole(head):
    fit = Learner(ENCODER, FEATURES, BASE, head).fit(make_labels(range(100), MOS))
    assert compute_test_srcc(BASE) < 0.7 < 0.9 < compute_test_srcc(fit.quality)
    standardized = ENCODER.standardizer(FEATURES)
    reloaded_quality = apply_residual(fit.tensors, standardized, ENCODER(standardized), BASE)
    assert torch.allclose(reloaded_quality, fit.quality, atol=1e-3)


@pytest.mark.parametrize("head", HEADS)
def test_votes_alone_teach_it(head):
    a, b = torch.randint(200, (2, 400), generator=torch.Generator().manual_seed(0))
    votes = Labels(a=a, b=b, preference=(MOS[a] > MOS[b]).float())
    assert compute_test_srcc(Learner(ENCODER, FEATURES, BASE, head).fit(votes).quality) > 0.88


def test_votes_add_to_a_few_ratings():
    ratings = make_labels(range(4), MOS)
    a, b = torch.randint(200, (2, 200), generator=torch.Generator().manual_seed(0))
    mixed = Labels(ratings.rows, ratings.quality, ratings.counts, a, b, (MOS[a] > MOS[b]).float())
    assert compute_test_srcc(LEARNER.fit(mixed).quality) > compute_test_srcc(LEARNER.fit(ratings).quality) + 0.1


def test_a_mean_of_many_ratings_pulls_harder_than_one_rating():
    outlier_mos = MOS.clone()
    outlier_mos[0] += 1.5

    def fit_first_video(count):
        counts = torch.tensor([count, *[3.0] * 11])
        return LEARNER.fit(Labels(torch.arange(12), outlier_mos[:12], counts)).quality[0]

    assert fit_first_video(30) > fit_first_video(1) + 0.05


def test_five_labels_already_move_scores_toward_them():
    lower_mos = MOS - 1
    fit = LEARNER.fit(make_labels(range(5), lower_mos))
    assert (fit.quality - lower_mos).abs().mean() < 0.6 * (BASE - lower_mos).abs().mean()


@pytest.mark.parametrize("count", [1, 30])
def test_one_label_or_equal_labels_keep_the_order(count):
    assert compute_test_srcc(LEARNER.fit(make_labels(range(count), torch.full((400,), 4.0))).quality, BASE) > 0.99


def test_random_labels_are_seldom_called_better_and_barely_change_the_order():
    outcomes, correlations = [], []
    for seed in range(10):
        labels = make_labels(range(30), 1 + 4 * torch.rand(400, generator=torch.Generator().manual_seed(seed)))
        outcomes.append(cross_validate(LEARNER, BASE, labels, np.arange(400), seed).outcome)
        correlations.append(compute_test_srcc(LEARNER.fit(labels).quality, BASE))
    assert outcomes.count("better") <= 1
    assert np.mean(correlations) > 0.95


def test_a_real_gain_is_called_better_but_not_on_a_handful():
    validation = cross_validate(LEARNER, BASE, make_labels(range(60), MOS), np.arange(400), seed=0)
    low, high = validation.after.intervals["srcc"]
    assert (validation.outcome, low < validation.after.accuracy.srcc < high) == ("better", True)
    assert [count for count, _ in validation.curve] == [12, 24, 48]
    assert cross_validate(LEARNER, BASE, make_labels(range(10), MOS), np.arange(400), seed=0).outcome == "provisional"


@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_fewest_labels_can_be_validated(count):
    validation = cross_validate(LEARNER, BASE, make_labels(range(count), MOS), np.arange(400), seed=0)
    assert (validation.outcome, int(validation.held_out.isfinite().sum())) == ("provisional", count if count > 1 else 0)


def test_held_out_predictions_never_see_their_own_source():
    groups, changed = np.arange(400) // 4, MOS.clone()
    changed[:4] = 5
    first, second = (
        cross_validate(LEARNER, BASE, make_labels(range(24), q), groups, seed=0).held_out for q in (MOS, changed)
    )
    assert torch.equal(first[:4], second[:4])
    assert not torch.equal(first[4:], second[4:])


def test_the_ends_of_the_scale_bend_without_ties():
    values = apply_soft_bounds(torch.linspace(-10, 16, 200))
    assert (values.diff() > 0).all() and values[0] > 1 and values[-1] < 5
    assert [invert_soft_bounds(value) for value in values.tolist()] == pytest.approx(
        torch.linspace(-10, 16, 200), abs=1e-2
    )
    assert apply_soft_bounds(torch.tensor([1.6, 3, 4.4])).tolist() == pytest.approx([1.6, 3, 4.4])


def test_videos_of_another_cluster_are_novel_and_versions_of_one_source_do_not_set_the_threshold():
    generator = torch.Generator().manual_seed(0)
    sources, shift = torch.randn(150, 3200, generator=generator), torch.randn(3200, generator=generator)
    versions = sources.repeat(2, 1) + 0.01 * torch.randn(300, 3200, generator=generator)
    fitted = fit_novelty(versions, torch.arange(150).repeat(2), torch.arange(300))
    unseen = torch.randn(100, 3200, generator=generator)
    assert compute_novelty(unseen, fitted).median() < 1 < 2 < compute_novelty(unseen + 2 * shift, fitted).median()


@pytest.mark.parametrize("head", HEADS)
def test_a_gain_fades_for_videos_that_are_worse_than_any_labelled_one(head):
    base = BASE.index_fill(0, torch.arange(390, 400), 0.5)
    gains = Learner(ENCODER, FEATURES, base, head).fit(make_labels(range(60), BASE + 1)).quality - base
    assert gains[60:390].median() > 0.8 and gains[390:].max() < 0.01
