"""Size limits that keep reading, analysing and importing a table within 2 GB of memory."""

from ..errors import UserError

MAX_BYTES = 200_000_000
MAX_CELLS = 10_000_000
MAX_DOCUMENT_VALUES = 4_000_000  # JSON and XML, whose parsed form is larger than a table's
MAX_COLUMNS = 20_000
MAX_LABELS = 3_000_000
MAX_VIDEOS = 250_000
MAX_QUESTIONS = 100


def check_limit(count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise UserError(f"exceeds the limit of {limit:,} {unit} for a table. Split it into several files.")
