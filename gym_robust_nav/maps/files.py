"""Loads a map from a file of any format, and saves one as JSON."""

import contextlib
import dataclasses
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from gym_robust_nav._native import Array
from gym_robust_nav.files import write_whole
from gym_robust_nav.maps.base import BaseMap, positive
from gym_robust_nav.maps.formats import gazebo, images, ros
from gym_robust_nav.maps.formats.movingai import read_movingai
from gym_robust_nav.maps.formats.schema import map_to_text, read_json
from gym_robust_nav.maps.frame import Frame
from gym_robust_nav.maps.movable import movable_shapes
from gym_robust_nav.maps.scale import (
    Robot,
    corridor_of,
    corridor_width,
    fitting_scale,
    floor_cells,
    true_scale,
)
from gym_robust_nav.maps.shapes import MAX_SIZE, MIN_SIZE, numbers
from gym_robust_nav.maps.tracing import trace

_SUFFIXES = ".json", *ros.SUFFIXES, ".map", *gazebo.SUFFIXES, *images.SUFFIXES


def load_map(
    name: str | os.PathLike[str],
    scale: float | None,
    robot: Robot | None = None,
    movable: bool = True,
    margin: float | None = None,
    skip: Collection[str] = (),
) -> tuple[BaseMap, float]:
    """A map and its scale. With no scale, a grid or a Gazebo world gets one to suit the robot.

    `Map.load` explains the other arguments.
    """
    scale = None if scale is None else positive("scale", scale)
    if margin is not None and numbers("margin", margin, "a number", ()) < 0:
        raise ValueError(f"margin must be 0 or more, not {margin!r}")
    path = expanded(name)
    suffix = path.suffix.lower()
    with _naming(path):
        if not path.is_file():
            raise ValueError("there is no such file")
        if suffix not in _SUFFIXES:
            raise ValueError(f"a map's name ends in {', '.join(_SUFFIXES)}")
        if path.stat().st_size == 0:
            raise ValueError("the file is empty")
        if suffix in gazebo.SUFFIXES:
            sight = robot.reach * (robot.metres_per_unit or 0) if robot else 0
            names = [skip] if isinstance(skip, str) else skip
            return _from_world(
                gazebo.read_gazebo(path, margin, names, movable, sight), scale, robot
            )
        if margin is not None or skip:
            raise ValueError("margin and skip apply only to Gazebo worlds")
        if suffix == ".json":
            arena = read_json(path)
            if not movable:
                raise ValueError("movable=False applies to grids: a JSON map says what can move")
            return (arena, 1.0) if scale is None else (arena.scaled(scale), scale)
        return _from_grid(*_read_grid(path), scale, robot, movable)


def _read_grid(path: Path) -> tuple[Array, Frame | None]:
    """Blocked cells, and the frame in which a unit is a cell, if the file gives one."""
    suffix = path.suffix.lower()
    if suffix == ".map":
        return read_movingai(path), None
    if suffix in ros.SUFFIXES:
        return ros.read_ros(path)
    if description := ros.description_of(path):
        with _naming(description):
            return ros.read_ros(description)
    return images.read_image(path), None


def expanded(name: str | os.PathLike[str]) -> Path:
    """A path with its ~ filled in."""
    return Path(os.path.expanduser(name))  # noqa: PTH111  (`Path` raises for "~draft.json")


def _from_world(world: BaseMap, given: float | None, robot: Robot | None) -> tuple[BaseMap, float]:
    scale = given or 1.0
    if robot and not given:
        scale = true_scale(world.frame, robot) or fitting_scale(corridor_of(world), robot.radius)
    return world if scale == 1 and not given else world.scaled(scale, by_hand=bool(given)), scale


def _from_grid(
    blocked: Array, frame: Frame | None, given: float | None, robot: Robot | None, movable: bool
) -> tuple[BaseMap, float]:
    if blocked.all():
        raise ValueError("every cell is blocked")
    corridor = corridor_width(floor_cells(blocked, frame))
    scale = given or 1.0
    if robot and not given:
        scale = true_scale(frame, robot) or fitting_scale(corridor, robot.radius)
    if not MIN_SIZE <= min(blocked.shape) * scale <= max(blocked.shape) * scale <= MAX_SIZE:
        raise ValueError(
            f"its sides must be from {MIN_SIZE} to {MAX_SIZE:,} units, which {blocked.shape[1]:,} "
            f"x {blocked.shape[0]:,} cells are not at scale {scale:g}: give another scale"
        )
    arena = trace(blocked, scale, movable_shapes(blocked, corridor) if movable else None)
    return dataclasses.replace(arena, frame=frame and frame.scaled(scale, bool(given))), scale


def save_map(arena: BaseMap, name: str | os.PathLike[str]) -> None:
    path = expanded(name)
    if path.suffix.lower() != ".json":  # which also spares the file that it was imported from
        raise ValueError(f"a map is saved as JSON, so {str(path)!r} must end in .json")
    write_whole(path, map_to_text(arena).encode())


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise ValueError(f"{path}: it is nested too deeply to be a map") from None
    except (ValueError, OSError) as error:
        raise ValueError(f"{path}: {' '.join(str(error).splitlines())}") from None
