"""A row for each pair vote, between videos or between systems."""

import numpy as np
import pandas as pd

from ...errors import UserError
from .. import column_aliases as aliases
from ..cell_values import NumberColumn, is_missing, map_distinct, parse_number, reject_rows, unify_spellings
from ..items import collect_metadata, read_raters, read_standard_tags, shorten_urls
from ..source import TableSource
from ..table import LabelTable

TIE_MARKERS = ("tie", "tie (bothbad)", "both_bad", "draw", "same", "similar", "equal", "0.5", "0,5")
SELECTION_MARKERS = {"1": 1.0, "true": 1.0, "yes": 1.0, "0": 0.0, "false": 0.0, "no": 0.0}
SIDE_MARKERS = {"a": 1.0, "left": 1.0, "b": 0.0, "right": 0.0}


def read_votes(source: TableSource) -> list[LabelTable] | None:
    sides = next((sides for sides in aliases.VOTE_SIDES if set(sides).issubset(source.cells.columns)), None)
    column = source.sheet.find_column(aliases.WINNER)
    if sides is None or (column is None and source.sheet.find_column(aliases.VIDEO[:-1])):  # raters named A and B
        return None
    if column is None:
        raise UserError(f"has pairs in {sides[0]} and {sides[1]}, but no column named winner or is_A_selected.")
    source = source.replace_cells(source.cells[~is_missing(source.cells[column])])
    cells = source.cells
    reject_rows((cells[sides[0]] == "") | (cells[sides[1]] == ""), cells[sides[0]], "lacks one of its two videos.")
    preferences = _parse_preferences(cells, column, sides)

    # Both sides of each vote, interleaved.
    names = shorten_urls(pd.Series(cells[list(sides)].to_numpy().ravel(), dtype=str))
    tags, fallback_tags = read_standard_tags(source)
    tags = tags.drop(columns="system", errors="ignore").take(np.arange(len(cells)).repeat(2)).reset_index(drop=True)
    if between_systems := sides[0].startswith(("condition", "model", "system")):
        tags["system"] = names = unify_spellings(names)
        names = (names + "/" + tags["source"]).str.rstrip("/") if "source" in tags else names
    pairs = pd.DataFrame(names.to_numpy().reshape(-1, 2), cells.index, ["item", "other"])
    rows = pairs.assign(rater=read_raters(source), value=preferences)
    metadata = collect_metadata(names, tags)
    return [
        LabelTable(
            "votes",
            rows,
            metadata,
            " and ".join(sides),
            column,
            between_systems=between_systems,
            fallback_tags=fallback_tags,
        )
    ]


def _parse_preferences(cells: pd.DataFrame, column: str, sides: tuple[str, str]) -> NumberColumn:
    """Return the preference for the first side: 1, 0, or 0.5 for a tie."""
    winners = map_distinct(cells[column], str.casefold)
    ties = dict.fromkeys(TIE_MARKERS, 0.5)
    if column == "is_a_selected":
        markers, expected = SELECTION_MARKERS | ties, "1, 0 or tie"
        preferences = map_distinct(
            winners, lambda cell: markers.get(cell, markers.get(f"{parse_number(cell):g}")), float
        )
    else:
        markers, expected = SIDE_MARKERS | {sides[0]: 1.0, sides[1]: 0.0} | ties, "a, b, a video's name or tie"
        preferences = map_distinct(winners, markers.get, float)
        for side, preference in ((sides[1], 0.0), (sides[0], 1.0)):  # a name takes precedence over a marker
            preferences = preferences.mask(winners == map_distinct(cells[side], str.casefold), preference)
    reject_rows(preferences.isna(), cells[column], f"has {{}} as its {column}. Expected {expected}.")
    return preferences
