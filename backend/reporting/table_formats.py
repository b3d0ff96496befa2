"""Leaderboards as tables for a paper or a spreadsheet: one row for each system, one column for each ranking."""

import re
from collections.abc import Sequence

import pandas as pd

from ..errors import UserError
from ..label_formats.writer import escape_formula
from .display_tables import UNRATED_MARK
from .leaderboard import MISSING_TAGS_NOTE, Leaderboard
from .ranking_table import RankingTable
from .ranking_text import format_value

type Rows = list[list[str]]  # the header first

FILE_SUFFIXES = {"csv": ".csv", "markdown": ".md", "latex": ".tex"}
LATEX_FIT_WIDTH = (
    r"\providecommand{\resizebox}[3]{#3}",
    r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
)
LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {
        "<": r"\textless{}",
        ">": r"\textgreater{}",
    }
    | {"−": "$-$", "–": "--", "†": r"$\dagger$"}
)
MARKDOWN_SPECIAL_PATTERN = re.compile(r"([\\`*_|<>&~$]|\](?=[(\[]))")
SCORES_CAPTION = "Mean score of each system, with its 95% interval over sources."
UNRATED_CAPTION = " †: no clip of this system was rated, so its interval includes the model's error."
DIFFERENCES_CAPTION = (
    "Paired differences, with 95% intervals that are corrected for the number of pairs (Bonferroni). "
    "*: significantly different."
)


def format_leaderboards(leaderboards: Sequence[Leaderboard], table_format: str) -> str:
    """Return the scores and the paired differences: two tables in Markdown or LaTeX, or one wide table in CSV."""
    if table_format not in FILE_SUFFIXES:
        raise UserError(f"Unknown format {table_format!r}: expected one of {', '.join(FILE_SUFFIXES)}.")
    if not (tables := _name_tables(leaderboards)):
        raise UserError(MISSING_TAGS_NOTE)
    if table_format == "csv":
        frame = build_leaderboard_frame(leaderboards).map(escape_formula).rename(columns=escape_formula)
        return frame.to_csv(index=False, float_format="%.6g", lineterminator="\n")
    has_unrated = any(standing.unrated for table in tables.values() for standing in table.standings)
    scores_caption = SCORES_CAPTION + (UNRATED_CAPTION if has_unrated else "")
    if any(leaderboard.demo for leaderboard in leaderboards):
        scores_caption += " These are ClipJury's demo clips."
    format_table = _format_markdown if table_format == "markdown" else _format_latex
    score_table = format_table(_list_score_rows(tables), scores_caption)
    return f"{score_table}\n\n{format_table(_list_difference_rows(tables), DIFFERENCES_CAPTION)}\n"


def _name_tables(leaderboards: Sequence[Leaderboard]) -> dict[str, RankingTable]:
    return {
        f"{leaderboard.question} ({', '.join(filter(None, [table.by, table.group]))})": table
        for leaderboard in leaderboards
        for table in leaderboard.boards
    }


def build_leaderboard_frame(leaderboards: Sequence[Leaderboard]) -> pd.DataFrame:
    """Return one row for each system. Columns are named like `overall quality (model)`, followed by a statistic."""
    tables = _name_tables(leaderboards)
    rows: dict[str, dict[str, object]] = {}
    for name, table in tables.items():
        for standing in table.standings:
            values = {"": standing.score, " low": standing.low, " high": standing.high, " sources": standing.sources}
            if table.by == "model":
                values |= {" unrated": standing.unrated, " motion": standing.motion}
            if table.curves:
                values |= {
                    " BD-rate": standing.bd_rate,
                    " BD-rate low": standing.bd_rate_low,
                    " BD-rate high": standing.bd_rate_high,
                }
            rows.setdefault(standing.system, {}).update({name + suffix: value for suffix, value in values.items()})
    for name, table in tables.items():
        for row in table.differences:
            column = f"{name} minus {row.other}"
            rows[row.system] |= {column: row.difference, f"{column} low": row.low, f"{column} high": row.high}
    return pd.DataFrame([{"system": system, **values} for system, values in rows.items()])


def _format_estimate(value: float | None, low: float | None, high: float | None, spec: str) -> str:
    interval = "" if low is None else f" [{format_value(low, spec)}, {format_value(high, spec)}]"
    return format_value(value, spec) + interval


def _list_score_rows(tables: dict[str, RankingTable]) -> Rows:
    columns: dict[str, dict[str, str]] = {}
    for name, table in tables.items():
        spec = f"z.{table.decimals}f"
        columns[name] = {
            row.system: _format_estimate(row.score, row.low, row.high, spec) + UNRATED_MARK * row.unrated
            for row in table.standings
        }
        if table.curves:
            columns[f"{name} BD-rate"] = {
                row.system: _format_estimate(row.bd_rate, row.bd_rate_low, row.bd_rate_high, "+z.1%")
                for row in table.standings
            } | {table.reference or "": "anchor"}
    standings = [row for table in reversed(tables.values()) for row in table.standings]
    if motion := {row.system: f"{row.motion:.2f}" for row in standings if row.motion}:
        columns["Motion"] = motion
    return _transpose_columns("System", columns)


def _list_difference_rows(tables: dict[str, RankingTable]) -> Rows:
    pairs: dict[frozenset[str], tuple[str, str]] = {}  # the first ranking that has a pair sets its order
    columns: dict[str, dict[str, str]] = {}
    for name, table in tables.items():
        columns[name] = {}
        for row in table.differences:
            system, other = pairs.setdefault(frozenset((row.system, row.other)), (row.system, row.other))
            row = row if row.system == system else row.swap_systems()
            estimate = _format_estimate(row.difference, row.low, row.high, f"+z.{table.decimals}f")
            columns[name][f"{system} − {other}"] = estimate + "*" * (
                row.is_significant and table.is_apart(system, other)
            )
    return _transpose_columns("Pair", columns)


def _transpose_columns(first_header: str, columns: dict[str, dict[str, str]]) -> Rows:
    keys = dict.fromkeys(key for column in columns.values() for key in column)
    return [[first_header, *columns], *([key, *(column.get(key, "–") for column in columns.values())] for key in keys)]


def _format_markdown(rows: Rows, caption: str) -> str:
    def escape(text: str) -> str:
        return MARKDOWN_SPECIAL_PATTERN.sub(r"\\\1", " ".join(text.split()))

    header, *body = ("| " + " | ".join(map(escape, row)) + " |" for row in rows)
    return "\n".join([header, "|---|" + "---:|" * (len(rows[0]) - 1), *body, "", escape(caption)])


def _format_latex(rows: Rows, caption: str) -> str:
    """The rules need the booktabs package. With graphicx, a table that is wider than the text is scaled to fit."""

    def escape(text: str) -> str:
        escaped_text = " ".join(text.split()).translate(LATEX_ESCAPES)
        return "{}" + escaped_text if text.startswith(("[", "*")) else escaped_text  # after \\, these are its options

    header, *body = (" & ".join(map(escape, row)) + r" \\" for row in rows)
    start = [r"\begin{table}", r"\centering", rf"\caption{{{escape(caption)}}}"]
    tabular = [rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}", r"\toprule", header, r"\midrule", *body]
    return "\n".join([*start, *LATEX_FIT_WIDTH, *tabular, r"\bottomrule", r"\end{tabular}%", "}", r"\end{table}"])
