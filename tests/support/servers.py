"""Runs the app in its own process, as a user starts it."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server_socket:
        return server_socket.getsockname()[1]


@contextmanager
def run_app_process(arguments, cwd=ROOT, **environment):
    """Yield the app's URL. On exit the process is killed, with no chance to clean up."""
    environment = os.environ | environment
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, cwd=cwd, env=environment) as process:
        try:
            url = next(line for line in process.stdout if line.startswith("ClipJury is at")).split()[-1]
            assert url.startswith("http://127.0.0.1:")
            yield url
        finally:
            process.kill()


def serve_workspace(
    workspace_directory, command=(sys.executable, "-m", "clipjury"), cwd=ROOT, options=(), **environment
):
    arguments = [*command, "serve", "--port", str(find_free_port()), "--workspace", workspace_directory, *options]
    return run_app_process(arguments, cwd, **environment)
