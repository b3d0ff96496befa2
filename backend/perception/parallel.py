"""Running independent forward passes concurrently on the CPU.

A pass over one picture divides poorly among threads, which wait for each other after every operation. Passes that
run side by side, each on a share of the threads, do not.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

MAX_WORKERS = 4


def compute_worker_count(thread_count: int, task_count: int) -> int:
    """Return a divisor of `thread_count`, so that every thread belongs to a worker.

    It is less than `task_count`: tasks differ in length, so a worker that finishes early needs another.
    """
    candidates = range(1, min(task_count - 1, MAX_WORKERS) + 1)
    return max((count for count in candidates if thread_count % count == 0), default=1)


def run_inference_tasks[Result](tasks: Sequence[Callable[[], Result]], is_concurrent: bool) -> list[Result]:
    """Return the result of each of `tasks`, which start in order and run in inference mode."""
    thread_count = torch.get_num_threads()
    worker_count = compute_worker_count(thread_count, len(tasks)) if is_concurrent else 1
    if worker_count == 1:
        return list(map(_run_task, tasks))
    try:
        with ThreadPoolExecutor(worker_count, "inference", _set_thread_count, (thread_count // worker_count,)) as pool:
            return list(pool.map(_run_task, tasks))
    finally:
        torch.set_num_threads(thread_count)


def _set_thread_count(thread_count: int) -> None:
    """Set the calling thread's count. torch also makes it the default of threads that start later."""
    torch.get_num_threads()  # a thread's first call applies the default, which would replace `thread_count`
    torch.set_num_threads(thread_count)


def _run_task[Result](task: Callable[[], Result]) -> Result:
    with torch.inference_mode():
        return task()
