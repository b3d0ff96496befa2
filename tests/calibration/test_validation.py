"""The outcome of a cross-validation, for learners whose predictions are fixed."""

from dataclasses import asdict, dataclass

import numpy as np
import pytest
import torch

from clipjury.backend.calibration.labels import Labels
from clipjury.backend.calibration.learners import FitResult
from clipjury.backend.calibration.validation import cross_validate
from clipjury.backend.stats.bootstrap import resample_groups
from clipjury.backend.stats.correlation import compute_accuracy, compute_resampled_accuracy

VIDEO_COUNT = 60
SIGNAL, NOISE = torch.randn(2, VIDEO_COUNT, generator=torch.Generator().manual_seed(0))
MOS = 3 + 0.5 * SIGNAL
ACCURATE, NOISY = MOS + 0.1 * NOISE, MOS + 0.6 * NOISE


@dataclass
class FixedLearner:
    quality: torch.Tensor

    def fit(self, _labels):
        return FitResult(self.quality, {})


def validate(base, calibrated, targets=MOS):
    labels = Labels(torch.arange(len(targets)), targets, torch.full_like(targets, 20))
    return cross_validate(FixedLearner(calibrated), base, labels, np.arange(VIDEO_COUNT), seed=0)


@pytest.mark.parametrize(
    ("base", "calibrated", "expected"),
    [
        (ACCURATE - 1, ACCURATE, ("no clear difference", "better", "better")),
        (ACCURATE, ACCURATE - 1, ("no clear difference", "worse", "worse")),
        (ACCURATE, ACCURATE, ("no clear difference", "no clear difference", "no clear difference")),
        (NOISY, ACCURATE, ("better", "better", "better")),
        (ACCURATE - 2, NOISY, ("worse", "better", "worse")),
    ],
)
def test_order_and_level_are_judged_separately(base, calibrated, expected):
    validation = validate(base, calibrated)
    assert (validation.order, validation.level, validation.outcome) == expected


def test_shrinking_toward_the_mean_of_unrelated_labels_is_no_gain():
    ramp = torch.linspace(-1, 1, VIDEO_COUNT)
    validation = validate(2 + ramp, 3 + ramp / 2, 2.5 + ramp.abs())  # |x| is uncorrelated with x
    assert (validation.level, validation.outcome) == ("better", "no clear difference")


@pytest.mark.parametrize("label_count", [4, VIDEO_COUNT])
def test_a_constant_head_is_worse_whatever_its_error(label_count):
    validation = validate(ACCURATE - 2, 3 + SIGNAL / 100, MOS[:label_count])
    assert (validation.is_constant, validation.outcome) == (True, "worse")


def test_many_identical_labels_are_declined():
    assert validate(ACCURATE, 3 + SIGNAL / 4, torch.full_like(MOS, 3)).outcome == "worse"


def test_a_small_spread_that_follows_narrow_labels_is_not_constant():
    validation = validate(ACCURATE, 4 + SIGNAL / 20, 4 + SIGNAL / 20)
    assert (validation.is_constant, validation.outcome) == (False, "better")


@pytest.mark.parametrize("groups", [np.array([0, 0, 1, 2]), np.arange(30) % 7])
def test_batched_bootstrap_metrics_equal_those_of_each_resample(groups):
    predicted, labels = (values[: len(groups)].double().numpy().round(1) for values in (NOISY, MOS))
    resamples = resample_groups(groups, seed=0)[:20]
    batched = compute_resampled_accuracy(predicted, labels, predicted, resamples)
    for index, rows in enumerate(resamples):
        actual = {name: None if np.isnan(values[index]) else values[index] for name, values in batched.items()}
        assert actual == pytest.approx(asdict(compute_accuracy(predicted[rows], labels[rows], predicted[rows])))
