"""Determining the scale of a column of scores."""

import re
from dataclasses import dataclass

import numpy as np

from ..errors import UserError
from ..stats.scale import Scale, infer_scale_range
from .cell_values import NumberColumn, RowMask, TextColumn, describe_first_row, reject_rows
from .errors import AmbiguousTableError

_NUMBER = r"[−-]?\d+(?:\.\d+)?"
_RANGE = rf"(?P<low>{_NUMBER})(?:\s+|\s*(?:[-–—]|to|\.\.+|,\s)\s*|\s*=[^\d,;]*[,;]\s*)\+?(?P<high>{_NUMBER})"
_SCALE_SUFFIX = re.compile(
    rf"\s*(?:[(\[](?:scale:? |from )?{_RANGE}[^\d()]*[)\]]|(?<=\s)(?P<plain>\d+[-–]\d+))$", re.IGNORECASE
)
_LOWER_IS_BETTER = re.compile(r"lower is better|[(\[]\d\s*=\s*(best|excellent)", re.IGNORECASE)

# The upper end of a common scale, and the value above which a score can only be a typo or on another scale.
TYPO_THRESHOLDS = ((5, 10), (10, 20), (100, 150))
MAX_TYPO_FRACTION = 1 / 3
MIN_RATINGS_FOR_NEAR_TYPO = 20
MAX_NEAR_TYPO_FRACTION = 0.01


@dataclass(frozen=True)
class DeclaredScale:
    """What the user or the file states about a scale. None means that it is not stated."""

    bounds: tuple[float, float] | None = None
    lower_is_better: bool | None = None

    def merge(self, fallback: "DeclaredScale") -> "DeclaredScale":
        direction = fallback.lower_is_better if self.lower_is_better is None else self.lower_is_better
        return DeclaredScale(self.bounds or fallback.bounds, direction)


def parse_scale_bounds(text: str) -> tuple[float, float]:
    """Parse "0-100", "0 100", "1 to 5" or "-3..3"."""
    if not (match := re.fullmatch(_RANGE, text.strip())):
        raise UserError(f"{text!r} is not a scale. Give its two ends, such as 0-100.")
    return float(match["low"].replace("−", "-")), float(match["high"].replace("−", "-"))


def split_scale_suffix(title: str) -> tuple[str, DeclaredScale]:
    """Split a title such as "MOS (1-5)" into its name and the scale that it declares."""
    lower_is_better = True if _LOWER_IS_BETTER.search(title) else None
    if match := _SCALE_SUFFIX.search(title):
        low, high = parse_scale_bounds(match["plain"] or f"{match['low']} {match['high']}")
        if low < high:
            return title[: match.start()], DeclaredScale((low, high), lower_is_better)
    return re.sub(r"(?i)\s*\((low|high)er is better\)", "", title), DeclaredScale(None, lower_is_better)


def find_unrated_markers(values: NumberColumn, cells: TextColumn, declared: DeclaredScale) -> RowMask:
    """Find the cells in which −1 means "not rated", and is not a rating on a scale that is centred on 0."""
    is_minus_one = values == -1
    others = values[~is_minus_one]
    if declared.bounds:
        return is_minus_one & (declared.bounds[0] > -1)
    if not is_minus_one.any() or others.empty or others.min() < 0:
        return is_minus_one & False
    lowest, highest = others.min(), others.max()
    if highest <= 1 or (lowest < 1 and highest <= 3):
        return is_minus_one & False
    if highest > 5 or (lowest >= 1 and highest > 3):
        return is_minus_one
    template = 'has the score {}, which is either a rating or a marker for "not rated", depending on the scale.'
    raise AmbiguousTableError(describe_first_row(is_minus_one, cells, template), "scale")


def _find_typos(values: NumberColumn) -> RowMask:
    """Find the few values, such as 44 among ratings from 1 to 5, that alone would change the inferred scale."""
    for scale_high, threshold in TYPO_THRESHOLDS:
        is_outlier = values > threshold
        has_gap = not values.between(scale_high, threshold, inclusive="right").any()
        if is_outlier.any() and (values > scale_high).mean() <= (MAX_TYPO_FRACTION if has_gap else 0.1):
            return is_outlier
    is_outlier = ~values.between(1, 5)
    is_rare = is_outlier.sum() <= max(1, MAX_NEAR_TYPO_FRACTION * len(values))
    return is_outlier & (is_rare and len(values) >= MIN_RATINGS_FOR_NEAR_TYPO and bool((values % 1 == 0).all()))


def determine_scale(values: NumberColumn, cells: TextColumn, declared: DeclaredScale) -> Scale:
    """Return the declared scale, or else the narrowest standard one. `cells` is the text of `values`."""
    if declared.bounds is None and (is_typo := _find_typos(values)).any():
        template = "has the score {}, far from the other scores. It is a typo, or the scale is wider than they suggest."
        raise AmbiguousTableError(describe_first_row(is_typo, cells, template), "scale")
    low, high = declared.bounds or infer_scale_range(float(values.min()), float(values.max()))
    if not -np.inf < low < high < np.inf:
        raise UserError(f"can't be read on a scale from {low:g} to {high:g}. Give two numbers, the smaller first.")
    reject_rows(~values.between(low, high), cells, f"has the score {{}}, outside {low:g} to {high:g}.")
    return Scale(low, high, not declared.lower_is_better)
