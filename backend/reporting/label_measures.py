"""People's labels and other metrics' scores as measures."""

import pandas as pd

from ..stats.pairwise import scale_votes
from ..stats.scale import Scale
from .ranking_table import PRIOR_DIFFERENCE_STD, Measure


def build_rating_measure(files: pd.DataFrame, qualities: dict[int, float], scale: Scale) -> Measure:
    """`qualities` maps a video's id to its mean rating, on the 1–5 scale."""
    rated_files = files.assign(value=files["id"].map(qualities).astype(float))
    return Measure("ratings", "By people's ratings", str(scale), rated_files, scale)


def build_vote_measure(files: pd.DataFrame, votes: pd.DataFrame) -> Measure | None:
    """Scale the `votes` between videos of one source. Return None if there is no such vote."""
    sources = files[["id", "source"]].dropna().drop_duplicates()
    pairs = votes.reset_index(names="vote").merge(sources.rename(columns={"id": "item"}))
    pairs = pairs.merge(sources.rename(columns={"id": "other"})).drop_duplicates("vote")
    if pairs.empty:
        return None
    scaled = scale_votes(pairs, intervals=False)
    values, groups = files["id"].map(scaled["score"]), files["id"].map(scaled["group"])
    # Only videos that votes connect are comparable, so each connected group counts as a source.
    group_counts = groups.groupby(files["source"]).transform("nunique")
    group_names = files["source"].where(group_counts == 1, files["source"] + " #" + groups.astype("Int64").astype(str))
    # Byte-identical files can't be put to a vote. Where a source has nothing else, its systems tie.
    is_tied = files.groupby("source")["id"].transform("nunique") == 1
    voted_files = files.assign(value=values.mask(is_tied, 0), source=group_names.mask(is_tied, files["source"]))
    return Measure("votes", "By people's votes", "JOD", voted_files)


def build_metric_measures(files: pd.DataFrame, scores: pd.DataFrame) -> list[Measure]:
    """`scores` has the columns metric, higher_is_better, id and value. A video's last value counts."""
    measures = []
    for metric, rows in scores.groupby("metric"):
        scale = Scale(higher_is_better=bool(rows["higher_is_better"].iloc[-1]))  # only sets the direction
        values = files["id"].map(rows.groupby("id")["value"].last().map(scale.to_quality)).astype(float)
        if values.count():
            unit = "" if scale.higher_is_better else "lower is better"
            prior_std = PRIOR_DIFFERENCE_STD * float(values.std(ddof=0))
            measures.append(Measure(str(metric), f"By {metric}", unit, files.assign(value=values), scale, prior_std))
    return measures
