from itertools import combinations, pairwise

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from clipjury.backend.heads import Head, add_key_prefix
from clipjury.backend.model_cards import RankerCard
from clipjury.backend.perception.feature_matrix import FeatureMatrix
from clipjury.backend.ranking import language
from clipjury.backend.ranking.judges import compute_normal_scores, label_pairs_with_judges
from clipjury.backend.ranking.pairs import (
    build_distortion_pairs,
    build_mos_pairs,
    compute_soft_ranking,
    sample_random_pairs,
)
from clipjury.backend.ranking.ranker import Ranker
from clipjury.backend.ranking.selection import select_sources
from clipjury.backend.ranking.stages import RankerTrainingData, fit_ranker, run_training_stages
from clipjury.backend.ranking.verdict import LEVELS, compute_verdict
from clipjury.backend.stats.correlation import compute_srcc
from clipjury.backend.training.ranker_head import SMALL_LANGUAGE_MODEL
from clipjury.backend.video.distortion_series import HELD_OUT_CODECS, compute_severity, plan_distortion_series
from tests.support.synthetic_features import LAYOUT, iterate_without_progress, make_synthetic_features


def get_level_names(pairs):
    return {(a, b): LEVELS[level] for a, b, level in zip(*(v.tolist() for v in vars(pairs).values()), strict=True)}


def test_distortion_levels_become_the_five_words():
    specs = [(), (("blur", 1),), (("blur", 2),), (("blur", 4),), (("noise", 1),), (("noise", 1), ("blur", 2))]
    levels = get_level_names(build_distortion_pairs(dict(enumerate(map(compute_severity, specs)))))
    assert [levels[0, swapped] for swapped in range(1, 6)] == ["similar", "better", "superior", "better", "superior"]
    assert levels[2, 5] == levels[4, 5] == "better"
    assert (2, 4) not in levels and (3, 5) not in levels  # nobody knows which of these is worse


def test_distortion_series_leave_out_the_unseen_codecs_and_give_stills_no_motion():
    names = {
        is_still: {n for s in range(30) for spec in plan_distortion_series(is_still, s) for n, _ in spec}
        for is_still in (0, 1)
    }
    assert not names[0] & set(HELD_OUT_CODECS)
    assert names[0] - names[1] >= {"jitter", "stutter", "frame_rate", "flicker", "freeze"}


def test_soft_ranking_cuts_at_one_and_two_sigma():
    mean = torch.tensor([0, -2.1, -1.9, -0.9, 0.9, 1.1, 2.1])
    pairs = compute_soft_ranking(mean, torch.full((7,), 0.5), torch.arange(1, 7), torch.zeros(6, dtype=torch.long))
    assert list(get_level_names(pairs).values()) == ["inferior", "worse", "similar", "similar", "better", "superior"]
    assert list(get_level_names(pairs.to_hard_labels()).values()) == ["worse", "worse", "better", "better"]


def test_judges_count_alike_whatever_their_units_and_gaps():
    scores = torch.tensor([0.1, 0.5, 0.2, 0.9])
    assert torch.equal(compute_normal_scores(scores), compute_normal_scores(100 * scores**3))
    partial = torch.tensor([10, torch.nan, 30, 90])
    pairs = label_pairs_with_judges([scores, partial], torch.tensor([3, 0]), torch.tensor([0, 1]))
    assert list(get_level_names(pairs).values()) == ["superior", "inferior"]


def test_selection_is_the_best_match_and_follows_a_reference():
    metrics = np.random.default_rng(0).exponential(size=(12, 2))
    low, high = np.quantile(metrics, [0.02, 0.98], axis=0)
    bins = np.clip((metrics - low) / (high - low) * 5, 0, 4).astype(int)

    def difference(rows):
        return sum(np.abs(np.bincount(column, minlength=5) - 1).sum() for column in bins[list(rows)].T)

    assert difference(select_sources(metrics, 5)) == min(map(difference, combinations(range(12), 5)))
    line = np.linspace(0, 1, 50)[:, None]
    assert np.median(line[select_sources(line, 10, reference=line**4)]) < 0.25


