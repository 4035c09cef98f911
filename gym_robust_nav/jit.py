"""How kernels are compiled and cached. Nothing else in the project configures numba.

`@kernel` marks a function that Python calls. `@inline` and `@routine` mark functions that only
other kernels call: the first is pasted into its callers, the second compiles once.
"""

import functools
import gc
import hashlib
import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
import numpy.typing as npt
import platformdirs
from llvmlite.binding import get_host_cpu_name
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import overload

Array: TypeAlias = npt.NDArray[Any]
Record: TypeAlias = Any  # one element of a structured array, with its fields as attributes
Function = TypeVar("Function", bound=Callable[..., Any])

_numba: Any = numba

# Casts. An unsigned index skips numba's test for a negative one, and a helper is compiled again
# for each type of integer that it is given.
int64: Any = np.int64
uint64: Any = np.uint64

# Kernels never allocate, so they need no reference counts (`_nrt`), which cost more than the
# physics. Fast math stays off: every door must round alike, whatever was inlined where.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL while running, and keep the code on disk."""
    dispatcher = _numba.njit(nogil=True, **_OPTIONS)(function)
    compile_signature = dispatcher.compile

    def compile_into_own_folder(signature: Any) -> Any:
        with global_compiler_lock, _no_garbage_collection():
            _cache_in(dispatcher, _cache_folder(function, signature))
            return compile_signature(signature)

    dispatcher.compile = compile_into_own_folder
    return cast(Function, dispatcher)


def routine(function: Function) -> Function:
    """A kernel's helper, off the hot path."""
    return _helper(function, forceinline=False, effort=1)


def subroutine(function: Function) -> Function:
    """A kernel's helper that holds a hot loop of its own."""
    return _helper(function, forceinline=False, effort=3)


def inline(function: Function) -> Function:
    """A kernel's helper, on the hot path."""
    return _helper(function, forceinline=True, effort=3)


def specialise(generic: Function, versions: dict[type, Callable[..., Any]]) -> None:
    """In kernels, let `generic` be the version for the NamedTuple class of its first argument."""

    def choose(first: Any, *_: Any) -> Callable[..., Any] | None:
        return versions.get(first.instance_class)

    overload(generic, jit_options={"forceinline": True, **_OPTIONS}, strict=False)(choose)


def bind(function: Function, *arguments: Any) -> Function:
    """The machine code of a kernel for arguments like these, to be called with no type checks.

    Dispatch costs more than a step of one robot. The caller vouches for every dtype and layout.
    """
    dispatcher: Any = function
    return cast(Function, dispatcher.compile(tuple(map(_numba.typeof, arguments))))


def _helper(function: Function, forceinline: bool, effort: int) -> Function:
    """Compiled once for each set of types. numba's own ways repeat that for each kind of caller,
    or for each constant among the arguments, which doubles the wait for a first run."""
    dispatcher = _numba.njit(no_cpython_wrapper=True, forceinline=forceinline, **_OPTIONS)(function)
    resolve = dispatcher.get_call_template

    def resolve_plainly(kinds: Any, named: Any) -> Any:
        with _configured(OPT=effort):
            return resolve(tuple(map(_numba.types.unliteral, kinds)), named)

    dispatcher.get_call_template = resolve_plainly
    vars(function).update(dispatcher=dispatcher, _numba_type_=_numba.typeof(dispatcher))
    return function


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """The compiler makes millions of objects, and scanning them again and again slows it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _cache_folder(function: Callable[..., Any], signature: Any) -> Path:
    # numba notices edits to a kernel's own file but not to its callees', and two processes that
    # save different signatures side by side can swap them. A folder for each rules out both.
    home = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("gym-robust-nav")
    build = (signature, _numba.__version__, _numba.config.BOUNDSCHECK, get_host_cpu_name())
    sources = _hash_sources(Path(inspect.getfile(function)).parent)
    return Path(home, sources, _digest(repr(build).encode()))


@functools.cache
def _hash_sources(folder: Path) -> str:
    """A kernel may call those of its own folder and of `sim`, and no others."""
    here = Path(__file__)
    files = sorted({here, *here.parent.glob("sim/**/*.py"), *folder.glob("*.py")})
    return _digest(b"".join(file.read_bytes() for file in files))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _cache_in(dispatcher: Any, folder: Path) -> None:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        return  # a read-only home: compile in each process
    with _configured(CACHE_DIR=str(folder)):
        dispatcher.enable_caching()


@contextmanager
def _configured(**values: Any) -> Iterator[None]:
    """Change numba's settings for a moment, under its compiler's lock."""
    settings = vars(_numba.config)
    users = {name: settings[name] for name in values}
    settings.update({name: type(users[name])(value) for name, value in values.items()})
    try:
        yield
    finally:
        settings.update(users)
