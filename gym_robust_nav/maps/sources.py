"""Turns whatever `map=` is given into a `Map`."""

import dataclasses
import os
import reprlib
from collections.abc import Mapping
from typing import Any

from gym_robust_nav.maps.arenas import ARENAS
from gym_robust_nav.maps.files import load_map
from gym_robust_nav.maps.frame import Frame
from gym_robust_nav.maps.map import Map
from gym_robust_nav.maps.scale import Robot, true_scale
from gym_robust_nav.settings import unknown_name


def open_map(source: Any, robot: Robot, scale: float | None) -> tuple[Map, float]:
    """A `Map`, its JSON data, a built-in name or a path, and the scale that was given or chosen.

    If the map and the robot both have real units, the map's frame comes out in the robot's.
    """
    arena, scale = _read(source, robot, scale)
    factor = true_scale(arena.frame, robot)
    if arena.frame is None or factor is None or factor == 1:
        return arena, scale
    if not arena.frame.scaled_by_hand:
        return arena.scaled(factor, by_hand=False), scale * factor
    # The map stands for a model of the real place, whose frame shrinks or grows with it.
    x, y, yaw = arena.frame.origin
    model = Frame(arena.frame.metres_per_unit / factor, (x / factor, y / factor, yaw), True)
    return dataclasses.replace(arena, frame=model), scale


def is_built_in(source: Any) -> bool:
    return isinstance(source, str) and source in ("field", *ARENAS)


def _read(source: Any, robot: Robot, scale: float | None) -> tuple[Map, float]:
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
    loaded, scale = load_map(source, scale, robot)
    return Map.copy_of(loaded), scale
