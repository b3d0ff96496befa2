"""Running the command and the server, each in a process of its own."""

import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from ..common import time_call

COMMAND = [sys.executable, "-m", "clipjury"]


def time_workspace_command(workspace_directory: Path, *arguments: object) -> float:
    command_line = [*COMMAND, *map(str, arguments), "--workspace", str(workspace_directory)]
    return time_call(partial(subprocess.run, command_line, check=True, capture_output=True))


@contextmanager
def run_server(workspace_directory: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    with subprocess.Popen(
        [*COMMAND, "serve", "--port", port, "--workspace", workspace_directory], stdout=subprocess.PIPE, text=True
    ) as server:
        assert server.stdout
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.kill()
