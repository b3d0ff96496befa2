"""Measuring a scorer against a label file. The active scorer is not changed."""

import codecs
import csv
import math
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from ..errors import Hint, UserError
from ..extraction.pipeline import FileFailure
from ..files import require_writable
from ..label_formats.writer import write_csv
from ..labels.video_matching import LabelFile, match_labels
from ..scoring.registry import load_active_scorer, load_uncalibrated_scorer
from ..scoring.scorer import Scorer, compute_interval
from ..stats import correlation
from ..stats.splits import Split, split_few_shot, split_group_folds
from ..workspace.jobs import Progress
from ..workspace.roles import Role
from ..workspace.workspace import Workspace
from .calibration_fit import CalibrationTrainer
from .dataset import TrainingSet, build_training_set_from_table

PREDICTIONS_HEADER = b"file,label,score,low,high,split"


@dataclass(frozen=True)
class EvaluationProtocol:
    """With neither `train` nor `folds`, nothing is fitted."""

    train: float | None = None  # a label count, or a fraction if below 1
    folds: int | None = None
    repeats: int = 1
    base: str | None = None
    head: str = "default"
    seed: int = 0


@dataclass(frozen=True)
class EvaluationMetrics:
    """Means over the splits. An undefined metric is None."""

    srcc: float | None
    plcc: float | None
    krcc: float | None
    rmse: float | None
    pair_accuracy: float | None
    coverage: float | None  # the fraction of labels inside the 90% interval


@dataclass(frozen=True)
class Evaluation(EvaluationMetrics):
    n: int  # the number of labelled videos that were evaluated
    unmatched: int
    trained_on: int  # the number of videos omitted because the scorer was trained on them
    splits: int
    scorer: str
    failures: list[FileFailure]
    predictions: pd.DataFrame  # one row per tested video and split

    @property
    def figures(self) -> dict[str, float | None]:
        return {field.name: getattr(self, field.name) for field in fields(EvaluationMetrics)}

    def to_dict(self) -> dict[str, Any]:
        counts = {name: getattr(self, name) for name in ("n", "unmatched", "trained_on", "splits", "scorer")}
        return counts | {"failures": list(map(asdict, self.failures))} | self.figures

    def write_predictions(self, path: Path, *, force: bool = False) -> None:
        """Without `force`, an existing file is replaced only if it holds predictions for labels that these have too."""
        require_writable(path, force, self._contains_labels_of)
        write_csv(self.predictions, path)

    def _contains_labels_of(self, path: Path) -> bool:
        if not has_predictions_header(path):
            return False
        # Both are read from CSV, so that names and numbers are formatted alike.
        with TemporaryDirectory() as directory:
            write_csv(self.predictions, new_path := Path(directory, path.name))
            return _read_labelled_names(path) <= _read_labelled_names(new_path)


def has_predictions_header(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline(256).removeprefix(codecs.BOM_UTF8).rstrip() == PREDICTIONS_HEADER


def evaluate_scorer(
    workspace: Workspace, role: Role, file: LabelFile, protocol: EvaluationProtocol, progress: Progress
) -> Evaluation:
    role.require(Role.OWNER, "evaluate")
    needs_fit = bool(protocol.train or protocol.folds)
    use_base = needs_fit or protocol.base
    scorer = load_uncalibrated_scorer(workspace, protocol.base) if use_base else load_active_scorer(workspace)
    matched = match_labels(workspace, file, progress)
    if matched.table.kind == "votes":
        raise UserError(f"{file.path.name} holds pair votes. Import them and retrain to see how many are predicted.")
    hashes = {video.hash for video in matched.extracted_videos.values()}
    trained_hashes = set(filter(scorer.was_trained_on, hashes))
    if hashes and trained_hashes == hashes:
        raise UserError(
            f"The scorer trained on every video of {file.path.name}.",
            hint=Hint(cli="Use --base with an earlier link.", python="Pass an earlier link as base."),
        )
    dataset = build_training_set_from_table(matched, trained_hashes)

    if needs_fit:
        splits = _make_splits(dataset, protocol)
        tracked_splits = progress.track("Fitting", splits, len(splits))
        tables = [_fit_and_predict(scorer, dataset, split, protocol) for split in tracked_splits]
    else:
        tables = [_predict_test_set(scorer, dataset)]
    means = pd.DataFrame(map(_compute_metrics, tables), dtype=float).mean()
    return Evaluation(
        **{str(name): None if math.isnan(mean) else float(mean) for name, mean in means.items()},
        n=len(dataset.videos),
        unmatched=len(matched.unmatched),
        trained_on=len(trained_hashes),
        splits=len(tables),
        scorer=scorer.description,
        failures=matched.failures,
        predictions=pd.concat([table.assign(split=index) for index, table in enumerate(tables)]),
    )


def _make_splits(dataset: TrainingSet, protocol: EvaluationProtocol) -> list[Split]:
    video_count, seeds = len(dataset.videos), range(protocol.seed, protocol.seed + protocol.repeats)
    train = protocol.train or 0
    train_size = max(round(train * video_count if train < 1 else train), 1)
    if not protocol.folds:
        splits = [split_few_shot(dataset.groups, train_size, seed) for seed in seeds]
    else:
        splits = [split for seed in seeds for split in split_group_folds(dataset.groups, protocol.folds, seed)]
        if train:  # DPC-VQA's protocol: train on one fold, and test on the others
            generator = np.random.default_rng(protocol.seed)
            splits = [(generator.permutation(fold)[:train_size], other_folds) for other_folds, fold in splits]
    if not splits or any(len(test_rows) == 0 for _, test_rows in splits):
        raise UserError(
            f"That leaves nothing to test on: there are {video_count} videos of {len(np.unique(dataset.groups))} "
            "sources. Train on fewer."
        )
    return splits


def _fit_and_predict(base: Scorer, dataset: TrainingSet, split: Split, protocol: EvaluationProtocol) -> pd.DataFrame:
    training_set, test_set = map(dataset.select_rows, split)
    trainer = CalibrationTrainer(base, training_set, protocol.head, protocol.seed)
    return _predict_test_set(trainer.fit_without_validation(), test_set)


def _predict_test_set(scorer: Scorer, test_set: TrainingSet) -> pd.DataFrame:
    """Return each rated video's label, score and 90% interval, on the labels' scale."""
    rows, to_label_scale = test_set.labels.rows, test_set.scale.from_quality
    scores = scorer(test_set.features[rows])
    bounds = np.array(list(map(compute_interval, scores.quality.tolist(), scores.mos_deviation.tolist())))
    low, high = np.sort(to_label_scale(bounds), axis=1).T
    label, score = (to_label_scale(values.double().numpy()) for values in (test_set.labels.quality, scores.quality))
    names = [test_set.videos[row].name for row in rows]
    return pd.DataFrame({"file": names, "label": label.round(4), "score": score, "low": low, "high": high})


def _compute_metrics(table: pd.DataFrame) -> dict[str, float | None]:
    accuracy = correlation.compute_accuracy(table["score"].to_numpy(), table["label"].to_numpy())
    return asdict(accuracy) | {"coverage": float(table["label"].between(table["low"], table["high"]).mean())}


def _read_labelled_names(path: Path) -> set[tuple[str, ...]]:
    """Return each row's file and label, and any cells that were added after the last column."""
    column_count = PREDICTIONS_HEADER.count(b",") + 1
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return {(*row[:2], *row[column_count:]) for row in csv.reader(file) if row}
