"""Runs kernels on several cores.

Kernels release the GIL, so plain threads are enough. numba's own parallel loops are not used: they
kill forked children, and abort when two Python threads call them.
"""

import functools
import os
from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread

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
    errors: SimpleQueue[BaseException | None] = SimpleQueue()

    def report(thread: int) -> None:
        try:
            work(thread)
            errors.put(None)
        except BaseException as error:
            errors.put(error)

    start_workers(report, threads - 1)
    try:
        work(0)
    finally:
        found = [errors.get() for _ in range(threads - 1)]
    for error in filter(None, found):
        raise error


def start_workers(work: Callable[[int], object], workers: int) -> None:
    """Start `work(1)` to `work(workers)`, without waiting. Futures cost a tenth of a step."""
    for worker in range(1, workers + 1):
        _inbox(os.getpid(), worker).put(work)


@functools.cache
def _inbox(process: int, worker: int) -> SimpleQueue[Callable[[int], object]]:
    """Each process has its own, because a forked child inherits the queue but not its thread."""
    inbox: SimpleQueue[Callable[[int], object]] = SimpleQueue()

    def serve() -> None:
        while True:
            inbox.get()(worker)

    Thread(target=serve, name=f"robust-nav-{process}-worker-{worker}", daemon=True).start()
    return inbox
