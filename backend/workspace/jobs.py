"""Background jobs with progress reports, time estimates and cancellation."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextvars import copy_context
from dataclasses import dataclass

from ..errors import UserError

logger = logging.getLogger(__name__)


class JobCancelledError(UserError):
    """Raised inside a job at its first progress report after `Progress.cancel`."""


@dataclass(frozen=True)
class Status:
    stage: str
    completed_count: int = 0
    total_count: int | None = None
    remaining_seconds: float | None = None

    def __str__(self) -> str:
        counts = f": {self.completed_count} of {self.total_count}" if self.total_count else ""
        estimate = f", about {_format_duration(self.remaining_seconds)} left" if self.remaining_seconds else ""
        return self.stage + counts + estimate


def _format_duration(seconds: float) -> str:
    if seconds > 90 * 60:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 60:.0f} min" if seconds > 90 else f"{max(seconds, 1):.0f} s"


class Progress:
    """The channel between a task and its caller. Every report is also a cancellation point."""

    def __init__(self, on_status: Callable[[Status], object] | None = None) -> None:
        self.status = Status("")
        self._on_status = on_status
        self._cancel_event = threading.Event()

    def cancel(self) -> None:
        self._cancel_event.set()

    def report(self, status: Status) -> None:
        if self._cancel_event.is_set():
            raise JobCancelledError("Cancelled. Completed work is kept.")
        self.status = status
        if self._on_status:
            self._on_status(status)

    def track[Item](self, stage: str, items: Iterable[Item], total_count: int) -> Iterator[Item]:
        """Yield `items`, reporting the count and the estimated remaining time after each."""
        self.report(Status(stage, 0, total_count))
        start_time = 0.0
        for completed_count, item in enumerate(items, start=1):
            yield item
            if completed_count == 1:  # the first item includes loading the models, so the estimate excludes it
                start_time, remaining_seconds = time.monotonic(), None
            else:
                seconds_per_item = (time.monotonic() - start_time) / (completed_count - 1)
                remaining_seconds = seconds_per_item * (total_count - completed_count)
            self.report(Status(stage, completed_count, total_count, remaining_seconds))


class Job[Result]:
    """A task on its own daemon thread. It keeps running when the page that started it is closed."""

    def __init__(self, task: Callable[[Progress], Result]) -> None:
        self.progress, self._task = Progress(), task
        self._future: Future[Result] = Future()
        # ZeroGPU reads the caller's context variables to decide whose quota to charge.
        threading.Thread(target=copy_context().run, args=(self._run_task,), daemon=True).start()

    def _run_task(self) -> None:
        try:
            self._future.set_result(self._task(self.progress))
        except BaseException as error:
            logger.debug("A job failed in stage %r", self.progress.status.stage, exc_info=True)
            self._future.set_exception(error)

    def poll_status(self, interval_seconds: float = 0.25) -> Iterator[Status]:
        """Yield the current status every `interval_seconds` until the task ends."""
        while not wait([self._future], interval_seconds).done:
            if self.progress.status.stage:
                yield self.progress.status

    def retry_if_failed(self) -> "Job[Result]":
        """Return a new job for the same task if this one has failed, and otherwise this job."""
        return Job(self._task) if self._future.done() and self._future.exception() else self

    def forward_progress(self, progress: Progress) -> None:
        """Wait for the task to end, reporting its status to `progress` and raising its exception."""
        for status in self.poll_status():
            progress.report(status)
        self.get_result()

    def wait(self) -> None:
        """Block until the task ends, whether or not it fails."""
        wait([self._future])

    def get_result(self) -> Result:
        return self._future.result()
