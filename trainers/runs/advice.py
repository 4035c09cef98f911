"""Tells the user how to go on with a run that has been stopped."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from trainers.imports import command

current: list[str] = []  # the advice for each run that this process is working on


@contextlib.contextmanager
def saying_how_to_resume(folder: Path, own_env: bool) -> Iterator[None]:
    """Adds a note to the errors that are no fault of the run's."""
    advice = (
        f"To go on: trainers.resume({str(folder)!r}, env=...)"
        if own_env
        else f"To go on: {command('resume', folder)}"
    )
    current.append(advice)
    try:
        yield
    except (KeyboardInterrupt, OSError, MemoryError) as error:
        error.add_note(advice)
        raise
    finally:
        current.remove(advice)
