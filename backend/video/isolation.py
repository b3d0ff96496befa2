"""Running decoders in worker processes, so that a hang or a crash fails only one file.

multiprocessing would import the app's main module, including Gradio, into each worker, and cannot kill one task.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from enum import Enum
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from ..errors import UnreadableVideoError
from ..files import get_input_size

BASE_TIMEOUT_SECONDS = 120
MIN_BYTES_PER_SECOND = 2e6
# The launcher registers this copy of the package as `clipjury`, which a Space does not have installed.
_LAUNCHER = Path(__file__).parents[2] / "app.py"
_WORKER_SCRIPT = "import runpy, sys; runpy.run_path(sys.argv[1]); runpy.run_module(sys.argv[2], run_name='__main__')"

type _Worker = subprocess.Popen[bytes]

_idle_workers: SimpleQueue[_Worker] = SimpleQueue()


class _RequestPickler(pickle.Pickler):
    """Sends a subclass of `str` as plain text.

    A `Path` retains the string that it was built from. The worker would import that string's module, such as Gradio.
    """

    def reducer_override(self, value: object) -> Any:
        return (str, (str(value),)) if isinstance(value, str) and not isinstance(value, Enum) else NotImplemented


def compute_decode_timeout(path: Path) -> float:
    """Return the seconds allowed for reading all of `path` once."""
    return BASE_TIMEOUT_SECONDS + get_input_size(path) / MIN_BYTES_PER_SECOND


def run_in_subprocess[Result](timeout_seconds: float, function: Callable[..., Result], *arguments: object) -> Result:
    """Return `function(*arguments)`, computed in a worker process."""
    results: list[Result] = list(iterate_in_subprocess(timeout_seconds, _yield_result, function, *arguments))
    return results[0]


def iterate_in_subprocess[Item](
    timeout_seconds: float, function: Callable[..., Iterable[Item]], *arguments: object
) -> Generator[Item]:
    """Yield the items of `function(*arguments)`, computed in a worker process.

    `timeout_seconds` applies to each item. Closing the generator early kills the worker; otherwise it is reused.
    """
    worker = _acquire_worker()
    try:
        message = _exchange(worker, timeout_seconds, (function, arguments))
        while not isinstance(message, Exception):
            yield message
            message = _exchange(worker, timeout_seconds)
    except BaseException:
        _terminate_worker(worker)
        raise
    _idle_workers.put(worker)
    if not isinstance(message, StopIteration):
        raise message


def _yield_result[Result](function: Callable[..., Result], *arguments: object) -> Iterator[Result]:
    yield function(*arguments)


def _exchange(worker: _Worker, timeout_seconds: float, request: object = None) -> Any:
    """Send `request`, if there is one, and return the worker's next message."""
    assert worker.stdin and worker.stdout
    watchdog = threading.Timer(timeout_seconds, worker.kill)
    watchdog.daemon = True
    watchdog.start()
    try:
        if request is not None:
            _RequestPickler(worker.stdin).dump(request)
            worker.stdin.flush()
        return pickle.load(worker.stdout)
    except (EOFError, OSError, pickle.UnpicklingError) as error:
        watchdog.join(0.1)
        cause = "crashed the decoder" if watchdog.is_alive() else f"stalled the decoder for {timeout_seconds:.0f} s"
        raise UnreadableVideoError(f"{cause}; it may be damaged. Copy or export it again.") from error
    finally:
        watchdog.cancel()


def _acquire_worker() -> _Worker:
    with suppress(Empty):
        while (worker := _idle_workers.get_nowait()).poll() is not None:
            pass
        return worker
    # The worker's arrays are small, and BLAS threads that spin between calls would take CPU time from the models.
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    environment["SVT_LOG"] = "1"  # the AV1 encoder logs errors only
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _WORKER_SCRIPT, _LAUNCHER, __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
    )


def _terminate_worker(worker: _Worker) -> None:
    worker.kill()
    with suppress(OSError):
        worker.communicate()


@atexit.register
def _terminate_idle_workers() -> None:
    while not _idle_workers.empty():
        with _idle_workers.get() as worker:
            worker.kill()


def _generate_messages(function: Callable[..., Iterable[object]], arguments: tuple[object, ...]) -> Iterator[object]:
    """Yield the items of `function(*arguments)`, then the exception that ended them: `StopIteration` on success."""
    try:
        yield from function(*arguments)
    except UnreadableVideoError as error:
        yield error
    except Exception as error:
        yield UnreadableVideoError(f"could not be decoded ({type(error).__name__}: {error}).")
    else:
        yield StopIteration()


def _serve_requests() -> None:
    """Serve requests from stdin until the parent process exits."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(5)  # so that the app's requests have priority
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # encoders print to stdout
    with suppress(EOFError, BrokenPipeError):
        while True:
            for message in _generate_messages(*pickle.load(sys.stdin.buffer)):
                pickle.dump(message, output, pickle.HIGHEST_PROTOCOL)
                output.flush()
    os._exit(0)


if __name__ == "__main__":
    _serve_requests()
