"""A pair's one headline verdict, derived from its two scores."""

import math
from dataclasses import dataclass
from itertools import pairwise
from statistics import NormalDist

LEVELS = ("inferior", "worse", "similar", "better", "superior")
# The standard deviations of the error in the difference of two versions of one scene, fitted by benchmarks.encodes.
SAME_SCENE_VIDEO_STD, SAME_SCENE_STILL_STD = 0.12, 0.47
LARGE_SCORE_DIFFERENCE = 0.75


@dataclass(frozen=True)
class Verdict:
    """A relative to B."""

    level: str
    p_better: float
    levels: dict[str, float]


def compute_verdict(
    score_difference: float, std_a: float, std_b: float, scene_similarity: float, are_stills: bool = False
) -> Verdict:
    """`score_difference` is A − B. As `scene_similarity` rises from 0 to 1, the errors of the two scores cancel."""
    same_scene_std = SAME_SCENE_STILL_STD if are_stills else SAME_SCENE_VIDEO_STD
    std = math.sqrt(scene_similarity * same_scene_std**2 + (1 - scene_similarity) * (std_a**2 + std_b**2))
    # Computed for the better side and then mirrored, so that swapping the sides changes nothing else.
    posterior = NormalDist(abs(score_difference), max(std, same_scene_std))
    inner, outer = posterior.stdev, max(3 * posterior.stdev, LARGE_SCORE_DIFFERENCE)
    probabilities = [high - low for low, high in pairwise([0, *map(posterior.cdf, (-outer, -inner, inner, outer)), 1])]
    ordered_levels = LEVELS[::-1] if score_difference < 0 else LEVELS
    levels = dict(zip(ordered_levels, probabilities, strict=True))
    p_better = NormalDist(0, posterior.stdev).cdf(score_difference)
    return Verdict(max(levels, key=levels.__getitem__), p_better, {level: levels[level] for level in LEVELS})
