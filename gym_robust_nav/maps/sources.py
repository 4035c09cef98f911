"""Turns whatever `map=` is given into a `Map`."""

import os
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gym_robust_nav.maps.arenas import ARENAS
from gym_robust_nav.maps.map import Map
from gym_robust_nav.settings import unknown_name


def open_map(source: Any, radius: float, scale: float | None) -> Map:
    """A `Map`, its JSON data, a built-in name or a path, for a robot of this radius."""
    return open_with_scale(source, radius, scale)[0]


def open_with_scale(source: Any, radius: float, scale: float | None) -> tuple[Map, float]:
    """Like `open_map`, and also the scale that was given or chosen."""
    if isinstance(source, Map | Mapping):
        if scale is not None:  # it was most likely applied when the map was loaded
            raise ValueError("scale applies to a path or a built-in name: a Map has `scaled`")
        return source if isinstance(source, Map) else Map.from_dict(source), 1.0
    if not isinstance(source, str | os.PathLike):
        raise ValueError(
            f"map must be a built-in name, a path, a Map or its data, not {reprlib.repr(source)}"
        )
    if source in ARENAS:
        arena = ARENAS[str(source)]()
        return (arena, 1.0) if scale is None else (arena.scaled(scale), scale)
    if isinstance(source, str) and (source.isidentifier() or not source):
        raise ValueError(unknown_name("map", source, ["field", *ARENAS]))

    from gym_robust_nav.maps.files import load_map

    return load_map(Path(source), scale, radius)
