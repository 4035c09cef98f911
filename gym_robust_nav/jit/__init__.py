"""How kernels are compiled and cached. Nothing else in the project configures numba.

`@kernel` marks a function that Python calls. `@inline` and `@routine` mark functions that only
other kernels call: the first is pasted into its callers, the second compiles once.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
import numpy.typing as npt
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import overload

from gym_robust_nav.jit.cache import enable_caching
from gym_robust_nav.jit.linking import HelperCompiler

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
_HELPER_OPTIONS = {"no_cpython_wrapper": True, "pipeline_class": HelperCompiler, **_OPTIONS}


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL while running, and keep the code on disk."""
    dispatcher = _numba.njit(nogil=True, **_OPTIONS)(function)
    compile_signature = dispatcher.compile

    def compile_into_own_folder(signature: Any) -> Any:
        with global_compiler_lock, _no_garbage_collection():
            enable_caching(dispatcher, signature)
            return compile_signature(signature)

    dispatcher.compile = compile_into_own_folder
    return cast(Function, dispatcher)


def routine(function: Function) -> Function:
    """A kernel's helper that is large, or seldom called."""
    return _helper(function, forceinline=False)


def inline(function: Function) -> Function:
    """A kernel's helper, on the hot path."""
    return _helper(function, forceinline=True)


def specialise(generic: Function, versions: dict[type, Callable[..., Any]]) -> None:
    """In kernels, let `generic` be the version for the NamedTuple class of its first argument."""

    def choose(first: Any, *_: Any) -> Callable[..., Any] | None:
        return versions.get(first.instance_class)

    overload(generic, jit_options={"forceinline": True, **_HELPER_OPTIONS}, strict=False)(choose)


def bind(function: Function, *arguments: Any) -> Function:
    """The machine code of a kernel for arguments like these, to be called with no type checks.

    Dispatch costs more than a step of one robot. The caller vouches for every dtype and layout.
    """
    dispatcher: Any = function
    return cast(Function, dispatcher.compile(tuple(map(_numba.typeof, arguments))))


def _helper(function: Function, forceinline: bool) -> Function:
    """Compiled once for each set of types. numba's own ways repeat that for each kind of caller,
    or for each constant among the arguments, which doubles the wait for a first run."""
    dispatcher = _numba.njit(forceinline=forceinline, **_HELPER_OPTIONS)(function)
    resolve = dispatcher.get_call_template

    def resolve_plainly(kinds: Any, named: Any) -> Any:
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
