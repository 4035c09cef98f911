"""An executor of local processes that outlives any one of them."""

import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Executor, Future, ProcessPoolExecutor
from concurrent.futures import ThreadPoolExecutor as Threads
from concurrent.futures.process import BrokenProcessPool
from typing import Any

ATTEMPTS = 3


class LocalWorkers(Executor):
    """Each process is a pool of its own, because one death breaks a whole `ProcessPoolExecutor`."""

    def __init__(self, workers: int) -> None:
        self._context = multiprocessing.get_context("spawn")  # forking from threads is unsafe
        self._lifeline, self._our_end = self._context.Pipe(duplex=False)
        self._threads = Threads(workers)
        self._idle: list[ProcessPoolExecutor] = []

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._threads.submit(self._call, function, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Always ends the processes at once, whatever they are doing."""
        self._our_end.close()
        self._threads.shutdown(cancel_futures=True)
        while self._idle:
            self._idle.pop().shutdown()
        self._lifeline.close()

    def _call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        for _ in range(ATTEMPTS):
            if self._our_end.closed:
                raise CancelledError
            process = self._take_process()
            try:
                future = process.submit(function, *args, **kwargs)
                if not isinstance(future.exception(), BrokenProcessPool):
                    self._idle.append(process)
                    return future.result()
            except BrokenProcessPool:  # it died while it was idle
                pass
            process.shutdown()
        raise OSError(f"its worker process died {ATTEMPTS} times, perhaps for lack of memory")

    def _take_process(self) -> ProcessPoolExecutor:
        with contextlib.suppress(IndexError):
            return self._idle.pop()
        return ProcessPoolExecutor(1, self._context, _follow_parent, (self._lifeline,))


def _follow_parent(lifeline: Any) -> None:
    """Leave Ctrl-C to the parent, and end when it closes the lifeline or dies."""

    def watch() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
