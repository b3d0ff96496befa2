"""Playback statistics of a trial, and the server's check that its clips were played before the answer."""

import time
from collections.abc import Sequence

from pydantic import BaseModel, NonNegativeFloat, NonNegativeInt

from ...db.tables import Rater, Trial, Video
from ..errors import UserError

# The browser unlocks the answers just before the last frame, and may play slightly fast to synchronize a pair.
REQUIRED_FRACTION = 0.8


class PlaybackReport(BaseModel, frozen=True, allow_inf_nan=False):
    """The browser's measurements. The field names are the stored keys and the columns of the trials export."""

    screen_width: NonNegativeInt  # CSS pixels
    screen_height: NonNegativeInt
    viewport_width: NonNegativeInt  # of the area in which the clips are drawn
    viewport_height: NonNegativeInt
    pixel_ratio: NonNegativeFloat
    decoded_frames: NonNegativeInt
    dropped_frames: NonNegativeInt
    stall_count: NonNegativeInt
    stall_seconds: NonNegativeFloat
    watched_seconds: NonNegativeFloat


def verify_playback(
    rater: Rater, trial: Trial, videos: Sequence[Video], watch_seconds: float, report: PlaybackReport | None
) -> None:
    """Raise unless `rater` can have played `videos` for `watch_seconds`, or to the end; update `rater.watched_until`.

    Playback can start only after the clip was requested and the previous trial was played. That bound uses the server's
    clock alone, and holds however long a request was delayed.
    """
    if watch_seconds == 0:
        return
    # The shorter clip of a pair gives a lower bound, however the two are aligned.
    duration = min((video.info["seconds"] or 0) * (1 - 1 / video.info["frames"]) for video in videos)
    required_seconds = REQUIRED_FRACTION * min(watch_seconds, duration)
    earliest_end = max(trial.requested_at or 0, rater.watched_until or 0) + required_seconds
    is_reported_short = report is not None and report.watched_seconds < required_seconds
    if trial.requested_at is None or time.time() < earliest_end or is_reported_short:
        extent = "to its end" if duration <= watch_seconds else f"for {watch_seconds:g} seconds"
        raise UserError(f"Play the clip {extent} before you answer.")
    rater.watched_until = earliest_end
