"""Settings as frozen dataclasses that check themselves, and say what a bad value should be."""

import dataclasses
import difflib
import enum
import functools
import math
import os
import typing
from collections.abc import Callable, Mapping
from typing import Any, Self

import msgspec
import numpy as np

from gym_robust_nav.threads import MAX_THREADS, available_cores


def setting(default: Any, help: str, low: float | None = None, high: float | None = None) -> Any:
    """A field with its help text and, for numbers, its range (both ends included)."""
    return dataclasses.field(default=default, metadata={"help": help, "low": low, "high": high})


IMPORT_FIRST = "if a module of yours registers it, import that first: robust-nav --import MODULE"
REQUIRED: Any = dataclasses.MISSING
_type_hints: Callable[[Any], dict[str, Any]] = functools.cache(typing.get_type_hints)


@dataclasses.dataclass(frozen=True)
class Settings:
    """Converts each field to its annotated type, from plain data or NumPy's, and checks it."""

    def __post_init__(self) -> None:
        types = self.field_types()
        for field in dataclasses.fields(self):
            if types[field.name] is not Any:
                value = _convert(field, getattr(self, field.name), types[field.name])
                self._keep(field.name, value)

    @classmethod
    def field_types(cls) -> dict[str, Any]:
        return _type_hints(cls)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Like the constructor, with a `ValueError` for an unknown or missing name."""
        fields = {field.name: field for field in dataclasses.fields(cls)}
        for name in values:
            if name not in fields:
                raise ValueError(unknown_name("setting", name, list(fields)))
        for name, field in fields.items():
            if field.default is field.default_factory is REQUIRED and name not in values:
                raise ValueError(f"{name} is missing: {field.metadata.get('help', '')}")
        return cls(**values)

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON data that `from_dict` reads back."""
        return {field.name: plain(getattr(self, field.name)) for field in dataclasses.fields(self)}

    def _keep(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)


def plain(value: Any) -> Any:
    """A value as JSON's types alone."""
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def unknown_name(what: str, name: object, known: list[str]) -> str:
    """The message for a name that is not among the known ones."""
    if close := difflib.get_close_matches(str(name), known, n=1):
        return f"unknown {what} {name!r}: did you mean {close[0]!r}?"
    return f"unknown {what} {name!r}: choose from {', '.join(known)}"


def unregistered(what: str, name: object, known: list[str]) -> str:
    """The same, for a name that a user's module might register. No file ever imports one."""
    return f"{unknown_name(what, name, known)} ({IMPORT_FIRST})"


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """Check an argument that is not part of a `Settings`."""
    if (
        isinstance(value, bool)
        or not isinstance(value, int | np.integer)
        or not low <= value <= high
    ):
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return int(value)


def thread_count(threads: int | None) -> int:
    """A user's choice, checked. None means one for each core."""
    threads = min(available_cores(), MAX_THREADS) if threads is None else threads
    return whole_number("threads", threads, 1, MAX_THREADS)


def describe_range(field: dataclasses.Field[Any]) -> str:
    low, high = field.metadata.get("low"), field.metadata.get("high")
    if low is None:
        return ""
    return f"{low:,} or more" if high is None else f"from {low:,} to {high:,}"


def _convert(field: dataclasses.Field[Any], given: Any, kind: Any) -> Any:
    try:
        value = msgspec.convert(plain(given), kind)
    except msgspec.ValidationError as error:
        raise ValueError(
            f"{field.name} cannot be {given!r} ({error}). {field.metadata.get('help', '')}"
        ) from None
    low, high = field.metadata.get("low"), field.metadata.get("high")
    for number in value if isinstance(value, tuple) else [value]:
        if not isinstance(number, int | float):
            continue
        if (low is not None and not number >= low) or (high is not None and not number <= high):
            raise ValueError(f"{field.name} must be {describe_range(field)}, not {given!r}")
        if isinstance(number, float) and not math.isfinite(number):
            raise ValueError(f"{field.name} must be finite, not {given!r}")
    return value
