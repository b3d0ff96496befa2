"""A command that has loaded torch skips the interpreter's teardown, and must lose nothing by it."""

import json

from clipjury.backend.library.demo import DEMO_DIRECTORY
from tests.support.command_line import run_command


def test_the_output_and_the_exit_status_are_kept(workspace):
    result = run_command(
        workspace, "score", DEMO_DIRECTORY / "toy_106p.mp4", "--min-score", "5", "--json", PYTHONUNBUFFERED=""
    )
    assert result.returncode == 3 and 1 < json.loads(result.stdout)["score"] < 5


def test_the_database_file_holds_every_change(workspace):
    assert (
        json.loads(
            run_command(workspace, "add", DEMO_DIRECTORY / "toy_106p.mp4", "--json", PYTHONUNBUFFERED="").stdout
        )["added"]
        == 1
    )
    assert workspace.database_path.exists() and not list(workspace.database_path.parent.glob("*-wal"))
