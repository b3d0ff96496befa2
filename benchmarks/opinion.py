"""The statistics of labels against published answers, on small panels from real data, and in simulations."""

from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ..backend.label_formats.parser import read_labels
from ..backend.label_formats.table import TableOptions
from ..backend.labels.analyze import analyze_labels
from ..backend.stats.mos import compute_mos, fit_subject_model
from ..backend.stats.pairwise import JOD, scale_votes
from ..backend.stats.scale import Scale
from ..backend.stats.screening import screen_raters
from ..backend.workspace.roles import Role
from .common import create_parser, print_table

PANEL_SIZES, PANEL_SAMPLE_COUNT = (3, 5, 8), 60
SIMULATION_COUNT, SERIES_LENGTH = 200, 10
PWCMP_SCORES = {
    "ferwerda96": -0.11,
    "hateren06": -1.39,
    "irawan05": 1.04,
    "mantiuk08": 0.61,
    "pattanaik00": -0.56,
    "ronan12": 0.04,
    "tmo_camera": 0.37,
}


def compare_known_answers(data_directory: Path) -> list[list[object]]:
    names = ("netflix-ratings", "netflix-ratings-4-outliers", "avt-test1-per-user", "pwcmp-tone-mapping-votes")
    netflix, outliers, avt, votes = (
        analyze_labels(Role.OWNER, data_directory / f"{name}.csv", TableOptions()) for name in names
    )
    published_mos = pd.read_csv(data_directory / "avt-test1-mos-ci.csv").set_index("video_name")["MOS"]
    raters = pd.DataFrame(netflix.raters)
    flagged_raters = ", ".join(rater.rater for rater in outliers.raters if rater.flagged)
    mos_error = max(abs(item.score - published_mos[item.item]) for item in avt.items)
    jod_error = max(abs(item.score - PWCMP_SCORES[item.item]) for item in votes.items)
    return [
        ["Netflix: mean MOS", f"{np.mean([item.score for item in netflix.items]):.6f}", "3.544791"],
        ["Netflix: variance of the biases", f"{raters['bias'].var(ddof=0):.6f}", "0.089033"],
        ["Netflix: summed inconsistency", f"{raters['inconsistency'].sum():.6f}", "15.681766"],
        ["Netflix with four outliers: flagged", flagged_raters, "26, 28, 29"],
        ["AVT: largest difference from the authors' MOS", f"{mos_error:.6f}", "0"],
        ["pwcmp: largest difference in JOD", jod_error, "under 0.03"],
    ]


def compute_error_ratio(ratings: pd.DataFrame, panel_size: int) -> float:
    """Return the adjusted score's RMSE divided by the mean's. The target is the mean of the remaining raters."""
    rng, errors = np.random.default_rng(0), []
    for _ in range(PANEL_SAMPLE_COUNT):
        in_panel = ratings["rater"].isin(rng.choice(ratings["rater"].unique(), panel_size, replace=False))
        means, target = (ratings[mask].groupby("item")["value"].mean() for mask in (in_panel, ~in_panel))
        adjusted = fit_subject_model(ratings[in_panel])[0]
        errors.append([((scores - target) ** 2).mean() ** 0.5 for scores in (adjusted, means)])
    adjusted_error, mean_error = np.mean(errors, axis=0)
    return float(adjusted_error / mean_error)


def _to_ratings(matrix: np.ndarray) -> pd.DataFrame:
    items, raters = np.indices(matrix.shape).reshape(2, -1)
    return pd.DataFrame({"item": items, "rater": raters, "value": matrix.round().clip(1, 5).ravel()})


def simulate_mos_coverage(rater_count: int, noise_std: float = 0.7) -> float:
    rng = np.random.default_rng(0)
    quality = rng.uniform(1, 5, (10_000, 1))
    population_means = 1 + ndtr((quality - np.arange(1.5, 5)) / noise_std).sum(axis=1)
    items = compute_mos(_to_ratings(rng.normal(quality, noise_std, (len(quality), rater_count))), Scale())
    return float(((items["low"] <= population_means) & (population_means <= items["high"])).mean())


def simulate_screening(rater_count: int, item_count: int) -> list[float]:
    """Return the fraction of reliable panels with a flag, and the detection rate of one rater who answers randomly."""
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(SIMULATION_COUNT):
        means = rng.uniform(1.5, 4.5, (item_count, 1)) + rng.normal(0, 0.3, rater_count)
        matrix = rng.normal(means, rng.uniform(0.3, 0.9, rater_count))
        has_false_flag = len(screen_raters(_to_ratings(matrix))) > 0
        matrix[:, 0] = rng.integers(1, 6, item_count)
        outcomes.append([has_false_flag, 0 in screen_raters(_to_ratings(matrix))])
    return list(np.mean(outcomes, axis=0))


def simulate_jod_series(pairs: list[tuple[int, int]], rater_count: int) -> list[float]:
    """Return the mean estimated span, and the intervals' coverage, for videos that are 1 JOD apart."""
    rng, outcomes = np.random.default_rng(0), []
    true_scores = np.arange(SERIES_LENGTH) - (SERIES_LENGTH - 1) / 2
    votes = pd.DataFrame([(*pair, rater) for pair in pairs for rater in range(rater_count)])
    votes = votes.set_axis(["item", "other", "rater"], axis=1)
    for _ in range(SIMULATION_COUNT):
        values = rng.random(len(votes)) < ndtr(JOD * (votes["item"] - votes["other"]))
        items = scale_votes(votes.assign(value=values)).sort_index()
        is_covered = (items["low"] <= true_scores) & (true_scores <= items["high"])
        outcomes.append([items["score"].iloc[-1] - items["score"].iloc[0], is_covered.mean()])
    return list(np.mean(outcomes, axis=0))


def print_simulations() -> None:
    print_table(
        "MOS intervals", ["raters", "coverage"], ([count, simulate_mos_coverage(count)] for count in (2, 3, 5, 24))
    )
    designs = {"neighbours": list(pairwise(range(SERIES_LENGTH))), "all": list(combinations(range(SERIES_LENGTH), 2))}
    rows = ([name, count, *simulate_jod_series(pairs, count)] for name, pairs in designs.items() for count in (5, 15))
    print_table("Ten videos, 9 JOD apart", ["pairs", "raters", "mean span", "coverage"], rows)
    sizes = ((7, 10), (10, 20), (60, 20), (24, 80), (15, 400))
    rows = ([*size, *simulate_screening(*size)] for size in sizes)
    print_table("Screening", ["raters", "videos", "panels with a false flag", "random rater flagged"], rows)


def main() -> None:
    data_directory = create_parser(__doc__).parse_args().data / "tables"
    print_table("Known answers", ["figure", "ClipJury", "expected"], compare_known_answers(data_directory))
    rows = []
    for name in ("netflix-ratings", "netflix-ratings-4-outliers", "vqeg-hd3-ratings", "avt-test1-per-user"):
        ratings = read_labels(data_directory / f"{name}.csv", TableOptions(), lambda _: 0).rows.reset_index()
        rows.append([name, *(compute_error_ratio(ratings, size) for size in PANEL_SIZES)])
    print_table(
        "Error of the adjusted score relative to the mean", ["table", *(f"{n} raters" for n in PANEL_SIZES)], rows
    )
    print_simulations()


if __name__ == "__main__":
    main()
