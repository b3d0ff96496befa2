"""The model's scores as a measure, with the limits of how far they can be trusted."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ..scoring.scorer import Scorer
from .ranking_table import Measure

MAX_UNFAMILIAR_FRACTION = 0.25
MIN_SRCC, MIN_PAIR_ACCURACY = 0.5, 0.7


def build_model_measure(
    files: pd.DataFrame, scorer: Scorer, human_values: Mapping[int, float] | None = None
) -> Measure:
    """`files` has the columns of the file snapshot. `human_values` maps each labelled video's id to its mean
    rating on the 1–5 scale, or to NaN if it has only votes."""
    held_out_values = files.get("held_out_quality", pd.Series(np.nan, files.index))
    files = files.assign(value=held_out_values.fillna(files["quality"]))
    tagged_files = files.dropna(subset=["source", "system"])
    bias_stds = _estimate_unrated_biases(tagged_files, human_values) if scorer.calibration and human_values else {}
    notes = _describe_training_overlap(tagged_files, scorer, int(held_out_values[tagged_files.index].count()))
    if bias_stds:
        notes.append(
            f"No clip of {', '.join(bias_stds)} has been rated, so the interval there includes the model's error on "
            "an unseen system. Rate a few of those clips and retrain to narrow it."
        )
    return Measure(
        by="model",
        title="By the model",
        unit=str(scorer.scale),
        files=files,
        scale=scorer.scale,
        bias_stds=bias_stds,
        warning=_get_reliability_warning(tagged_files, scorer),
        notes=tuple(notes),
    )


def _estimate_unrated_biases(files: pd.DataFrame, human_values: Mapping[int, float]) -> dict[str, float]:
    """Return, for each system with no labelled video, the standard deviation of the model's error on its mean.

    The mean errors on the rated systems are the evidence. The error on a single video counts as one more system.
    """
    is_labelled = files["id"].isin(human_values.keys()).groupby(files["system"]).any()
    if not is_labelled.any():
        return {}
    mean_errors = (files["value"] - files["id"].map(human_values)).groupby(files["system"]).mean().dropna()
    video_stds = files.groupby("system")["deviation"].mean()[~is_labelled]
    variances = ((mean_errors**2).sum() + video_stds**2) / (len(mean_errors) + 1)
    return {str(system): float(np.sqrt(variance)) for system, variance in variances.items()}


def _describe_training_overlap(files: pd.DataFrame, scorer: Scorer, held_out_count: int) -> list[str]:
    if held_out_count:
        return [
            f"For the {held_out_count} clips that the model was trained on, these are held-out predictions. "
            "It learned from the same raters, so it is not an independent confirmation of their ranking."
        ]
    if scorer.calibration and (trained_count := sum(map(scorer.was_trained_on_label, files["hash"]))):
        return [
            f"The model was trained on {trained_count} of these clips and has no held-out predictions for them, so "
            "its ranking partly repeats their labels. Retrain on 5 or more sources to get held-out predictions."
        ]
    return []


def _get_reliability_warning(files: pd.DataFrame, scorer: Scorer) -> str | None:
    """Return why the model's order of these files can't be trusted, or None if it can."""
    if files["unfamiliar"].mean() > MAX_UNFAMILIAR_FRACTION or not (scorer.starter or scorer.is_validated):
        return (
            "These videos are unlike anything that it has been tested on, so its order may be wrong. "
            "Rate 20 or more of them, from 5 sources or more, and retrain."
        )
    if scorer.calibration and scorer.is_validated:
        srcc, pairs = scorer.calibration.card.srcc or 0, scorer.calibration.card.pair_accuracy or 0
        if srcc < MIN_SRCC and pairs < MIN_PAIR_ACCURACY:
            return "On held-out labels it agrees too little with people. Rate more videos, and retrain."
    return None
