"""The functions of the Python API that render files."""

from contextlib import closing
from pathlib import Path
from typing import Unpack

from ...backend.api.frames import StrPath
from ...backend.api.functions import open_prepared_workspace
from ...backend.errors import translate_os_errors
from ...backend.reporting.leaderboard import Leaderboard
from ...backend.reporting.options import LeaderboardArguments, LeaderboardOptions
from ...backend.workspace.jobs import Progress
from ...backend.workspace.roles import Role
from . import figures, report


@translate_os_errors()
def write_report(
    path: StrPath,
    *,
    workspace: StrPath | None = None,
    profile: str | None = None,
    title: str | None = None,
    note: str | None = None,
    force: bool = False,
    **options: Unpack[LeaderboardArguments],
) -> None:
    """Write the report of `workspace` as one HTML page. Without `force`, only its own earlier report is replaced."""
    progress, leaderboard_options = Progress(), LeaderboardOptions(**options)
    with closing(open_prepared_workspace(workspace, progress, profile=profile, include_library=True)) as storage:
        report.write_report(
            storage,
            Role.OWNER,
            Path(path).expanduser(),
            progress,
            title=title,
            note=note,
            options=leaderboard_options,
            force=force,
        )


@translate_os_errors()
def save_figures(leaderboard: Leaderboard, directory: StrPath, *, force: bool = False) -> list[Path]:
    """Save the figures of `leaderboard` as SVG files in `directory`, and return their paths."""
    return figures.save_figures([leaderboard], Path(directory).expanduser(), force)
