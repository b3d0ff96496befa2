"""The report's findings, as sentences for a reader who did not run the comparison."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

import pandas as pd

from ..causes import CAUSES
from ..library.search import MIN_CAUSE_POINTS
from ..stats.scale import Scale
from .display_tables import EXCEEDED_TARGET_NOTE, format_spread
from .leaderboard import Leaderboard
from .ranking_table import RankingTable
from .ranking_text import format_range
from .targets import TargetTable

MAX_NAMED_SYSTEMS = 4
LOW_MOTION_FRACTION = 0.5  # of the runner-up's motion


def write_findings(leaderboards: Sequence[Leaderboard], files: pd.DataFrame, scale: Scale) -> list[str]:
    """`files` is the result of `load_scored_files`, whose scores `scale` converts."""
    findings = []
    for leaderboard in leaderboards:
        for table in leaderboard.boards:
            subject = ", ".join(filter(None, [f"{table.title}, for {leaderboard.question}", table.group]))
            findings.append(" ".join([f"{subject}: {table.headline}", *_describe_ranking(table)]))
        findings.extend(map(_describe_target, leaderboard.targets))
        if results := leaderboard.agreement:
            figures = ", ".join(f"{row.by} {row.agreement:.0%}" for row in results)
            findings.append(f"Of {results[0].pairs:,} pairs, the fraction that is in people's order is: {figures}.")
    return [*findings, " ".join(_describe_library(files, scale))] if len(files) else findings


def _describe_ranking(table: RankingTable) -> Iterator[str]:
    leader, runner_up = table.standings[:2]
    spec = f".{table.decimals}f"
    yield (
        f"On {leader.sources:,} source{'s' * (leader.sources > 1)}, {leader.system} scores {leader.score:{spec}} "
        f"and {runner_up.system} scores {runner_up.score:{spec}}."
    )
    for row in table.standings[:MAX_NAMED_SYSTEMS]:
        if row.system != table.reference and row.bd_rate is not None:
            change = f"{abs(row.bd_rate):.0%} {'fewer' if row.bd_rate < 0 else 'more'} bits"
            interval = format_range(row.bd_rate_low, row.bd_rate_high, "+z.0%")
            precision = "one source only" if row.bd_rate_low is None else f"95% interval {interval}"
            yield f"For the same score, {row.system} needs {change} than {table.reference} ({precision})."
    if table.caveat:
        yield table.caveat
    if count := table.additional_sources_needed:
        yield f"About {count} more source{'s' * (count > 1)} would decide it."
    if leader.unrated:
        yield f"Nobody has rated a clip of {leader.system}."
    if not table.compares_encodes and (leader.motion or 0) < LOW_MOTION_FRACTION * (runner_up.motion or 0):
        yield f"The clips of {leader.system} move less than half as much as those of {runner_up.system}."


def _describe_target(table: TargetTable) -> str:
    clauses = []
    for row in table.systems[:MAX_NAMED_SYSTEMS]:
        setting = f"{row.setting_name} {format_spread(row.setting_value, '.1f')} and " if row.setting_value else ""
        cost = f"at {setting}{format_spread(row.kilobits, ',.0f')} kb/s, " if row.kilobits else ""
        clauses.append(f"{row.system} {cost}on {row.reached} of {len(row.sources)} sources")
    results = "; by ".join(clauses)
    finding = f"{table.title}, a score of {table.target:g} is reached by {results} (medians, with their ranges)."
    return f"{finding} {EXCEEDED_TARGET_NOTE}" if any(row.exceeded for row in table.systems) else finding


def _describe_library(files: pd.DataFrame, scale: Scale) -> Iterator[str]:
    low, median, high = sorted(map(scale.from_quality, files["quality"].quantile([0.25, 0.5, 0.75]).tolist()))
    yield f"The median score of the {len(files):,} videos is {median:.2f}, on {scale}."
    yield f"Half of them score between {low:.2f} and {high:.2f}."
    if fault_counts := Counter(chain.from_iterable(files["faults"])):
        kinds = ", ".join(f"{kind} in {count:,}" for kind, count in fault_counts.most_common())
        yield f"Faults were found in {files['has_fault'].sum():,} of them: {kinds}."
    cause_counts = (files[list(CAUSES)] >= MIN_CAUSE_POINTS).sum()
    if cause_counts.max():
        yield f"The most common cause of a lower score is {cause_counts.idxmax()}, in {cause_counts.max():,} of them."
