"""List, activate, export and import the scorer versions that retraining has made."""

from pathlib import Path
from typing import Annotated

import typer

from ..backend.workspace.roles import Role
from .options import Force
from .runner import GlobalOptions


def list_models(global_options: GlobalOptions) -> None:
    """List the versions, newest first. A star marks the active one."""
    from ..backend.scoring.versions import list_versions

    versions = list_versions(global_options.open_workspace(), Role.OWNER)
    lines = (
        f"{'*' if version.active else ' '} {version.id:12}  {version.description}"
        + (f"; held-out SRCC {version.srcc:.3f}" if version.srcc is not None else "")
        + ("; judged worse than its base" if version.outcome == "worse" else "")
        for version in versions
    )
    global_options.print_result({"versions": versions}, lines)


def activate_model(
    global_options: GlobalOptions, version: Annotated[str, typer.Argument(help="An id from `heads list`, or built-in.")]
) -> None:
    """Make a version active."""
    from ..backend.scoring.versions import activate_version

    description = activate_version(global_options.open_workspace(), Role.OWNER, version)
    global_options.print_result({"active": version}, [f"Scores now come from {description}."])


def export_model(
    global_options: GlobalOptions,
    file: Annotated[Path, typer.Argument(help="The .safetensors file to write.")],
    version: Annotated[str | None, typer.Option(help="An id from `heads list`. Default: the active version.")] = None,
    force: Force = False,
) -> None:
    """Write a version to a file."""
    from ..backend.scoring.versions import export_version

    export_version(global_options.open_workspace(), Role.OWNER, version, file, force=force)
    global_options.print_result({"file": str(file)}, [f"Wrote {file}."])


def import_model(
    global_options: GlobalOptions, file: Annotated[Path, typer.Argument(help="A file from `heads export`.")]
) -> None:
    """Read a version from a file, and make it active."""
    from ..backend.scoring.versions import import_version

    version = import_version(global_options.open_workspace(), Role.OWNER, file)
    global_options.print_result({"active": version}, [f"Version {version} is active."])


COMMANDS = {"list": list_models, "use": activate_model, "export": export_model, "import": import_model}
