"""What a user's labels bring, through `evaluate`, and how far a calibration reaches beyond its labels."""

from collections.abc import Iterator
from pathlib import Path

from ..backend.labels.video_matching import LabelFile
from ..backend.scoring.registry import load_built_in_scorer
from ..backend.training.calibration_fit import CalibrationTrainer
from ..backend.training.evaluate import EvaluationProtocol, evaluate_scorer
from ..backend.video.encode import make_h264_encoding
from ..backend.workspace.jobs import Progress
from ..backend.workspace.roles import Role
from ..backend.workspace.workspace import Workspace
from ..scripts.build_assets.datasets import list_scenes, load_rated_set
from .common import create_parser, print_table
from .filtered_clips import Version, extract_feature_matrix, write_version

SPLIT_COUNT = 10
# The starter has trained on all of these labels, so the base is the ranker.
LABEL_COUNTS = {"clive": (None, 20, 63, 232), "fetv": (None, 20, 30), "konvid": (None, 20)}


def evaluate_label_counts(workspace: Workspace, data_directory: Path) -> Iterator[list[object]]:
    for name, label_counts in LABEL_COUNTS.items():
        for label_count in label_counts:
            protocol = EvaluationProtocol(label_count, repeats=SPLIT_COUNT, base="ranker")
            label_file = LabelFile(data_directory / name / "labels.csv")
            result = evaluate_scorer(workspace, Role.OWNER, label_file, protocol, Progress())
            yield [name, result.n, label_count or 0, result.srcc, result.plcc, result.rmse, result.coverage]


def measure_lifts(workspace: Workspace, data_directory: Path) -> Iterator[list[object]]:
    """Calibrate on generated clips only, and score heavily compressed camera clips."""
    version = Version(encoding=make_h264_encoding(crf=48))
    paths = [write_version(workspace, scene, version) for scene in list_scenes(data_directory, held_out=True)]
    features, fetv = (
        extract_feature_matrix(workspace, paths),
        load_rated_set(workspace, data_directory / "fetv", Progress()),
    )
    for base in ("starter", "ranker"):
        scorer = load_built_in_scorer(workspace.profile).truncate_to_base(base)
        scores = CalibrationTrainer(scorer, fetv).fit_without_validation()(features)
        lifts = scores.quality - scores.base
        yield [base, float(scores.base.mean()), float(lifts.mean()), float(lifts.max())]


def main() -> None:
    arguments = create_parser(__doc__).parse_args()
    workspace = Workspace(arguments.workspace)
    header = ["set", "videos", "labels", "SRCC", "PLCC", "RMSE", "coverage"]
    print_table("From the ranker", header, evaluate_label_counts(workspace, arguments.data))
    header = ["base", "score before", "mean lift", "largest lift"]
    print_table("CRF 48 after a calibration on FETV", header, measure_lifts(workspace, arguments.data))


if __name__ == "__main__":
    main()
