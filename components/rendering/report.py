"""The report: one HTML page with no script and nothing to fetch."""

import re
from pathlib import Path

from ...backend.errors import UserError
from ...backend.files import require_writable, write_atomically
from ...backend.reporting.options import LeaderboardOptions
from ...backend.reporting.ranking_table import PRIOR_DIFFERENCE_STD
from ...backend.reporting.report import build_report, get_workspace_id
from ...backend.workspace.jobs import Progress
from ...backend.workspace.roles import Role
from ...backend.workspace.workspace import Workspace
from .environment import render_template
from .figures import plot_histogram
from .leaderboard import make_data_url, render_results

DEFAULT_TITLE = "ClipJury report"
WORKSPACE_TAG_PATTERN = re.compile(rb'<meta name="clipjury-workspace" content="(\w+)"')
UNTAGGED_REPORT_MARK = b"<title>ClipJury report, "  # reports of release 0.2.0 have no workspace tag


def render_report(
    workspace: Workspace,
    role: Role,
    *,
    title: str | None = None,
    note: str | None = None,
    options: LeaderboardOptions | None = None,
    progress: Progress | None = None,
) -> str:
    """`title` and `note` are the author's own text. `options` and `progress` are those of `build_leaderboard`."""
    return render_template(
        "report",
        report=build_report(workspace, role, options, progress),
        title=(title or "").strip() or DEFAULT_TITLE,
        note=(note or "").strip(),
        prior_std=PRIOR_DIFFERENCE_STD,
        render_results=render_results,
        plot_histogram=plot_histogram,
        make_data_url=make_data_url,
    )


def write_report(
    workspace: Workspace,
    role: Role,
    path: Path,
    progress: Progress,
    *,
    title: str | None = None,
    note: str | None = None,
    options: LeaderboardOptions | None = None,
    force: bool = False,
) -> None:
    """Without `force`, an existing file is replaced only if it is a report of this workspace."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{path.name} should end in .html.")
    require_writable(path, force, lambda existing_path: _is_report_of(workspace, existing_path))
    html = render_report(workspace, role, title=title, note=note, options=options, progress=progress)
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(html, encoding="utf-8", errors="replace")


def _is_report_of(workspace: Workspace, path: Path) -> bool:
    content = path.read_bytes()
    if match := WORKSPACE_TAG_PATTERN.search(content):
        return match[1].decode() == get_workspace_id(workspace)
    return UNTAGGED_REPORT_MARK in content and not workspace.is_new
