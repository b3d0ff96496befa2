"""Why one video of a pair scores lower than the other, and when their scores differ most."""

import numpy as np

from ..stats.scale import Scale
from .results import FaultInterval, VideoScore

MIN_CAUSE_POINTS = 0.1  # on the 1 to 5 scale
MAX_NAMED_CAUSES = 2
MAX_NAMED_FAULTS = 2
FAULT_PHRASES = {"black": "goes black", "frozen": "freezes", "drop": "drops in quality"}
NO_REASON = "No single cause or fault explains the difference."
NO_DIFFERENCE = "Neither has a cause or fault that the other lacks."


def explain_verdict(a: VideoScore, b: VideoScore, level: str, scale: Scale) -> str:
    """Return a sentence such as "B loses 0.8 to compression, and freezes at 0:03." for the verdict `level`.

    It names only what distinguishes the two: faults that one has alone, and causes that cost the worse video more.
    """
    sides = [("A", a, b), ("B", b, a)]
    if scale.to_quality(a.score) > scale.to_quality(b.score):
        sides.reverse()
    clauses = []
    for index, (label, video, other) in enumerate(sides):
        causes = _describe_causes(video, other, scale) if index == 0 or level == "similar" else ""
        if phrases := [phrase for phrase in (causes, _describe_faults(video, other)) if phrase]:
            clauses.append(f"{label} {', and '.join(phrases)}")
    if not clauses:
        return NO_DIFFERENCE if level == "similar" else NO_REASON
    return "; ".join(clauses) + "."


def _describe_causes(video: VideoScore, other: VideoScore, scale: Scale) -> str:
    min_points = MIN_CAUSE_POINTS * abs(scale.unit)
    excess_points = {cause: points - other.causes[cause] for cause, points in video.causes.items()}
    causes = sorted(
        (cause for cause in excess_points if excess_points[cause] >= min_points), key=lambda c: -excess_points[c]
    )
    precision = max(1 - round(np.log10(abs(scale.unit))), 0)
    losses = [
        f"{video.causes[cause]:.{precision}f} to {cause}"
        + (f" (the other {other.causes[cause]:.{precision}f})" if other.causes[cause] >= min_points else "")
        for cause in causes[:MAX_NAMED_CAUSES]
    ]
    return f"loses {' and '.join(losses)}" if losses else ""


def _describe_faults(video: VideoScore, other: VideoScore) -> str:
    """Name the longest faults that `other` does not share, in order of time."""
    faults = [fault for fault in video.faults if not any(_is_same_fault(fault, match) for match in other.faults)]
    longest_faults = sorted(faults, key=lambda fault: fault.start - fault.end)[:MAX_NAMED_FAULTS]
    phrases = [
        f"{FAULT_PHRASES[fault.kind]} at {_format_timestamp(fault.start)}"
        for fault in sorted(longest_faults, key=lambda fault: fault.start)
    ]
    return " and ".join(phrases) + (f" ({len(faults)} faults in all)" if len(faults) > MAX_NAMED_FAULTS else "")


def _is_same_fault(first: FaultInterval, second: FaultInterval) -> bool:
    return first.kind == second.kind and first.start < second.end and second.start < first.end


def _format_timestamp(seconds: float) -> str:
    minutes, whole_seconds = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{whole_seconds:02}" if minutes >= 60 else f"{minutes}:{whole_seconds:02}"


def find_max_difference_seconds(a: VideoScore, b: VideoScore, common_seconds: float) -> float | None:
    """Return the time within `common_seconds` at which the interpolated timelines differ most, if they differ."""
    times = sorted({point.seconds for point in (*a.timeline, *b.timeline) if point.seconds <= common_seconds})
    if not (times and common_seconds):
        return None
    a_scores, b_scores = (
        np.interp(times, [point.seconds for point in video.timeline], [point.score for point in video.timeline])
        for video in (a, b)
    )
    differences = np.abs(a_scores - b_scores)
    return times[differences.argmax()] if differences.any() else None
