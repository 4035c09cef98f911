"""Imports the modules that register a user's tasks, faults and trainers, and only on request."""

import importlib
import shlex
import sys
from pathlib import Path

imported: list[str] = []  # Workers import these too.


def import_module(name: str) -> None:
    """Import a module by its name or its path, here and in the workers of later sweeps."""
    path = Path(name)
    folder, module = (path.parent, path.stem) if path.suffix == ".py" else (Path(), name)
    if str(folder.absolute()) not in sys.path:
        sys.path.insert(0, str(folder.absolute()))  # A console script does not look there.
    try:
        importlib.import_module(module)
    except (ImportError, TypeError) as error:
        raise ValueError(f"cannot import {name}: {error}") from None
    if name not in imported:
        imported.append(name)


def command(*words: object) -> str:
    """A command line that has the imports of this process."""
    options = (word for name in imported for word in ("--import", name))
    return shlex.join(["robust-nav", *options, *map(str, words)])
