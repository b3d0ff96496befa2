"""Commands that back up and restore a workspace."""

__lazy_modules__ = ["clipjury.backend.workspace.backup", "clipjury.backend.workspace.restore"]

from pathlib import Path
from typing import Annotated

import typer

from ..backend.workspace.backup import create_backup
from ..backend.workspace.restore import restore_backup
from ..backend.workspace.roles import Role
from .options import Force
from .runner import GlobalOptions


def run_backup(
    options: GlobalOptions, file: Annotated[Path, typer.Argument(help="The zip file to write.")], force: Force = False
) -> None:
    """Write the workspace to one verified zip file. The app may be running."""
    file_count = create_backup(options.open_workspace(), Role.OWNER, file, force)
    summary = f"Wrote {file}. Videos that were added in place are not in it."
    options.print_result({"file": str(file), "files": file_count}, [summary])


def run_restore(
    options: GlobalOptions,
    file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")],
    replace: Annotated[
        bool, typer.Option("--replace", "--force", help="Restore into an existing workspace. Its database is kept.")
    ] = False,
) -> None:
    """Restore a workspace from a backup."""
    workspace = options.open_workspace()
    preserved_path = restore_backup(workspace, Role.OWNER, file, replace)
    lines = [f"Restored {workspace.persistent_directory}."]
    if preserved_path:
        lines.append(f"The previous database is now {preserved_path}.")
    result = {"workspace": str(workspace.persistent_directory), "replaced": preserved_path and str(preserved_path)}
    options.print_result(result, lines)
