"""Keeps two processes from writing to one folder."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock


@contextlib.contextmanager
def holding_lock(path: Path, refusal: str, seconds: float = 0) -> Iterator[None]:
    """Hold the lock file. If another process keeps it for this long, raise with `refusal`."""
    try:
        lock = filelock.FileLock(path).acquire(timeout=seconds)
    except filelock.Timeout:
        raise ValueError(refusal + _describe_holder(path)) from None
    with lock:
        yield


def _describe_holder(path: Path) -> str:
    """Where a file system has no locks, the file itself is the lock, and outlives a crash."""
    try:
        process, host, *_ = path.read_text("utf-8").splitlines()
    except (OSError, ValueError):
        return f", and holds {path}"
    return f": process {process} on the host {host} left {path}. If it has ended, delete that file"
