"""Writes and reads versioned JSON files."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from gym_robust_nav.files import check_version, write_whole

MAX_BYTES = 256 << 20
Stored = TypeVar("Stored")


def labelled(kind: str, version: int, content: dict[str, Any]) -> dict[str, Any]:
    return {"format": f"gym-robust-nav {kind}", "version": version, **content}


def write_json(path: Path, kind: str, version: int, content: dict[str, Any]) -> None:
    text = json.dumps(labelled(kind, version, content), indent=1)
    if len(text) >= MAX_BYTES:
        raise ValueError(f"{path} would be larger than {MAX_BYTES >> 20} MB")
    write_whole(path, text.encode() + b"\n")


def read_json(path: Path, kind: str, version: int, layout: type[Stored]) -> Stored:
    """Call this within `reading`."""
    return read_labelled(json.loads(path.read_bytes()), kind, version, layout)


def read_labelled(data: Any, kind: str, version: int, layout: type[Stored]) -> Stored:
    """The defaults of `layout` stand for the fields that an earlier version lacks."""
    data = dict(data) if isinstance(data, dict) else {}
    if data.pop("format", None) != f"gym-robust-nav {kind}":
        raise ValueError(f"it is not a {kind} file")
    check_version(data.pop("version", None), version)
    return msgspec.convert(data, layout)


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Names the file in whatever goes wrong."""
    try:
        if not path.is_file():
            raise ValueError("there is no such file")
        if not (size := path.stat().st_size):
            raise ValueError("it is empty")
        if size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES >> 20} MB")
        yield
    except json.JSONDecodeError as error:
        raise ValueError(f"cannot read {path}: it is cut off or is not JSON ({error})") from None
    except RecursionError:
        raise ValueError(f"cannot read {path}: it is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"cannot read {path}: {error}") from None
