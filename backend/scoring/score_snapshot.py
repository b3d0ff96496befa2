"""An in-memory table of the library's scores, for orderings and groupings that SQL can't compute from an index."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...db import scores
from ..stats.splits import Indices
from ..workspace.workspace import Workspace
from .score_store import get_library_revision
from .scorer import Scorer

SNAPSHOT_COLUMNS = {
    "id": int,
    "source": object,
    "system": object,
    "demo": bool,
    "kilobits": float,
    "quality": float,
    "unfamiliar": bool,
}


def load_score_snapshot(workspace: Workspace, scorer: Scorer) -> pd.DataFrame:
    """Return the table of `build_snapshot_table` for the scored videos. It is cached, so do not mutate it."""

    def load_table() -> pd.DataFrame:
        with workspace.sessions() as session:
            return build_snapshot_table(scores.list_snapshot_rows(session, scorer.id))

    return workspace.cache.get(("score snapshot", scorer.id), get_library_revision(workspace), load_table)


def build_snapshot_table(rows: Sequence[tuple[Any, ...]]) -> pd.DataFrame:
    """Return SNAPSHOT_COLUMNS and `group`, sorted by group and then by descending quality.

    `group` is an index of the source. Untagged videos form one group, and the demo's groups come last.
    """
    cells = np.array(rows, object).reshape(-1, len(SNAPSHOT_COLUMNS))
    table = pd.DataFrame(
        {
            name: pd.Series(cells[:, index].astype(dtype), dtype=dtype)
            for index, (name, dtype) in enumerate(SNAPSHOT_COLUMNS.items())
        }
    )
    table["group"] = pd.factorize(table["source"], sort=True)[0] + table["demo"] * (len(table) + 1)
    return table.iloc[np.lexsort((table["id"], -table["quality"], table["group"]))].reset_index(drop=True)


def select_user_rows_or_demo(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of the user's videos or, if there are none, those of the demo."""
    return table if table["demo"].all() else table[~table["demo"]]


def find_row_pairs_at_offset(groups: Indices, offset: int) -> Indices:
    """Return the row pairs (i, i + `offset`) that are in the same group, with shape (pair_count, 2)."""
    first_rows = np.flatnonzero(groups[: max(len(groups) - offset, 0)] == groups[offset:])
    return np.stack([first_rows, first_rows + offset], axis=1)
