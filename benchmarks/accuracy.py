"""The default scorer against people. The starter trained on these sets, so its figures are cross-validated."""

import math

import numpy as np
from scipy import special

from ..backend.perception.profile import FAST
from ..backend.scoring.registry import load_built_in_scorer
from ..backend.scoring.scorer import BASES, Z_90
from ..backend.stats.correlation import compute_srcc
from ..backend.workspace.jobs import Progress
from ..backend.workspace.workspace import Workspace
from ..scripts.build_assets.datasets import RATED_SETS, load_rated_set
from ..scripts.build_assets.odds import compute_reliability, list_pair_differences
from ..scripts.build_assets.ranker import build_ranker_dataset
from ..scripts.build_assets.starter import StarterTrainer
from ..scripts.build_assets.student import load_student_sets, select_student_data
from .common import create_parser, print_table


def main() -> None:
    arguments = create_parser(__doc__).parse_args()
    workspace, progress = Workspace(arguments.workspace), Progress()
    scorer = load_built_in_scorer(workspace.profile)
    assert scorer.starter
    rated_sets = {name: load_rated_set(workspace, arguments.data / name, progress) for name in RATED_SETS}
    dataset = build_ranker_dataset(workspace, arguments.data, progress)
    trainer = StarterTrainer(scorer.truncate_to_base("ranker"), dataset, rated_sets)
    held_out = trainer.predict_held_out().double().numpy()
    student = load_built_in_scorer(FAST)
    student_sets = load_student_sets(workspace, arguments.data, progress)
    student_trainer = StarterTrainer(
        student.truncate_to_base("ranker"), select_student_data(dataset), student_sets, trainer
    )
    student_held_out = student_trainer.predict_held_out().double().numpy()

    rows = []
    for name, data in rated_sets.items():
        features, mos = data.features[data.labels.rows], data.labels.quality.double().numpy()
        scores = {base: scorer.truncate_to_base(base)(features) for base in reversed(BASES)}
        scores["fast"] = student(student_sets[name].features[data.labels.rows])
        cross_validated = {"starter": held_out, "fast": student_held_out}
        for base, result in scores.items():
            is_in_set = trainer.set_names == name
            predicted = cross_validated[base][is_in_set] if base in cross_validated else result.quality.numpy()
            half_widths = Z_90 * result.mos_deviation.numpy()
            errors = np.abs(predicted - mos)
            figures = compute_srcc(predicted, mos), np.sqrt((errors**2).mean()), (errors <= half_widths).mean()
            rows.append([name, len(mos), base, *map(float, figures), float(2 * half_widths.mean())])
    print_table("Accuracy", ["set", "videos", "scorer", "SRCC", "RMSE", "coverage", "interval width"], rows)

    is_konvid = trainer.set_names == "konvid"
    pair_std = math.sqrt(2) * scorer.starter.card.pair_deviation
    probabilities = special.ndtr(list_pair_differences(held_out[is_konvid]) / pair_std)
    reliability = compute_reliability(probabilities, list_pair_differences(trainer.mos.numpy()[is_konvid]))
    print_table("p_better across KoNViD's scenes", ["pairs", "mean p_better", "the MOS agrees"], reliability)


if __name__ == "__main__":
    main()
