"""Process settings that shorten a command's startup and exit, when it loads torch and transformers."""

import atexit
import gc
import os
import sys
from collections.abc import Callable

GC_THRESHOLD = 100_000  # the imports create a million objects, which every full collection would traverse


def run_as_process(main: Callable[[], object]) -> None:
    """Run `main`, which ends with `SystemExit`. The interpreter's teardown, which takes over a second, is skipped."""
    gc.set_threshold(GC_THRESHOLD)
    exit_status = None

    @atexit.register  # handlers run in reverse order, so this one follows those that `main` registers
    def exit_without_teardown() -> None:
        if isinstance(exit_status, int) and "torch" in sys.modules:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(exit_status)

    try:
        main()
    except SystemExit as request:
        exit_status = request.code
        raise
