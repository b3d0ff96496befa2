"""The JSON that `web/compare.js` loads into the player."""

import json
from dataclasses import asdict
from typing import Any

from ...backend.comparison.view_model import PairSide, PairView
from ...backend.library.pair_order import PairFilter
from ...backend.stats.scale import Scale

MIN_CURVE_RANGE = 1.0  # on the 1 to 5 scale; a smaller range would magnify noise


def serialize_player_state(view: PairView, pair_filter: PairFilter, scroll_into_view: bool) -> str:
    """Return a string, because Gradio would patch a dict in place and the page would not see a new value."""
    scale = view.comparison.scale
    qualities = [scale.to_quality(point.score) for side in view.sides for point in side.score.timeline]
    curve_range = max(max(qualities) - min(qualities), MIN_CURVE_RANGE)
    curve_floor = (max(qualities) + min(qualities) - curve_range) / 2
    filter_query = {name: value for name, value in asdict(pair_filter).items() if value != getattr(PairFilter, name)}
    sources = [_describe_source(side, scale, curve_floor, curve_range) for side in view.sides]
    if reference := view.reference:
        for source, offset_seconds in zip(sources, reference.offsets_seconds, strict=True):
            source["reference_offset_seconds"] = offset_seconds
        details = {"label": "Reference", "name": reference.name, "timeline": [], "faults": []}
        sources.append(asdict(reference.playback) | details)
    state = {
        "sources": sources,
        "max_difference_seconds": view.comparison.max_difference_seconds,
        "query": dict(zip("ab", view.link, strict=True)) | filter_query,
        "scroll_into_view": scroll_into_view,
    }
    return json.dumps(state)


def _describe_source(side: PairSide, scale: Scale, curve_floor: float, curve_range: float) -> dict[str, Any]:
    """The points of `timeline` are seconds and a height from 0 to 1, where higher is better on every scale."""
    timeline = [
        (point.seconds, round((scale.to_quality(point.score) - curve_floor) / curve_range, 3))
        for point in side.score.timeline
    ]
    faults = [asdict(fault) for fault in side.score.faults]
    return asdict(side.playback) | {
        "label": side.label,
        "name": side.name,
        "timeline": timeline,
        "faults": faults,
    }
