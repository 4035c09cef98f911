"""Where machine code is kept on disk."""

import functools
import hashlib
import inspect
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs
from llvmlite.binding import get_host_cpu_name
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

_config: Any = numba.config
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def enable_caching(dispatcher: Any, signature: Any) -> None:
    """For the signature that is about to be compiled, under the compiler's lock."""
    function = dispatcher.py_func
    if Path(inspect.getfile(function)).is_file():  # otherwise an edit could not be noticed
        dispatcher._cache = _CheckedCache(function, _folder_for(function, signature))


class _CheckedCache(NullCache):  # type: ignore[misc]
    """Keeps a kernel in one file, behind a checksum. A file that fails it is compiled again.

    numba's own cache runs damaged code, raises on a full disk, and ignores a read-only folder.
    """

    def __init__(self, function: Any, folder: Path) -> None:
        self._function, self._folder = function, folder

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            stored = self._file(context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, data = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if hashlib.sha256(data).digest() != checksum:
            return None
        context.refresh()
        stored_signature, parts = pickle.loads(data)
        # The folder is named for how the types print, and different types can print alike.
        return CompileResult._rebuild(context, *parts) if stored_signature == signature else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # it holds addresses of this process
            return
        data = dumps((signature, compiled._reduce()))
        draft = self._folder / f"{uuid.uuid4().hex}.tmp"
        with suppress(OSError):  # on a full or read-only disk, each process compiles for itself
            self._folder.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(hashlib.sha256(data).digest() + data)
                draft.replace(self._file(compiled.codegen))
            finally:
                draft.unlink(missing_ok=True)

    def _file(self, codegen: Any) -> Path:
        function = self._function
        place = function.__module__, function.__code__.co_firstlineno
        build = codegen.magic_tuple(), sys.implementation.cache_tag
        captured = [cell.cell_contents for cell in function.__closure__ or ()]
        key = repr((place, build)).encode() + dumps(captured)
        return self._folder / f"{function.__code__.co_name.strip('<>')}-{_digest(key)}.nbc"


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
