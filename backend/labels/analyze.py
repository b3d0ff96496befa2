"""The statistics of a label file. This needs no videos, models or workspace."""

from dataclasses import replace
from pathlib import Path

from ..label_formats.parser import read_labels
from ..label_formats.table import LabelTable, TableOptions
from ..workspace.roles import Role
from .analysis import Analysis, ItemResult, analyze_ratings, analyze_votes


def analyze_labels(role: Role, path: Path, options: TableOptions) -> Analysis:
    role.require(Role.OWNER, "read files on the server")
    table = read_labels(path, options)
    analysis = _analyze_table(table)
    return replace(analysis, notes=[*table.notes, *analysis.notes])


def _analyze_table(table: LabelTable) -> Analysis:
    rows = table.rows.reset_index(drop=True)
    if "excluded" in rows and not rows["excluded"].all():  # an export keeps the raters that the owner left out
        rows = rows[~rows["excluded"]]
    if table.between_systems:  # pool the votes over the scenes
        systems = {name: metadata["system"] for name, metadata in table.item_metadata.items()}
        rows = rows.assign(item=rows["item"].map(systems), other=rows["other"].map(systems))
    if table.kind == "votes":
        return analyze_votes(rows)
    if table.kind == "ratings":
        return analyze_ratings(rows, table.scale)
    items = [ItemResult(item, 1, value, None, None) for item, value in rows[["item", "value"]].to_numpy()]
    return Analysis(
        table.kind, items, [], None, ["The table holds one value for each video. Intervals need single ratings."]
    )
