"""Keeps machine code on disk."""

import hashlib
import io
import os
import pickle
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.environment import _rebuild_env
from numba.core.serialize import dumps

from gym_robust_nav._native.fingerprint import digest, fingerprint
from gym_robust_nav.files import write_whole

_config: Any = numba.config
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class _Unpickler(pickle.Unpickler):
    """numba would import the module that each function was first compiled in.

    A user's may have another name by now, or none. Compiled code never reads its globals.
    """

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return (lambda _, *rest: found("builtins", *rest)) if found is _rebuild_env else found


class DiskCache(NullCache):
    """Keeps each version of a kernel in one file, behind a checksum.

    numba's own cache runs stale or damaged code, raises on a full disk, and ignores a read-only
    folder.
    """

    def __init__(self, function: Any) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            stored = self._file(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, data = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if hashlib.sha256(data).digest() != checksum:
            return None
        context.refresh()
        stored_signature, parts = _Unpickler(io.BytesIO(data)).load()
        # The file is named for how the types print, and different types can print alike.
        return CompileResult._rebuild(context, *parts) if stored_signature == signature else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # It holds addresses of this process.
            return
        data, file = dumps((signature, compiled._reduce())), self._file(signature, compiled.codegen)
        with suppress(OSError):  # On a full or read-only disk, each process compiles for itself.
            file.parent.mkdir(parents=True, exist_ok=True)
            write_whole(file, hashlib.sha256(data).digest() + data)

    def _file(self, signature: Any, codegen: Any) -> Path:
        home = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("gym-robust-nav")
        build = numba.__version__, sys.implementation.cache_tag, _config.BOUNDSCHECK
        source = self._function.__module__, fingerprint(self._function)
        key = repr((source, signature, build, codegen.magic_tuple()))
        return Path(home, f"{self._function.__name__.strip('<>')}-{digest(key.encode())}.nbc")
