"""What the benchmarks share: their arguments, timing, and Markdown tables."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path


def create_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the directory that holds clips/, clive/, konvid/ and fetv/")
    parser.add_argument("--workspace", type=Path, required=True, help="a scratch directory for the feature cache")
    return parser


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else "–" if cell is None else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


def format_fraction(outcomes: Sequence[bool]) -> str:
    return f"{sum(outcomes) / len(outcomes):.1%} ({sum(outcomes)}/{len(outcomes)})"


def time_call(function: Callable[[], object]) -> float:
    """Return the seconds of one call."""
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def measure_seconds(function: Callable[[], object], repeat_count: int = 5) -> float:
    """Return the median duration, after one warm-up call."""
    function()
    return statistics.median(time_call(function) for _ in range(repeat_count))
