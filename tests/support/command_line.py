"""Running the command line in the test's process, or in a subprocess."""

import json
import os
import subprocess
import sys

from typer.testing import CliRunner

from clipjury.cli.main import app
from tests.support.servers import ROOT


def run_cli(workspace, *arguments, exit_code=0, stdin=None):
    """Run a command on `workspace`, assert its `exit_code`, and return the result."""
    arguments = [*map(str, arguments), "--workspace", str(workspace.persistent_directory)]
    result = CliRunner().invoke(app, arguments, input=stdin, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def run_cli_json(workspace, *arguments, exit_code=0):
    return json.loads(run_cli(workspace, *arguments, "--json", exit_code=exit_code).stdout)


def run_command(workspace, *arguments, set_limits=None, **environment):
    """Run a command on `workspace` in a process of its own."""
    command_line = [
        sys.executable,
        "-m",
        "clipjury",
        *map(str, arguments),
        "--workspace",
        workspace.persistent_directory,
    ]
    return subprocess.run(
        command_line, capture_output=True, text=True, cwd=ROOT, preexec_fn=set_limits, env=os.environ | environment
    )
