"""Extraction on a Dask cluster, whose workers see the same files at the same paths."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress, islice
from typing import TYPE_CHECKING

from ..errors import UserError, get_first_line
from ..perception.profile import Profile
from ..workspace.feature_cache import FeatureCache
from ..workspace.jobs import Progress, Status
from .inference import get_model_runner, run_models
from .tasks import (
    ExtractionRequest,
    ExtractionResult,
    FileFailure,
    catch_read_errors,
    look_up_request,
)

if TYPE_CHECKING:
    from distributed import Client, Future

CONNECT_TIMEOUT_SECONDS = 10
POLL_INTERVAL_SECONDS = 1
MAX_PENDING_TASKS = 2000  # enough to keep hundreds of workers busy behind one slow video


@dataclass(frozen=True)
class DaskExecutor:
    """Workers save each result in the cache themselves, so none is lost with a worker or with this process."""

    address: str

    def run(
        self, requests: Sequence[ExtractionRequest], profile: Profile, cache: FeatureCache, progress: Progress
    ) -> Iterator[ExtractionResult]:
        is_remote = [not (request.key and request.key in cache) for request in requests]
        if not any(is_remote):
            yield from (extract_request(request, profile, cache) for request in requests)
            return
        with self._connect() as client:
            remote_results = _run_in_order(client, list(compress(requests, is_remote)), profile, cache, progress)
            for request, was_submitted in zip(requests, is_remote, strict=True):
                result = next(remote_results) if was_submitted else extract_request(request, profile, cache)
                if isinstance(result, FileFailure):
                    yield replace(result, file=str(request.path))
                    continue
                if result.hash not in cache:  # the workers do not share the cache directory
                    cache.save(result.hash, result.features)
                yield replace(result, path=request.path)

    def _connect(self) -> "Client":
        try:
            from distributed import Client
        except ImportError:
            raise UserError("A cluster needs Dask. Install it with: pip install '.[cluster]'.") from None
        try:
            client = Client(self.address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UserError(f"No Dask scheduler answers at {self.address} ({get_first_line(error)}).") from error

        def import_package() -> None:  # nested, so that it is pickled by value and runs without the package
            __import__("clipjury")

        try:
            client.run_on_scheduler(import_package)
            client.run(import_package)
        except ImportError:
            client.close()
            raise UserError("Install ClipJury where the Dask scheduler and its workers run.") from None
        return client


def extract_request(request: ExtractionRequest, profile: Profile, cache: FeatureCache) -> ExtractionResult:
    """The task that a worker runs."""
    key = look_up_request(request, cache)
    if not isinstance(key, str):
        return key
    sample = catch_read_errors(request.path, request.read_sample)
    return run_models(request.path, key, sample, get_model_runner(profile), cache, Progress())


def _run_in_order(
    client: "Client", requests: Sequence[ExtractionRequest], profile: Profile, cache: FeatureCache, progress: Progress
) -> Iterator[ExtractionResult]:
    """Dask reassigns a dead worker's tasks. A task that kills one worker after another becomes a failure."""
    from distributed import KilledWorker

    # Earlier tasks have priority, so that results never accumulate behind one that has not started.
    absolute_requests = (replace(request, path=request.path.absolute()) for request in requests)
    submissions = (
        client.submit(partial(extract_request, request, profile, cache), pure=False, priority=-index)
        for index, request in enumerate(absolute_requests)
    )
    pending = deque(islice(submissions, MAX_PENDING_TASKS))
    for request in requests:
        try:
            yield _wait_for_result(client, pending.popleft(), progress)
        except KilledWorker:
            error = f"{request.path.name} stopped every worker that tried it. Give them more memory."
            yield FileFailure(str(request.path), error)
        pending.extend(islice(submissions, 1))


def _wait_for_result(client: "Client", future: "Future[ExtractionResult]", progress: Progress) -> ExtractionResult:
    previous_status = progress.status
    while True:
        try:
            return future.result(timeout=POLL_INTERVAL_SECONDS)
        except TimeoutError:
            progress.report(previous_status if client.nthreads() else Status("Waiting for a Dask worker"))
        except CancelledError as error:
            raise UserError("The Dask scheduler has gone. Finished videos are cached; run this again.") from error
