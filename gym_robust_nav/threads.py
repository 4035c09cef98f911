"""Runs kernels on several cores.

Kernels release the GIL, so a plain thread pool is enough. numba's own parallel loops are not
used: they kill forked children, and abort when two Python threads call them.
"""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

MAX_THREADS = 256


def available_cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_threads(threads: int, work: Callable[[int], object]) -> None:
    """Call `work(0)` to `work(threads - 1)` at once, the first on the calling thread."""
    if threads == 1:
        work(0)
        return
    pool = _pool(os.getpid(), MAX_THREADS)
    others = [pool.submit(work, thread) for thread in range(1, threads)]
    try:
        work(0)
    finally:
        for other in others:
            other.exception()  # waits
    for other in others:
        other.result()


def call_helpers(work: Callable[[Any], object], tasks: Sequence[Any]) -> list[Future[object]]:
    """Start each task on a thread, or queue it if the last ones are still running."""
    pool = _pool(os.getpid(), len(tasks))
    return [pool.submit(work, task) for task in tasks]


@functools.cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Pools are by process: a forked child inherits a pool but not its threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix=f"robust-nav-{process}")
