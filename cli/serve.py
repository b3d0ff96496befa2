"""Commands that serve the web app, here or on a Space."""

__lazy_modules__ = [
    "clipjury.backend.deployment.bundle",
    "clipjury.backend.deployment.deploy",
    "clipjury.backend.deployment.space_client",
    "clipjury.backend.deployment.workspace_upload",
    "clipjury.components.application",
]

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ..backend.deployment.bundle import write_bundle
from ..backend.deployment.deploy import DeploymentConfig, DeploymentResult, deploy_space
from ..backend.deployment.space_client import BuildFailedError, Visibility
from ..backend.deployment.workspace_upload import count_user_videos
from ..backend.errors import UserError
from ..backend.workspace.roles import Role
from ..components.application import serve_app
from .output import print_error
from .runner import GlobalOptions, run_job


def run_serve(
    options: GlobalOptions,
    host: Annotated[str, typer.Option(help="0.0.0.0 opens it to your network; the owner then signs in.")] = "127.0.0.1",
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: the first free port from 7860.")] = None,
    share: Annotated[
        bool, typer.Option("--share", help="A temporary public address, through Gradio's tunnel.")
    ] = False,
    sign_in: Annotated[bool, typer.Option("--sign-in", help="Ask for the password on 127.0.0.1 too.")] = False,
) -> None:
    """Start the web app."""
    serve_app(options.open_workspace(), host, port, share, sign_in)


def run_deploy(
    options: GlobalOptions,
    space_id: Annotated[str, typer.Argument(metavar="OWNER/NAME")],
    public: Annotated[bool | None, typer.Option("--public/--private", help="A new Space is private.")] = None,
    protected: Annotated[bool, typer.Option("--protected", help="An open app whose files are private.")] = False,
    hardware: Annotated[
        str | None, typer.Option(help="zerogpu (the default for a new Space), cpu, or a GPU such as t4-small.")
    ] = None,
    with_workspace: Annotated[
        bool | None,
        typer.Option("--with-workspace/--without-workspace", help="Copy your videos, labels and heads to its bucket."),
    ] = None,
    dry_run: Annotated[Path | None, typer.Option(metavar="DIR", help="Only write what would be uploaded.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Let --dry-run write into a non-empty directory.")] = False,
) -> None:
    """Create or update a Hugging Face Space."""
    config = DeploymentConfig(space_id, _parse_visibility(public, protected), hardware, bool(with_workspace))
    if dry_run:
        write_bundle(dry_run, force=force)
        options.print_result({"folder": str(dry_run)}, [f"Wrote {dry_run}. Nothing was sent."])
        return
    workspace, result = options.open_workspace(), DeploymentResult()
    if with_workspace is None and (video_count := count_user_videos(workspace)):
        question = f"Copy your {video_count} videos, with their labels and heads, to the Space's private bucket?"
        if sys.stdin.isatty() and typer.confirm(question, err=True):
            config = replace(config, with_workspace=True)
        else:
            result.notes.append("Your workspace was not copied. --with-workspace copies it.")
    try:
        run_job(lambda progress: deploy_space(workspace, Role.OWNER, config, result, progress))
    except BuildFailedError as error:
        for line in error.log_lines:
            print_error(line)
        raise
    finally:
        if result.generated_password:
            print_error(f"The owner's password is {result.generated_password}. Keep it: it is not shown again.")
    options.print_result(result, [f"ClipJury is at {result.url}", result.describe_visibility(), *result.notes])


def _parse_visibility(public: bool | None, protected: bool) -> "Visibility | None":
    if public is None:
        return "protected" if protected else None
    if protected:
        raise UserError("Give only one of --public, --protected and --private.")
    return "public" if public else "private"
