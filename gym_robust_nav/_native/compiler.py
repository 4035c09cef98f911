"""Compiles kernels and their helpers."""

import contextlib
import functools
import gc
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from gym_robust_nav._native.cache import DiskCache
from gym_robust_nav._native.optimiser import (
    HelperCompiler,
    IndependentCompiler,
    KernelCompiler,
    SeparateCompiler,
)

Decorated = TypeVar("Decorated", bound=Callable[..., Any])

_numba: Any = numba
_DISPATCHERS: list[Any] = []  # Their types hold only weak references to them.

# Kernels never allocate, so they need no reference counts (`_nrt`), which cost more than the
# physics. Fast math stays off, so that results do not depend on what was inlined where.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Decorated) -> Decorated:
    """Compile on the first call, release the GIL while running, and keep the code on disk."""
    return _kernel(function, nogil=True)


def brief_kernel(function: Decorated) -> Decorated:
    """Like `kernel`, but keep the GIL. Releasing it would take a fifth of a robot's step."""
    return _kernel(function, nogil=False)


def routine(function: Decorated) -> Decorated:
    """Mark a kernel's helper that is large, or seldom called."""
    return _helper(function, HelperCompiler, forceinline=False)


def never_inline(function: Decorated) -> Decorated:
    """Mark a kernel's helper whose set-up must not move out of the loop that calls it."""
    return _helper(function, SeparateCompiler, forceinline=False)


def inline(function: Decorated) -> Decorated:
    """Mark a kernel's helper that is on the hot path."""
    return _helper(function, HelperCompiler, forceinline=True)


def vectorised(function: Decorated) -> Decorated:
    """Like `inline`, and promise that no turn of one of its own loops uses what another writes.

    LLVM can then run several turns at once, in vector instructions.
    """
    return _helper(function, IndependentCompiler, forceinline=True)


def helper_type(function: Any, compiler: type, forceinline: bool = True) -> Any:
    """The type that makes a function callable in kernels, compiled once for each set of types.

    numba's own ways compile it again for each kind of caller, or for each constant among the
    arguments, which doubles the wait for a first run.
    """
    options = {"no_cpython_wrapper": True, "pipeline_class": compiler, **_OPTIONS}
    dispatcher = _numba.njit(forceinline=forceinline, **options)(function)
    if _numba.config.DISABLE_JIT:
        return None
    resolve = dispatcher.get_call_template

    def resolve_plainly(kinds: Any, named: Any) -> Any:
        return resolve(tuple(map(_numba.types.unliteral, kinds)), named)

    dispatcher.get_call_template = resolve_plainly
    _DISPATCHERS.append(dispatcher)
    return _numba.typeof(dispatcher)


@contextlib.contextmanager
def on_compile(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` whenever a kernel is compiled, and not merely loaded from the cache."""

    class Listener(event.Listener):
        def on_start(self, compilation: Any) -> None:
            if "nogil" in compilation.data["dispatcher"].targetoptions:
                announce()

        def on_end(self, compilation: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def _kernel(function: Decorated, nogil: bool) -> Decorated:
    if _numba.config.DISABLE_JIT:
        return cast(Decorated, _refuse)
    dispatcher = _numba.njit(nogil=nogil, pipeline_class=KernelCompiler, **_OPTIONS)(function)
    vars(function)["compiler"] = KernelCompiler
    dispatcher._cache = DiskCache(function)
    compile_ = functools.partial(_on_a_large_stack, dispatcher.compile)
    dispatcher.compile = global_compiler_lock(_no_garbage_collection()(compile_))
    return cast(Decorated, dispatcher)


def _helper(function: Decorated, compiler: type, forceinline: bool) -> Decorated:
    @functools.wraps(function)
    def in_python(*arguments: Any) -> Any:
        with np.errstate(over="ignore"):  # Random numbers rely on integers that wrap round.
            return function(*arguments)

    vars(function)["compiler"] = compiler
    vars(in_python)["_numba_type_"] = helper_type(function, compiler, forceinline)
    return cast(Decorated, in_python)


def _refuse(*_: Any) -> None:
    raise RuntimeError(
        "the simulator cannot run with NUMBA_DISABLE_JIT set. A task's own functions are plain "
        "Python, and can be called and debugged without it"
    )


def _on_a_large_stack(function: Callable[[Any], Any], argument: Any) -> Any:
    """Python maps and unmaps a chunk of its stack whenever calls cross that chunk's end.

    That would be a tenth of the compiler's time. This frame gets a chunk with a megabyte to spare.
    """
    return function(argument)


_on_a_large_stack.__code__ = _on_a_large_stack.__code__.replace(co_stacksize=2**17)


@contextlib.contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """The compiler makes millions of objects, and scanning them again and again slows it."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled and not gc.get_freeze_count():
            gc.freeze()  # These two calls make them old at once, with no scan.
            gc.unfreeze()
        if was_enabled:
            gc.enable()
