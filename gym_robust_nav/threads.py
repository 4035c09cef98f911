"""Runs kernels on several cores.

Kernels release the GIL, so a plain thread pool is enough. numba's own parallel loops are not
used: they kill forked children, and abort when two Python threads call them.
"""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from threading import Thread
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
    pool = _pool(os.getpid())
    others = [pool.submit(work, thread) for thread in range(1, threads)]
    try:
        work(0)
    finally:
        for other in others:
            other.exception()  # waits
    for other in others:
        other.result()


def call_helpers(work: Callable[[Any], object], tasks: Sequence[Any]) -> None:
    """Hand each task to a thread, and forget it. A pool's records cost a tenth of a step."""
    for helper, task in enumerate(tasks):
        _inbox(os.getpid(), helper).put(functools.partial(work, task))


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """A pool for each process: a forked child inherits the pool but not its threads."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix=f"robust-nav-{process}")


@functools.cache
def _inbox(process: int, helper: int) -> SimpleQueue[Callable[[], object]]:
    inbox: SimpleQueue[Callable[[], object]] = SimpleQueue()

    def serve() -> None:
        while True:
            inbox.get()()

    Thread(target=serve, name=f"robust-nav-{process}-helper-{helper}", daemon=True).start()
    return inbox
