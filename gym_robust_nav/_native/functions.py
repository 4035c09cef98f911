"""Hands plain Python functions, and the parameters that they read, to kernels.

A function becomes part of the kernel's type, so it is inlined, and costs nothing to call.
"""

import collections
import functools
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from numba.core import types as numba_types
from numba.core.errors import NumbaError
from numba.core.imputils import lower_constant
from numba.extending import models, register_model

from gym_robust_nav._native.compiler import helper_type
from gym_robust_nav._native.fingerprint import fingerprint, functions_used
from gym_robust_nav._native.optimiser import HelperCompiler, NoOverlapCompiler

_HELPERS: dict[str, Any] = {}  # A pickled type has only its name.


class FunctionType(numba_types.Callable):
    """Its name holds the function's fingerprint, so an edit gives another type."""

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        try:
            return _HELPERS[self.name].get_call_type(context, arguments, keywords)
        except (NumbaError, KeyError, TypeError) as error:
            function = _HELPERS[self.name].dispatcher.py_func
            if function.__module__.startswith(("gym_robust_nav.", "trainers.")):
                raise
            raise ValueError(_explain(function, error)) from None

    def get_call_signatures(self) -> Any:
        return _HELPERS[self.name].get_call_signatures()

    def get_impl_key(self, signature: Any) -> Any:
        return _HELPERS[self.name].get_impl_key(signature)


register_model(FunctionType)(models.OpaqueModel)
lower_constant(FunctionType)(lambda context, *_: context.get_dummy_value())


def function_type(function: Callable[..., Any]) -> FunctionType:
    """Of a plain function, whose arguments must not overlap, or of one that is marked `@inline`."""
    if hasattr(function, "__wrapped__"):
        return _type_of_marked(function)
    # The package's own functions and constants cannot change in a running process.
    is_own = function.__module__.startswith("gym_robust_nav.")
    return _type_of_own(function) if is_own else _type_of_plain(function)


def _type_of_plain(function: Callable[..., Any]) -> FunctionType:
    name = f"{function.__name__.strip('<>')}_{fingerprint(function)}"
    # The functions that it calls need no decorator, and are compiled again if they have changed.
    for i, callee in enumerate(functions_used(function)[1:]):
        if not hasattr(callee, "compiler"):
            vars(callee)["_numba_type_"] = _define(f"{name}_{i}", callee, HelperCompiler)
    return _define(name, function, NoOverlapCompiler)


_type_of_own = functools.cache(_type_of_plain)


@functools.cache
def _type_of_marked(function: Any) -> FunctionType:
    source = function.__wrapped__
    return _define(
        f"{function.__name__}_{fingerprint(function)}_",
        source,
        getattr(source, "compiler", HelperCompiler),
    )


def _define(name: str, function: Callable[..., Any], compiler: type) -> FunctionType:
    if name not in _HELPERS:
        _HELPERS[name] = helper_type(function, compiler)
    return FunctionType(name)


def _explain(function: Any, error: Exception) -> str:
    """The gist of numba's pages about a mistake in a user's function."""
    text, code = re.sub(r"\x1b\[[\d;]*m", "", str(error)), function.__code__
    cause = " ".join(
        re.sub(r"Failed in nopython mode.*", "", text).strip().split("\n\n")[0].split()
    )
    if isinstance(error, KeyError):
        cause = f"there is no field {text}"
    elif "NRT" in text:
        cause = "compiled code cannot make an array, a list or a string: loop over numbers instead"
    cause = re.sub(r"record_[0-9a-f]+", "record", cause)
    line = re.search(rf'{re.escape(Path(code.co_filename).name)}", line (\d+)', text)
    place = f"{code.co_filename}, line {line[1] if line else code.co_firstlineno}"
    return f"cannot compile {function.__qualname__} ({place}): {cause}"


def named_values(values: Mapping[str, Any]) -> Any:
    """A named tuple whose class is the same in every process, as the disk cache needs."""
    return __getattr__("__".join(["Values", *values]))(*values.values())


@functools.cache
def __getattr__(name: str) -> Any:
    """Pickle finds those classes here, by their names."""
    prefix, *fields = name.split("__")
    if prefix != "Values":
        raise AttributeError(name)
    return collections.namedtuple(name, fields, module=__name__)
