"""Imports a user's modules and objects, and only those that the user has typed."""

import importlib
import pkgutil
import shlex
import sys
from pathlib import Path
from typing import Any

imported: list[str] = []  # Workers import these too.


def import_module(name: str) -> None:
    """Import a module by its name or its path, here and in the workers of later sweeps."""
    path = Path(name)
    folder, module = (path.parent, path.stem) if path.suffix == ".py" else (Path(), name)
    _search_in(folder)
    try:
        importlib.import_module(module)
    except (ImportError, TypeError) as error:
        raise ValueError(f"cannot import {name}: {error}") from None
    if name not in imported:
        imported.append(name)


def import_named(what: str, source: str) -> Any:
    """The object of a `module:object` or the module of a `module:`, which a user has typed."""
    _search_in(Path())
    try:
        return pkgutil.resolve_name(source)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"cannot import the {what} {source}: {error}") from None


def open_env(source: str | None) -> Any:
    """An id, or the function that a `module:function` names. Any module is imported."""
    module, _, name = (source or "").rpartition(":")
    return getattr(import_named("env", f"{module}:"), name, source) if module else source


def command(*words: object) -> str:
    """A command line that has the imports of this process."""
    options = (word for name in imported for word in ("--import", name))
    return shlex.join(["robust-nav", *options, *map(str, words)])


def _search_in(folder: Path) -> None:
    """A console script does not look even in the working folder."""
    if (place := str(folder.absolute())) not in sys.path:
        sys.path.insert(0, place)
