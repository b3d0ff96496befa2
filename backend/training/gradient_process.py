"""Running training that calls `backward()` outside the app's process on ZeroGPU.

The first `backward()` initialises CUDA, even for CPU tensors. ZeroGPU's later forks of that process then hang.
"""

import multiprocessing
import pickle
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, wait

from ..hub.environment import is_zerogpu
from ..workspace.jobs import Progress, Status

POLL_INTERVAL_SECONDS = 0.5


def run_gradient_training[Result](train: Callable[[Progress], Result], progress: Progress) -> Result:
    """Return `train(progress)`. On ZeroGPU it runs in a spawned process, so `train` and its result must pickle."""
    if not is_zerogpu():
        return train(progress)
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    try:
        # As bytes: multiprocessing would send tensors through shared memory, of which a container has little.
        future = pool.submit(_run_pickled, pickle.dumps(train))
        while not wait([future], POLL_INTERVAL_SECONDS).done:
            progress.report(Status("Training"))
        result: Result = pickle.loads(future.result())
        return result
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _run_pickled(train: bytes) -> bytes:
    return pickle.dumps(pickle.loads(train)(Progress()))
