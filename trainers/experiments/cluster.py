"""An executor on a Dask cluster, once its workers have shown that they can do the jobs."""

import contextlib
import importlib.util
import os
from collections.abc import Iterator
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from trainers.experiments.jobs import SHARE_THE_FOLDER

_SECONDS_TO_CONNECT = 10
_SECONDS_FOR_A_WORKER = 60


@contextlib.contextmanager
def dask_workers(scheduler: str, flag: Path) -> Iterator[Executor]:
    """`flag` is a file in the shared folder."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError('a scheduler needs the extra "cluster": pip install distributed') from None
    try:
        client = Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, _SECONDS_FOR_A_WORKER)
        except TimeoutError:
            raise ValueError(f"the cluster has no workers: run `dask worker {scheduler}`") from None
        _check_workers(client, flag)
        executor = client.get_executor(pure=False)
        try:
            yield executor
        finally:
            executor.shutdown(wait=False)  # cancels what has not begun


def _check_workers(client: Any, flag: Path) -> None:
    """These calls are of the standard library, so that any worker can answer them."""
    if lacking := _answering_no(client, importlib.util.find_spec, "gym_robust_nav"):
        raise ValueError(f"gym-robust-nav is not installed for the Dask workers {lacking}")
    if blind := _answering_no(client, os.access, str(flag), os.W_OK):
        raise ValueError(
            f"the Dask workers {blind} cannot see or write to {flag.parent}: {SHARE_THE_FOLDER}"
        )


def _answering_no(client: Any, question: Any, *arguments: Any) -> str:
    answers = client.run(question, *arguments, on_error="ignore")  # a worker may die just now
    return ", ".join(sorted(worker for worker, answer in answers.items() if not answer))
