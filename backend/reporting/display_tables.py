"""The results of a leaderboard as tables of text, shared by the terminal, the page and the report."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..stats.system_ranking import SystemScore
from ..stats.target_quality import SourceTarget, Spread
from .agreement import MetricAgreement
from .ranking_table import RankingTable
from .ranking_text import format_range, format_value
from .targets import TagTrend, TargetTable

MAX_DETAIL_ROWS = 60  # the JSON output has all rows
MIN_SHOWN_CAUSE_POINTS = 0.05
UNRATED_MARK = "†"
EXCEEDED_TARGET_NOTE = "Some sources are above the target even at the lowest rate tried, so fewer bits may be enough."


@dataclass(frozen=True)
class DisplayTable:
    title: str
    header: list[str]
    rows: list[list[str]]
    caption: str = ""


def _build_table(title: str, *column_groups: dict[str, list[str]], caption: str = "") -> DisplayTable:
    """Columns of different groups may have the same name, as a system that is called Source would."""
    header, columns = zip(*(column for group in column_groups for column in group.items()), strict=True)
    rows = [list(row) for row in zip(*columns, strict=True)]
    if len(rows) > MAX_DETAIL_ROWS:
        caption = f"{caption} The first {MAX_DETAIL_ROWS} of {len(rows):,} rows are shown.".strip()
    return DisplayTable(title, list(header), rows[:MAX_DETAIL_ROWS], caption)


def tabulate_standings(table: RankingTable) -> DisplayTable:
    rows, spec, captions = table.standings, f"z.{table.decimals}f", []
    columns = {
        "System": [f"{row.system} {UNRATED_MARK}" if row.unrated else row.system for row in rows],
        f"Score, {table.unit}" if table.unit else "Score": [format_value(row.score, spec) for row in rows],
        "95% interval": [format_range(row.low, row.high, spec) for row in rows],
        "Sources": [f"{row.sources:,}" for row in rows],
    }
    if any(row.unrated for row in rows):
        captions.append(f"{UNRATED_MARK} None of its clips has been rated.")
    if any(row.motion for row in rows):
        columns["Motion"] = [format_value(row.motion, ".2f") for row in rows]
        if not table.compares_encodes:
            captions.append("Motion is 0 for a still picture. A clip that barely moves looks clean at little cost.")
    if table.compares_encodes and any(row.kilobits for row in rows):
        columns["kb/s"] = [format_value(row.kilobits, ",.0f") for row in rows]
    if table.curves:
        columns["BD-rate"] = ["anchor" if row.system == table.reference else _format_bd_rate(row) for row in rows]
        captions.append("A BD-rate of −30% is the same score from 30% fewer bits than the anchor.")
    return _build_table(table.title, columns, caption=" ".join(captions))


def _format_bd_rate(row: SystemScore) -> str:
    if row.bd_rate is None:
        return "too little overlap"
    interval = f" ({format_range(row.bd_rate_low, row.bd_rate_high, '+z.0%')})" if row.bd_rate_low is not None else ""
    count = f" on {row.bd_rate_sources} source{'s' * (row.bd_rate_sources > 1)}" if row.bd_rate_sources else ""
    return format_value(row.bd_rate, "+z.0%") + interval + count


def tabulate_details(table: RankingTable) -> list[DisplayTable]:
    """Return the paired differences, the BD-rate of each source, and the causes, as far as `table` has them."""
    tables = (_tabulate_differences(table), _tabulate_source_bd_rates(table), _tabulate_causes(table))
    return [detail for detail in tables if detail.rows and len(detail.header) > 1]


def _tabulate_differences(table: RankingTable) -> DisplayTable:
    rows, spec = table.differences, f"+z.{table.decimals}f"
    columns = {
        "Pair": [f"{row.system} − {row.other}" for row in rows],
        "Difference": [format_value(row.difference, spec) for row in rows],
        "95% interval": [format_range(row.uncorrected_low, row.uncorrected_high, spec) for row in rows],
        "Sources won": [f"{row.wins} of {row.sources}" for row in rows],
    }
    caption = ""
    if len(rows) > 1:
        columns[f"Corrected for {len(rows)} pairs"] = [format_range(row.low, row.high, spec) for row in rows]
        caption = (
            "Use the corrected intervals for a claim about any one of these pairs. "
            "A winner must beat every other system, so its test needs no correction."
        )
    title = f"Differences from {table.baseline}" if table.baseline else "Paired differences"
    return _build_table(title, columns, caption=caption)


def _tabulate_source_bd_rates(table: RankingTable) -> DisplayTable:
    columns = {
        row.system: [format_value(row.bd_rate_by_source.get(source), "+z.0%") for source in table.source_curves]
        for row in table.standings
        if row.system != table.reference and row.bd_rate_by_source
    }
    return _build_table(f"BD-rate by source, against {table.reference}", {"Source": [*table.source_curves]}, columns)


def _tabulate_causes(table: RankingTable) -> DisplayTable:
    rows = table.standings
    causes = dict.fromkeys(
        name for row in rows for name, points in row.causes.items() if points >= MIN_SHOWN_CAUSE_POINTS
    )
    columns = {name.capitalize(): [format_value(row.causes.get(name), ".2f") for row in rows] for name in causes}
    if any(row.faulty_fraction for row in rows):
        columns["Clips with a fault"] = [format_value(row.faulty_fraction, ".0%") for row in rows]
    return _build_table("Points lost, by cause", {"System": [row.system for row in rows]}, columns)


def tabulate_targets(table: TargetTable) -> list[DisplayTable]:
    """Return a summary with one row for each system, and a table with one row for each system and source."""
    systems, title = table.systems, ", ".join(filter(None, [table.title, table.group]))
    summary = {
        "System": [row.system for row in systems],
        "Sources that reach it": [f"{row.reached} of {len(row.sources)}" for row in systems],
        "Setting": [f"{row.setting_name} {format_spread(row.setting_value, '.1f')}".strip() for row in systems],
        "kb/s": [format_spread(row.kilobits, ",.0f") for row in systems],
    }
    cells = sorted(((row.system, cell) for row in systems for cell in row.sources), key=lambda pair: pair[1].source)
    details = {
        "Source": [cell.source for _, cell in cells],
        "System": [system for system, _ in cells],
        "Setting at the target": [_format_interpolated(cell, cell.setting_value, ".1f") for _, cell in cells],
        "kb/s at the target": [_format_interpolated(cell, cell.kilobits, ",.0f") for _, cell in cells],
        "Smallest encode that reaches it": [_describe_encode(cell) for _, cell in cells],
    }
    caption = "Medians over the sources, with their minimum and maximum. Values are interpolated between encodes."
    if any(row.exceeded for row in systems):
        summary["Above it at the lowest rate"] = [str(row.exceeded) for row in systems]
        caption += f" {EXCEEDED_TARGET_NOTE}"
    return [
        _build_table(f"{title}: what reaches {table.target:g}", summary, caption=caption),
        _build_table(f"Reaching {table.target:g}, by source", details),
    ]


def format_spread(spread: Spread | None, spec: str) -> str:
    return "–" if spread is None else f"{spread.median:{spec}} ({format_range(spread.min, spread.max, spec)})"


def _format_interpolated(cell: SourceTarget, value: float | None, spec: str) -> str:
    return format_value(value if cell.status == "reached" else None, spec)


def _describe_encode(cell: SourceTarget) -> str:
    if cell.status == "not reached":
        return "none"
    description = ", ".join(filter(None, [cell.setting, f"{cell.setting_kilobits:,.0f} kb/s"]))
    return f"{description} (the lowest rate tried)" if cell.status == "exceeded" else description


def tabulate_trend(trend: TagTrend) -> DisplayTable:
    values = sorted({value for curve in trend.curves for value in curve.values})
    scores = {curve.system: dict(zip(curve.values, curve.scores, strict=True)) for curve in trend.curves}
    columns = {system: [format_value(scores[system].get(value), ".2f") for value in values] for system in scores}
    title = ", ".join(filter(None, [trend.title, trend.group]))
    return _build_table(f"{title}: mean score by {trend.tag}", {trend.tag: [f"{value:g}" for value in values]}, columns)


def tabulate_agreement(results: Sequence[MetricAgreement]) -> DisplayTable:
    columns = {
        "Metric": [row.by for row in results],
        "Pairs in people's order": [f"{row.agreement:.0%}" for row in results],
        "95% interval": [format_range(row.low, row.high, ".0%") for row in results],
    }
    caption = f"On the {results[0].pairs:,} pairs where people preferred one side and every metric has scores."
    return _build_table("Which metric agrees with people best", columns, caption=caption)
