"""Detection of constant black bars: a letterbox, a pillarbox, or both."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .sample import Pixels

MAX_BAR_LEVEL = 6
# A bar ends at a straight edge: MIN_EDGE_FRACTION of the line beyond it exceeds MIN_EDGE_LEVEL. A dark scene has none.
MIN_EDGE_LEVEL, MIN_EDGE_FRACTION = 12, 0.4
MIN_CONTENT_FRACTION = 0.2


class Bars(NamedTuple):
    """The thickness of each bar, in whole lines of the image that it was measured in."""

    top: int = 0
    bottom: int = 0
    left: int = 0
    right: int = 0


def find_bars(peak_thumbnail: Pixels) -> Bars:
    """Find the bars in `peak_thumbnail`, the maximum of each grey pixel over time."""
    top, bottom = _count_black_lines(peak_thumbnail)
    left, right = _count_black_lines(peak_thumbnail.T)
    height, width = peak_thumbnail.shape
    return Bars(
        *_confirm_bars(peak_thumbnail[:, left : width - right], top, bottom),
        *_confirm_bars(peak_thumbnail[top : height - bottom].T, left, right),
    )


def crop_bars(pictures: Sequence[Pixels], bars: Bars, thumbnail_side: int) -> list[Pixels]:
    """Crop RGB `pictures` of one size at the exact edges of `bars`, which were found in a square thumbnail."""
    if not any(bars):
        return list(pictures)
    rows = np.sum([picture[:, ::8].mean(axis=(1, 2)) for picture in pictures], axis=0)
    columns = np.sum([picture[::8].mean(axis=(0, 2)) for picture in pictures], axis=0)
    profiles = (rows, rows[::-1], columns, columns[::-1])
    top, bottom, left, right = (
        _locate_edge(profile, line_count, thumbnail_side) for profile, line_count in zip(profiles, bars, strict=True)
    )
    return [np.ascontiguousarray(p[top : len(rows) - bottom, left : len(columns) - right]) for p in pictures]


def _count_black_lines(image: Pixels) -> tuple[int, int]:
    """Count the black rows at the top and at the bottom of `image`. An image that is all black has none."""
    is_lit = image.max(axis=1) > MAX_BAR_LEVEL
    return int(is_lit.argmax()), int(is_lit[::-1].argmax())


def _confirm_bars(image: Pixels, top: int, bottom: int) -> tuple[int, int]:
    """Return the part of the black rows that is a pair of bars. Dark content may adjoin one of the two."""
    if not (top and bottom) or len(image) - top - bottom < MIN_CONTENT_FRACTION * len(image):
        return 0, 0
    # The first lit row may be partly bar, so the edge is tested on the second.
    has_top_edge, has_bottom_edge = (image[[top + 1, -bottom - 2]] > MIN_EDGE_LEVEL).mean(axis=1) > MIN_EDGE_FRACTION
    if has_top_edge and has_bottom_edge:
        return top, bottom
    thinner_has_edge = (has_top_edge and top <= bottom + 1) or (has_bottom_edge and bottom <= top + 1)
    return (min(top, bottom),) * 2 if thinner_has_edge else (0, 0)


def _locate_edge(profile: np.ndarray, line_count: int, thumbnail_side: int) -> int:
    """Return the index of the largest rise of `profile` near the end of a bar of `line_count` thumbnail lines."""
    if not line_count:
        return 0
    scale = len(profile) / thumbnail_side
    start, stop = int((line_count - 1) * scale), int((line_count + 2) * scale) + 2
    return start + 1 + int(np.diff(profile[start:stop]).argmax())
