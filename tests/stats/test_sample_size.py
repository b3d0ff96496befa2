import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from clipjury.backend.stats.sample_size import estimate_sample_size

SOURCE_COUNT = 4
TAGS = pd.DataFrame(
    [(source, system) for source in range(SOURCE_COUNT) for system in "ab"], columns=["source", "system"]
)


def simulate_answers(protocol, rater_count, difference, rng):
    """Simulate raters for whom system a is better than b by `difference`."""
    raters, sources = np.indices((rater_count, SOURCE_COUNT)).reshape(2, -1)
    if protocol == "pairs":
        values = (ndtr(rng.normal(difference, 1, len(raters))) * 4).round() / 4
        return pd.DataFrame({"rater": raters, "item": 2 * sources, "other": 2 * sources + 1, "value": values})
    items = np.concatenate([2 * sources, 2 * sources + 1])
    values = rng.normal(2.5 + items // 2 * 0.3 - items % 2 * difference, 0.7).round().clip(1, 5)
    return pd.DataFrame({"rater": np.tile(raters, 2), "item": items, "value": values})


@pytest.mark.parametrize("protocol", ["ratings", "pairs"])
def test_equal_systems_are_rarely_declared_different(protocol):
    rng = np.random.default_rng(0)
    estimates = [estimate_sample_size(simulate_answers(protocol, 6, 0, rng), TAGS) for _ in range(100)]
    assert sum(estimate.is_sufficient for estimate in estimates) <= 8


@pytest.mark.parametrize("protocol", ["ratings", "pairs"])
def test_the_suggested_number_of_raters_separates_the_systems_more_often_than_not(protocol):
    rng = np.random.default_rng(0)
    pilots = [estimate_sample_size(simulate_answers(protocol, 5, 0.35, rng), TAGS) for _ in range(41)]
    counts = [pilot.comparisons[0].additional_raters for pilot in pilots]
    rater_count = 5 + int(np.median([200 if count is None else count for count in counts]))
    studies = [estimate_sample_size(simulate_answers(protocol, rater_count, 0.35, rng), TAGS) for _ in range(40)]
    assert rater_count < 40 and np.mean([study.is_sufficient for study in studies]) > 0.5
    assert next(study for study in studies if study.is_sufficient).summary.endswith("a > b.")


def test_two_raters_are_never_enough_and_one_system_gives_no_estimate():
    answers = simulate_answers("ratings", 2, 2, np.random.default_rng(0))
    assert estimate_sample_size(answers, TAGS).summary == "Telling a and b apart needs about 1 more rater."
    assert estimate_sample_size(answers, TAGS.assign(system="a")) is None
    assert estimate_sample_size(answers, TAGS.assign(system=None, source=None)) is None