@settings(derandomize=True, deadline=None)
@given(difference=st.floats(-4, 4), a=st.floats(0, 1), b=st.floats(0, 1), similarity=st.floats(0, 1))
def test_swapping_sides_mirrors_the_verdict_and_it_never_contradicts_the_scores(difference, a, b, similarity):
    verdict, swapped = compute_verdict(difference, a, b, similarity), compute_verdict(-difference, b, a, similarity)
    assert LEVELS.index(verdict.level) == 4 - LEVELS.index(swapped.level)
    assert verdict.p_better == pytest.approx(1 - swapped.p_better)
    assert (LEVELS.index(verdict.level) - 2) * difference >= 0
    assert sum(verdict.levels.values()) == pytest.approx(1)


def test_a_gap_that_decides_between_two_encodes_is_too_close_between_two_scenes():
    assert compute_verdict(0.3, 0.4, 0.4, scene_similarity=1).level == "better"
    assert compute_verdict(0.3, 0.4, 0.4, scene_similarity=0).level == "similar"


def save_and_reload(ranker):
    model = ranker.language_model
    card = RankerCard.model_construct(
        layout=[(name, *shape) for name, shape in LAYOUT.items()], language_model=model and (model.name, model.revision)
    )
    return Ranker.load(Head(add_key_prefix("ranker", ranker.export_tensors()), card))


def test_three_stages_learn_from_noisy_judges_and_scores_go_on_beyond_the_anchors():
    features, factors = make_synthetic_features(150)
    truth = factors[:, 0]
    noise = torch.randn(3, 150, generator=torch.Generator().manual_seed(1))
    no_pairs = build_distortion_pairs({})
    ranker = Ranker(LAYOUT)
    ranker.standardizer.fit(features)
    data = RankerTrainingData(features, no_pairs, torch.arange(150), list(truth + 0.7 * noise))
    assert len(list(run_training_stages(ranker, data, iterate_without_progress))) == 3

    unseen, unseen_factors = make_synthetic_features(200, seed=5)
    scores = save_and_reload(ranker).score(unseen)
    assert compute_srcc(scores.numpy(), unseen_factors[:, 0].numpy()) > 0.95
    assert torch.allclose(scores, ranker.score(unseen))
    assert all(a < b for a, b in pairwise(scores[ranker.encode(unseen)[:, 0].argsort()]))
    worst_and_best = unseen.values[[scores.argmin(), scores.argmax()], :]
    far, further = (ranker.score(FeatureMatrix(worst_and_best * stretch, LAYOUT)) for stretch in (1.5, 2))
    assert further[0] < far[0] < 1.4 and 4.6 < far[1] < further[1]


def test_the_language_model_learns_to_compare_and_only_its_adapters_are_stored(monkeypatch):
    monkeypatch.setattr(language, "TRAINING_STEPS", 40)
    features, factors = make_synthetic_features(200)
    torch.manual_seed(0)
    ranker = Ranker(LAYOUT, SMALL_LANGUAGE_MODEL)
    ranker.standardizer.fit(features)
    pairs = build_mos_pairs(
        factors[:, 0], *sample_random_pairs(torch.arange(200), 2000, torch.Generator().manual_seed(0))
    )
    fit_ranker(ranker, features, [pairs], 1, iterate_without_progress, "")

    unseen, unseen_factors = make_synthetic_features(20, seed=5)
    reloaded = save_and_reload(ranker)
    assert compute_srcc(reloaded.score(unseen).numpy(), unseen_factors[:, 0].numpy()) > 0.7
    forward, backward = reloaded.compare(unseen, [0], [1]), reloaded.compare(unseen, [1], [0])
    assert torch.allclose(forward, backward.flip(-1), atol=1e-5)
    stored = ranker.export_tensors()
    assert sum(tensor.numel() for tensor in stored.values()) < 10**6
    assert any("lora_B" in name and tensor.abs().max() > 0 for name, tensor in stored.items())
