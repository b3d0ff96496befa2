"""Commands that train and evaluate scorers."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..backend.files import require_writable
from ..backend.workspace.roles import Role
from . import options
from .label_options import LabelOptions, TablePath, VideoDirectory, expand_label_options
from .options import ComparatorName, HeadName, Seed
from .output import format_number
from .runner import GlobalOptions, run_job


def run_calibrate(
    global_options: GlobalOptions,
    question: options.Question = None,
    base: options.Base = None,
    head: options.Head = HeadName.default,
    seed: Seed = 0,
) -> None:
    """Retrain on the workspace's labels."""
    arguments: dict[str, Any] = {"base": base and base.value, "head": head.value, "seed": seed}
    result = global_options.run(lambda client: client.calibrate(question, **arguments))
    lines = [
        f"Trained on {result.labels} labels for {result.question} in {result.seconds:.1f} s ({result.device}).",
        result.summary,
        f"Held-out SRCC {format_number(result.srcc)} and RMSE {format_number(result.rmse)}; "
        f"the {result.base} alone, {format_number(result.base_srcc)} and {format_number(result.base_rmse)}.",
        f"{len(result.changes)} of {result.pairs_checked} verdicts changed. Version {result.version}.",
    ]
    if result.active:
        lines.append("Next, `clipjury score` and `clipjury leaderboard` use this version.")
    global_options.print_result(result, lines, result.failures)


@expand_label_options
def run_evaluate(
    global_options: GlobalOptions,
    file: TablePath,
    label_options: LabelOptions,
    train: Annotated[
        float | None, typer.Option(min=0, max=10**9, help="Fit on this many labels, or this fraction if below 1.")
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, max=1000, help="Average over this many random splits.")] = 1,
    folds: Annotated[int | None, typer.Option(min=2, help="Cross-validate; with --train, fit on one fold.")] = None,
    base: options.Base = None,
    head: options.Head = HeadName.default,
    seed: Seed = 0,
    predictions: Annotated[Path | None, typer.Option(help="Write each tested video's score to this CSV.")] = None,
    force: options.Force = False,
    videos: VideoDirectory = None,
) -> None:
    """Measure the active scorer, or a base, against a label file."""
    if predictions and predictions.resolve() == file.resolve():
        raise typer.BadParameter("it would overwrite the label file", param_hint="--predictions")
    from ..backend.training.evaluate import EvaluationProtocol, evaluate_scorer, has_predictions_header

    if predictions:  # an unrelated file is refused before the evaluation, which may take hours
        require_writable(predictions, force, has_predictions_header)
    label_file = label_options.to_label_file(file, videos)
    protocol = EvaluationProtocol(train, folds, repeats, base and base.value, head.value, seed)
    workspace = global_options.open_workspace()
    result = run_job(lambda progress: evaluate_scorer(workspace, Role.OWNER, label_file, protocol, progress))
    if predictions:
        result.write_predictions(predictions, force=force)
    lines = [
        f"{result.n} videos; {result.unmatched} not found; {result.trained_on} left out as trained on.",
        "  ".join(f"{name} {format_number(value)}" for name, value in result.figures.items()),
    ]
    global_options.print_result(result, lines, result.failures)


@expand_label_options
def run_selftrain(
    global_options: GlobalOptions,
    label_options: LabelOptions,
    paths: Annotated[list[Path] | None, typer.Argument(help="Files or directories. Default: the library.")] = None,
    judges: Annotated[list[Path] | None, typer.Option(help="A table of another model's scores. Repeatable.")] = None,
    labels: Annotated[Path | None, typer.Option(help="A table of human MOS to fine-tune on.")] = None,
    sources: Annotated[int, typer.Option(min=4, help="The number of scenes to distort.")] = 16,
    reference: Annotated[Path | None, typer.Option(help="A directory that the sources should resemble.")] = None,
    comparator: Annotated[
        ComparatorName, typer.Option(help="language: LMM-PVQA's language-model comparator.")
    ] = ComparatorName.light,
    seed: Seed = 0,
    videos: VideoDirectory = None,
    cluster: options.Cluster = None,
) -> None:
    """Train the ranker on your own videos. Run it again to resume."""
    from ..backend.training.self_training import SelfTrainingConfig, train_ranker

    config = SelfTrainingConfig(
        paths=paths or (),
        judges=[label_options.to_label_file(path, videos) for path in judges or ()],
        labels=label_options.to_label_file(labels, videos) if labels else None,
        reference=reference,
        sources=sources,
        comparator=comparator.value,
        seed=seed,
    )
    workspace = global_options.open_workspace(cluster)
    result = run_job(lambda progress: train_ranker(workspace, Role.OWNER, config, progress))
    global_options.print_result(result, [result.summary], result.failures)
