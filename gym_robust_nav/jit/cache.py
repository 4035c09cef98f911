"""Where machine code is kept on disk."""

import functools
import hashlib
import inspect
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs
from llvmlite.binding import get_host_cpu_name

_config: Any = numba.config


def enable_caching(dispatcher: Any, signature: Any) -> None:
    """For the signature that is about to be compiled, under the compiler's lock."""
    folder = _folder_for(dispatcher.py_func, signature)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        return  # a read-only home: compile in each process
    users, _config.CACHE_DIR = _config.CACHE_DIR, str(folder)
    try:
        dispatcher.enable_caching()
    finally:
        _config.CACHE_DIR = users


def _folder_for(function: Callable[..., Any], signature: Any) -> Path:
    # numba notices edits to a kernel's own file but not to its callees', and two processes that
    # save different signatures side by side can swap them. A folder for each rules out both.
    home = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("gym-robust-nav")
    build = (signature, numba.__version__, _config.BOUNDSCHECK, get_host_cpu_name())
    sources = _hash_sources(Path(inspect.getfile(function)).parent)
    return Path(home, sources, _digest(repr(build).encode()))


@functools.cache
def _hash_sources(folder: Path) -> str:
    """A kernel may call those of its own folder and of `sim`, and no others."""
    here = Path(__file__).parent
    files = sorted({*here.glob("*.py"), *here.parent.glob("sim/**/*.py"), *folder.glob("*.py")})
    return _digest(b"".join(file.read_bytes() for file in files))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
