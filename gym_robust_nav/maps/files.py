"""Loads a map from a file of any format, and saves one as JSON."""

import contextlib
import json
import os
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from gym_robust_nav.jit import Array
from gym_robust_nav.maps import grids
from gym_robust_nav.maps.map import Map, positive
from gym_robust_nav.maps.scale import fitting_scale
from gym_robust_nav.maps.schema import map_from_data, map_to_text
from gym_robust_nav.maps.shapes import MAX_SIZE
from gym_robust_nav.maps.tracing import trace

_IMAGES = (".png", ".pgm", ".pbm", ".ppm", ".pnm", ".bmp", ".gif", ".jpg", ".jpeg", ".tif", ".tiff")
_GRID_READERS: dict[str, Callable[[Path], Array]] = {
    ".yaml": grids.read_ros,
    ".yml": grids.read_ros,
    ".map": grids.read_movingai,
    **dict.fromkeys(_IMAGES, grids.read_image),
}


def load_map(
    path: Path, scale: float | None, radius: float | None = None, movable: bool = True
) -> tuple[Map, float]:
    """A map and its scale. With no scale, a grid gets one that fits a robot of the radius."""
    scale = None if scale is None else positive("scale", scale)
    suffix = path.suffix.lower()
    with _naming(path):
        if not path.is_file():
            raise ValueError("there is no such file")
        if suffix != ".json" and suffix not in _GRID_READERS:
            raise ValueError(f"a map's name ends in .json, {', '.join(_GRID_READERS)}")
        if path.stat().st_size == 0:
            raise ValueError("the file is empty")
        if suffix == ".json":
            arena = map_from_data(_read_json(path))
            if not movable:
                raise ValueError("movable=False applies to grids: a JSON map says what can move")
            return (arena, 1.0) if scale in (None, 1) else (arena.scaled(scale), scale)
        blocked = _GRID_READERS[suffix](path)
        if blocked.all():
            raise ValueError("every cell is blocked")
        scale = scale or (fitting_scale(blocked, radius) if radius else 1.0)
        if not 1 <= min(blocked.shape) * scale <= max(blocked.shape) * scale <= MAX_SIZE:
            raise ValueError(
                f"its sides must be from 1 to {MAX_SIZE:,} units, which {blocked.shape[1]:,} x "
                f"{blocked.shape[0]:,} cells are not at scale {scale:g}: give another scale"
            )
        return trace(blocked, scale, movable), scale


def save_map(arena: Map, path: Path) -> None:
    if path.suffix.lower() != ".json":  # which also spares the file that it was imported from
        raise ValueError(f"a map is saved as JSON, so {str(path)!r} must end in .json")
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            file.write(map_to_text(arena))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _read_json(path: Path) -> Any:
    try:
        return json.loads(grids.read_bytes(path, grids.MAX_FILE_BYTES), object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        raise ValueError(f"the JSON is cut off or not valid: {error}") from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """`json` would silently drop the first of two lists of walls."""
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries:
            raise ValueError(f"the key {key!r} appears twice")
        entries[key] = value
    return entries


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise ValueError(f"{path}: it is nested too deeply to be a map") from None
    except (ValueError, OSError) as error:
        raise ValueError(f"{path}: {' '.join(str(error).splitlines())}") from None
