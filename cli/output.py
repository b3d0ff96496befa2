"""Terminal output: lines, JSON, tables and progress. Results go to stdout, and everything else to stderr."""

import sys
import time
from collections.abc import Iterable, Sequence

from ..backend.serialization import serialize_result
from ..backend.workspace.jobs import Status

FIRST_LOG_DELAY_SECONDS = 1
LOG_INTERVAL_SECONDS = 10


def escape_control_characters(line: str) -> str:
    """Escape the line breaks and terminal control sequences that file names and labels may contain."""
    if line.isprintable():
        return line
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in line)


def print_lines(*lines: str) -> None:
    print(*map(escape_control_characters, lines), sep="\n", flush=True)


def print_error(line: str) -> None:
    print(escape_control_characters(line), file=sys.stderr, flush=True)


def print_json(result: object) -> None:
    print_lines(serialize_result(result))


def format_number(value: float | None, format_spec: str = ".3f") -> str:
    return "–" if value is None else format(value, format_spec)


def format_table(header: Sequence[str], *rows: Sequence[str]) -> list[str]:
    """Return the lines of a table whose first column is left-aligned and whose other columns are right-aligned."""
    from rich.cells import cell_len  # rich's own tables take a millisecond for each row

    def pad_column(cells: Sequence[str], is_left_aligned: bool) -> list[str]:
        texts = list(map(escape_control_characters, cells))
        width = max(map(cell_len, texts))
        paddings = (" " * (width - cell_len(text)) for text in texts)
        return [text + pad if is_left_aligned else pad + text for text, pad in zip(texts, paddings, strict=True)]

    columns = [pad_column(cells, index == 0) for index, cells in enumerate(zip(header, *rows, strict=True))]
    return ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]


def show_progress(statuses: Iterable[Status]) -> None:
    """Display `statuses` on stderr: as a progress bar on a terminal, and otherwise as periodic log lines."""
    (_show_progress_bar if sys.stderr.isatty() else _log_progress)(statuses)


def _show_progress_bar(statuses: Iterable[Status]) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    with Progress(
        BarColumn(bar_width=20),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),  # piped results must stay on stdout
    ) as progress_bar:
        task_id = progress_bar.add_task("", total=None, visible=False)
        for status in statuses:
            progress_bar.update(
                task_id,
                description=escape_control_characters(str(status)),
                completed=status.completed_count,
                total=status.total_count,
                visible=True,
            )


def _log_progress(statuses: Iterable[Status]) -> None:
    previous_stage, next_log_time = None, time.monotonic() + FIRST_LOG_DELAY_SECONDS
    for status in statuses:
        if status.total_count is None and status.stage != previous_stage:
            print_error(status.stage)
        elif status.remaining_seconds and time.monotonic() >= next_log_time:
            print_error(str(status))
            next_log_time = time.monotonic() + LOG_INTERVAL_SECONDS
        previous_stage = status.stage
