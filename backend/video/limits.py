"""The largest input that ClipJury reads."""

from ..errors import UnreadableVideoError

MAX_PIXELS = 12_288 * 8_192  # 12K video, 100-megapixel photos
MIN_SIDE = 16
MAX_HOURS = 12


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableVideoError(
            f"is {width}×{height}, past the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down."
        )
    if min(width, height) < MIN_SIDE:
        raise UnreadableVideoError(f"is {width}×{height}, too small to judge: each side needs {MIN_SIDE} pixels.")


def check_duration(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise UnreadableVideoError(
            f"lasts {seconds / 3600:.1f} hours, past the limit of {MAX_HOURS}. Cut it into parts."
        )
