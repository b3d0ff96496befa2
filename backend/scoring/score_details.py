"""What a ranking of the library needs beside the scores: motion, faults, causes and held-out predictions."""

import json
import math
from dataclasses import replace

import pandas as pd
from torch import Tensor

from ...db import scores
from ..causes import CAUSES
from ..heads import HASH_PREFIX_LENGTH, Head
from ..workspace.workspace import Workspace
from .scorer import Scorer

HELD_OUT_KEY = "held_out"  # a calibration head's tensor, aligned with its card's `labelled`


def attach_held_out_quality(scorer: Scorer, quality: Tensor) -> Scorer:
    """Store cross-validated predictions in the calibration head, so that they are exported with it."""
    assert scorer.calibration
    return replace(
        scorer, calibration=Head(scorer.calibration.tensors | {HELD_OUT_KEY: quality}, scorer.calibration.card)
    )


def get_held_out_quality(scorer: Scorer) -> dict[str, float]:
    """Return, by hash prefix, each training video's quality as predicted by a head that never saw its source."""
    head = scorer.calibration
    if head is None or HELD_OUT_KEY not in head.tensors:
        return {}
    return dict(zip(head.card.labelled, head.tensors[HELD_OUT_KEY].tolist(), strict=True))


def load_score_details(workspace: Workspace, scorer: Scorer) -> pd.DataFrame:
    """Return one row per scored video, indexed by id. All points are on the internal 1 to 5 scale.

    The columns are `mos_deviation`, `motion`, `faults` (a tuple of distinct kinds), one for each of CAUSES, and
    `held_out_quality`, which is NaN unless the calibration was trained on the video.
    """
    with workspace.sessions() as session:
        rows = scores.list_score_details(session, scorer.id)
    table = pd.DataFrame(rows, columns=["id", "hash", "faults", "mos_deviation", "motion", *CAUSES]).set_index("id")
    held_out = get_held_out_quality(scorer)
    table["held_out_quality"] = [held_out.get(key[:HASH_PREFIX_LENGTH], math.nan) for key in table.pop("hash")]
    kinds = {text: tuple(dict.fromkeys(fault["kind"] for fault in json.loads(text))) for text in set(table["faults"])}
    faults = pd.Series([kinds[text] for text in table.pop("faults")], table.index, dtype=object)
    return table.astype(float).assign(faults=faults)
