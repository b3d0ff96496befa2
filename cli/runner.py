"""What all commands share: the global options, logging, background jobs and the translation of errors."""

import atexit
import inspect
import logging
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import partial, wraps
from typing import TYPE_CHECKING, Any

import typer

from ..backend.errors import UserError, translate_os_errors
from ..backend.workspace.jobs import Job, Progress
from .options import Json, Prior, Profile, ProfileName, Verbose, WorkspaceDirectory
from .output import print_error, print_json, print_lines, show_progress
from .preparation import Preparation, select_preparation

if TYPE_CHECKING:
    from ..backend.api.command_client import CommandClient
    from ..backend.extraction.pipeline import FileFailure
    from ..backend.workspace.workspace import Workspace

EXIT_FAILURE = 1
EXIT_GATE_FAILED = 3  # Typer exits with 2 on a usage error


@dataclass(frozen=True)
class GlobalOptions:
    """The options that every command takes."""

    as_json: Json = False
    workspace: WorkspaceDirectory = None
    profile: Profile = ProfileName.compact
    prior: Prior = None
    verbose: Verbose = False

    def open_workspace(self, cluster_address: str | None = None) -> "Workspace":
        from ..backend.workspace.workspace import open_workspace

        workspace = open_workspace(self.workspace, self.profile, self.prior, cluster_address)
        atexit.register(workspace.close)  # which moves SQLite's write-ahead log into the database file
        return workspace

    def prepare_workspace(self, preparation: Preparation, cluster_address: str | None = None) -> None:
        """Finish any pending upgrade of the workspace, and print the notices about it."""
        from ..backend.scoring.notices import take_notices
        from ..backend.training.upgrade import prepare_workspace

        with closing(self.open_workspace(cluster_address)) as workspace:
            run_job(partial(prepare_workspace, workspace, include_library=preparation is Preparation.LIBRARY))
            for notice in take_notices(workspace):
                print_error(notice)

    def run[Result](self, task: "Callable[[CommandClient], Result]", cluster_address: str | None = None) -> Result:
        """Run `task` on the Python API as a job, with a progress display."""
        from ..backend.api.command_client import CommandClient

        workspace = self.open_workspace(cluster_address)
        return run_job(lambda progress: task(CommandClient(workspace, progress=progress)))

    def print_result(self, result: Any, lines: Iterable[str], failures: "Iterable[FileFailure]" = ()) -> None:
        """Print `result` as JSON, or else `lines`. If there are `failures`, print them and exit with status 1."""
        if self.as_json:
            print_json(result)
        else:
            print_lines(*lines)
        messages = [failure.error for failure in failures]
        for message in messages:
            print_error(message)
        if messages:
            raise typer.Exit(EXIT_FAILURE)


def wrap_command(function: Callable[..., None]) -> Callable[..., None]:
    """Adapt `function` for Typer: expand its first parameter into the global options, and report its errors."""
    global_parameters = inspect.signature(GlobalOptions).parameters

    @wraps(function)
    def run_command(context: typer.Context | None = None, **arguments: Any) -> None:
        options = GlobalOptions(**{name: arguments.pop(name) for name in global_parameters})
        logging.getLogger("clipjury").setLevel(logging.DEBUG if options.verbose else logging.WARNING)
        preparation = select_preparation(_get_command_path(context), arguments)
        try:
            with translate_os_errors():
                if preparation is not Preparation.NONE:
                    options.prepare_workspace(preparation, arguments.get("cluster"))
                function(options, **arguments)
        except UserError as error:
            if isinstance(error.__cause__, BrokenPipeError):  # Typer exits silently, as `| head` expects
                raise error.__cause__ from None
            if options.as_json:
                print_json({"error": error.format_message("cli")})
            else:
                print_error(error.format_message("cli"))
            raise typer.Exit(EXIT_FAILURE) from None

    _, *own_parameters = inspect.signature(function).parameters.values()
    context_parameter = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=typer.Context)
    parameters = [context_parameter, *own_parameters, *global_parameters.values()]
    run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run_command


def _get_command_path(context: Any) -> list[str]:
    return [*_get_command_path(context.parent), context.info_name] if context and context.parent else []


def run_job[Result](task: Callable[[Progress], Result]) -> Result:
    """Run `task` and display its progress. Ctrl+C cancels it at its next progress report."""
    job = Job(task)
    try:
        show_progress(job.poll_status())
    except KeyboardInterrupt:
        job.progress.cancel()
    return job.get_result()
