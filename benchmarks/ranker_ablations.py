"""LMM-PVQA's ablations, on the shipped ranker's training data. No row trains on a human label."""

from collections.abc import Iterator
from dataclasses import replace

from ..backend.ranking.ranker import Ranker
from ..backend.ranking.stages import RankerTrainingData, run_training_stages, train_distortion_judge
from ..backend.scoring.scorer import Scorer
from ..backend.training.ranker_data import make_step_tracker
from ..backend.training.ranker_head import initialize_ranker
from ..backend.workspace.jobs import Progress
from ..backend.workspace.workspace import Workspace
from ..scripts.build_assets.ranker import build_ranker_dataset
from .common import create_parser, format_fraction, print_table
from .distortions import check_order, extract_held_out_series
from .head_ablations import compute_label_srcc, load_unseen_labels


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--language", action="store_true", help="also train the language-model comparator")
    arguments = parser.parse_args()
    workspace, progress = Workspace(arguments.workspace), Progress()
    dataset = build_ranker_dataset(workspace, arguments.data, progress)
    data = dataset.build_training_data(dataset.compute_external_judge_scores(workspace.profile), 0, progress)
    series, track = extract_held_out_series(workspace, arguments.data), make_step_tracker(progress)
    test_sets = [load_unseen_labels(workspace, arguments.data / name) for name in ("clive", "konvid")]

    def evaluate_ranker(name: str, ranker: Ranker) -> list[object]:
        correlations = [compute_label_srcc(ranker.score(test.features), test.labels) for test in test_sets]
        return [name, format_fraction(check_order(ranker.score, series)["all"]), *correlations]

    def train_stages(variant: RankerTrainingData, comparator: str = "light") -> Iterator[Ranker]:
        ranker = initialize_ranker(Scorer(workspace.profile), comparator, variant.features, seed=0)
        yield from run_training_stages(ranker, variant, track)

    def generate_rows() -> Iterator[list[object]]:
        yield evaluate_ranker("distortions alone", train_distortion_judge(data.features, data.distortion_pairs, track))
        for stage, ranker in enumerate(train_stages(data), start=1):
            yield evaluate_ranker(f"stage {stage}", ranker)
        variants = {
            "as many pairs in one stage": replace(data, stage_fractions=(1,)),
            "hard ranking": replace(data, soft=False),
        }
        for name, variant in variants.items():
            yield evaluate_ranker(name, list(train_stages(variant))[-1])
        if arguments.language:
            yield evaluate_ranker("the language-model comparator", list(train_stages(data, "language"))[-1])

    print_table("Ablations", ["ranker", "distortions in order", "CLIVE SRCC", "KoNViD SRCC"], generate_rows())


if __name__ == "__main__":
    main()
