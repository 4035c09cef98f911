"""Turns whatever `map=` is given into a `Map`."""

from typing import Any

from gym_robust_nav.maps.arenas import ARENAS
from gym_robust_nav.maps.map import Map


def open_map(source: Any, radius: float, scale: float | None) -> Map:
    """A `Map`, its JSON data, a built-in name or a path, for a robot of this radius."""
    if isinstance(source, Map):
        return source
    if isinstance(source, dict):
        return Map.from_dict(source)
    return ARENAS[source]()
