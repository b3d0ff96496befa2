"""Rebuild assets/heads and the demo clips' features. Features are cached, so an interrupted run resumes."""

import argparse
import sys
from pathlib import Path

from ...backend.perception.profile import COMPACT, FAST
from ...backend.scoring.references import get_shipped_head_path
from ...backend.workspace.jobs import Job, Progress
from ...backend.workspace.workspace import Workspace
from .datasets import RATED_SETS, load_rated_set
from .demo import build_demo_features
from .ranker import build_ranker, build_ranker_dataset
from .starter import StarterTrainer
from .student import load_student_sets, select_student_data


def build_assets(workspace: Workspace, data_directory: Path, progress: Progress) -> None:
    dataset = build_ranker_dataset(workspace, data_directory, progress)
    rated_sets = {name: load_rated_set(workspace, data_directory / name, progress) for name in RATED_SETS}
    judges = dataset.compute_external_judge_scores(COMPACT)
    teacher = build_ranker(COMPACT, dataset, judges, progress)
    student_judges = [*judges, teacher(dataset.undistorted).latent]
    student_dataset = select_student_data(dataset)
    student_sets = load_student_sets(workspace, data_directory, progress)
    student = build_ranker(FAST, student_dataset, student_judges, progress)
    trainer = StarterTrainer(teacher, dataset, rated_sets)
    student_trainer = StarterTrainer(student, student_dataset, student_sets, trainer)
    for scorer in (trainer.build_scorer(), student_trainer.build_scorer()):
        for head in scorer.heads:
            head.save(get_shipped_head_path(scorer.profile, head.card.kind))
    build_demo_features(workspace, progress)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory that holds clips/, clive/, konvid/ and fetv/")
    parser.add_argument("--workspace", type=Path, required=True, help="a scratch directory for the feature cache")
    arguments = parser.parse_args()
    job = Job(lambda progress: build_assets(Workspace(arguments.workspace), arguments.data, progress))
    for status in job.poll_status(interval_seconds=20):
        print(status, file=sys.stderr)
    job.get_result()
