"""Hashes a function with everything that would be compiled into it.

numba notices an edit to a kernel's own file, but not to the functions and constants that it uses.
"""

import functools
import hashlib
import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = {*sys.stdlib_module_names, "numba", "numpy", "scipy"}


def fingerprint(function: Any) -> str:
    """It changes with any function, global constant or captured variable that is used."""
    parts = [_native_sources()]
    for each in functions_used(function):
        parts += [each.__qualname__, _describe(getattr(each, "compiler", None))]
        parts += [*map(_describe, (each.__code__, *_values_used(each)))]
    return digest("\n".join(parts).encode())


def functions_used(function: Any) -> list[FunctionType]:
    """A function and all that it calls, but for those of numba, NumPy and the standard library."""
    found = [_source_of(function)]
    for each in found:
        for value in map(_source_of, _values_used(each)):
            if _is_compiled_from_source(value) and value not in found:
                found.append(value)
    return found


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]


def _values_used(function: FunctionType) -> Iterator[Any]:
    names = _names_in(function.__code__)
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    values += function.__defaults__ or ()
    for value in values:
        if isinstance(value, ModuleType) and value.__name__.partition(".")[0] not in _LIBRARIES:
            members = (vars(value)[name] for name in names if name in vars(value))
            values += [each for each in members if not any(each is seen for seen in values)]
        yield value


@functools.cache
def _names_in(code: CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return [*code.co_names, *(name for each in inner for name in _names_in(each))]


def _source_of(value: Any) -> Any:
    """The Python function behind a decorated one."""
    return inspect.unwrap(value) if callable(value) and not isinstance(value, type) else value


def _is_compiled_from_source(value: Any) -> bool:
    if not isinstance(value, FunctionType):
        return False
    module = value.__module__ or ""
    return module.partition(".")[0] not in _LIBRARIES and not module.startswith(__package__)


def _describe(value: Any) -> str:
    """The same text for equal values, in any process."""
    if isinstance(value, CodeType):
        return f"{value.co_code.hex()} {value.co_names} {_describe(value.co_consts)}"
    if isinstance(value, np.ndarray | np.void):
        return f"{value.dtype} {value.shape} {digest(value.tobytes())}"
    if isinstance(value, tuple):
        return f"{getattr(value, '_fields', '')}({' '.join(map(_describe, value))})"
    if isinstance(value, frozenset):
        return str(sorted(map(_describe, value)))
    if isinstance(value, type):  # It may be a NamedTuple or an Enum.
        return f"{value.__qualname__} {[getattr(value, n, '') for n in ('_fields', '__members__')]}"
    if hasattr(value, "__name__"):
        return f"{value.__name__} {getattr(value, 'details', '')}"
    return repr(value)


@functools.cache
def _native_sources() -> str:
    return digest(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py")))))
