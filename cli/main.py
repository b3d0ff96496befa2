"""The command registry. Commands import the backend when they run, so that `--help` loads no heavy library."""

import io
import logging
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from ..backend.version import VERSION
from . import (
    analyze,
    backup,
    compare,
    labels,
    library,
    models,
    results,
    score,
    serve,
    studies,
    threshold,
    train,
    videos,
)
from .options import Prior, Profile, ProfileName, WorkspaceDirectory
from .process import run_as_process
from .runner import GlobalOptions, wrap_command

# Help section → command name → a function, or a module whose `COMMANDS` are subcommands.
SECTIONS: dict[str, dict[str, Callable[..., None] | ModuleType]] = {
    "Everyday commands": {
        "serve": serve.run_serve,
        "score": score.run_score,
        "compare": compare.run_compare,
        "view": compare.run_view,
        "add": library.run_add,
        "videos": videos,
        "leaderboard": results.run_leaderboard,
        "report": results.run_report,
        "filter": threshold.run_filter,
        "studies": studies,
        "labels": labels,
        "calibrate": train.run_calibrate,
    },
    "Advanced commands": {
        "analyze": analyze.run_analyze,
        "evaluate": train.run_evaluate,
        "selftrain": train.run_selftrain,
        "heads": models,
        "backup": backup.run_backup,
        "restore": backup.run_restore,
        "deploy": serve.run_deploy,
    },
}


class SectionedGroup(TyperGroup):
    """Lists the commands by section. Typer's own sections need its boxed help, which truncates long options."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name, self.commands[name].get_short_help_str(limit=120)) for name in commands])


def run_root(
    context: typer.Context,
    workspace: WorkspaceDirectory = None,
    profile: Profile = ProfileName.compact,
    prior: Prior = None,
    version: Annotated[bool, typer.Option("--version", help="Print the version and exit.")] = False,
) -> None:
    """Score and compare videos without a reference. Without a command, this starts the web app."""
    if version:
        print(f"clipjury {VERSION}")
        raise typer.Exit
    options = {"workspace": workspace and str(workspace), "profile": profile.value, "prior": prior}
    if context.invoked_subcommand is None:
        wrap_command(serve.run_serve)(**vars(GlobalOptions(workspace=workspace, profile=profile, prior=prior)))
    else:  # options before the command name become the command's defaults
        os.environ.update({f"CLIPJURY_{name.upper()}": value for name, value in options.items() if value})


def build_cli() -> typer.Typer:
    root = typer.Typer(cls=SectionedGroup, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    root.callback(invoke_without_command=True)(run_root)
    for commands in SECTIONS.values():
        for name, command in commands.items():
            if isinstance(command, ModuleType):
                root.add_typer(group := typer.Typer(no_args_is_help=True, description=command.__doc__), name=name)
                for subcommand_name, function in command.COMMANDS.items():
                    group.command(subcommand_name)(wrap_command(function))
            else:
                root.command(name)(wrap_command(command))
    return root


app = build_cli()


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # the console's encoding may not cover every file name
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(levelname)s %(name)s: %(message)s")
    run_as_process(lambda: app(prog_name="clipjury"))
