"""A map: an arena with fixed walls and movable obstacles."""

import math
import os
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gym_robust_nav.jit import Array
from gym_robust_nav.maps.raster import covered
from gym_robust_nav.maps.shapes import (
    MAX_CORNERS,
    MAX_SIZE,
    Disc,
    Polygon,
    Shape,
    capsules,
    numbers,
)
from gym_robust_nav.sim.scene import Scene, build_scene
from gym_robust_nav.sim.state import Pose

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_WALLS = 100_000
MAX_OBSTACLES = 10_000
MAX_CELLS = 8_192**2  # of a file's grid, and of `occupancy`


@dataclass(frozen=True, repr=False)
class Map:
    """An arena from (0, 0) to `size`, with y up, inside a border.

    `walls` are fixed, and `obstacles` move when the world is disturbed. `start` is (x, y) or
    (x, y, heading in radians). An env chooses a start or a target that the map lacks.
    """

    size: tuple[float, float]
    walls: Sequence[Shape] = ()
    obstacles: Sequence[Shape] = ()
    start: Pose | None = None
    target: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        width, height = numbers("size", self.size, "(width, height)", (2,)).tolist()
        if not (1 <= width <= MAX_SIZE and 1 <= height <= MAX_SIZE):
            raise ValueError(
                f"size must be from 1 to {MAX_SIZE:,} a side, not {width:g} x {height:g}"
            )
        self._keep("size", (width, height))
        self._keep("walls", _shapes("walls", self.walls, MAX_WALLS))
        self._keep("obstacles", _shapes("obstacles", self.obstacles, MAX_OBSTACLES))
        if (corners := sum(s.corners for s in (*self.walls, *self.obstacles))) > MAX_CORNERS:
            raise ValueError(f"the map has {corners:,} corners; the limit is {MAX_CORNERS:,}")
        for i, obstacle in enumerate(self.obstacles):
            if isinstance(obstacle, Polygon) and obstacle.holes:
                raise ValueError(f"obstacles[{i}] has holes, which only walls may have")
        if self.start is not None:
            self._keep("start", read_pose("start", self.start))
        if self.target is not None:
            self._keep("target", tuple(numbers("target", self.target, "(x, y)", (2,)).tolist()))
        for name, place in ("start", self.start), ("target", self.target):
            if place and not (0 <= place[0] <= width and 0 <= place[1] <= height):
                raise ValueError(
                    f"the {name} ({place[0]:g}, {place[1]:g}) is outside the arena, which is "
                    f"{width:g} x {height:g}"
                )

    @staticmethod
    def load(
        path: str | os.PathLike[str], scale: float | None = None, *, movable: bool = True
    ) -> "Map":
        """Read JSON, ROS map_server YAML, an image (dark is wall) or a MovingAI `.map` file.

        `scale` is units a pixel or cell, by default 1. A grid's small, free-standing shapes become
        obstacles, unless `movable` is false.
        """
        from gym_robust_nav.maps.files import load_map

        return load_map(Path(path), scale, movable=movable)[0]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write JSON, with a line for each shape. A failure leaves any earlier file as it was."""
        from gym_robust_nav.maps.files import save_map

        save_map(self, Path(path))

    @staticmethod
    def from_dict(data: Mapping[str, Any]) -> "Map":
        """The map that `to_dict` described."""
        from gym_robust_nav.maps.schema import map_from_data

        return map_from_data(data)

    def to_dict(self) -> dict[str, Any]:
        """Versioned JSON data. `map=` takes it as it is."""
        from gym_robust_nav.maps.schema import map_to_data

        return map_to_data(self)

    @property
    def obstacle_positions(self) -> Array:
        """The centres of the movable obstacles, as an (n, 2) array."""
        return np.array([obstacle.centre for obstacle in self.obstacles]).reshape(-1, 2)

    def occupancy(self, cell: float = 1.0) -> Array:
        """Bools [y, x], true where the centre of a cell lies under a wall or an obstacle."""
        cell = positive("cell", cell)
        columns, rows = (max(math.ceil(extent / cell - 1e-9), 1) for extent in self.size)
        if rows * columns > MAX_CELLS:
            raise ValueError(
                f"{columns:,} x {rows:,} cells are more than {MAX_CELLS:,}: give a larger cell"
            )
        return covered([*self.walls, *self.obstacles], (0, 0), cell, rows, columns)

    def scaled(self, factor: float) -> "Map":
        """The same map with every length multiplied."""
        factor = positive("scale", factor)
        start, target = self.start, self.target
        return Map(
            (self.size[0] * factor, self.size[1] * factor),
            [wall.scaled(factor) for wall in self.walls],
            [obstacle.scaled(factor) for obstacle in self.obstacles],
            start and (start[0] * factor, start[1] * factor, start[2]),
            target and (target[0] * factor, target[1] * factor),
        )

    def with_offsets(self, offsets: Array) -> "Map":
        """The same map with each obstacle moved by its row of an (n, 2) array."""
        pairs = zip(self.obstacles, offsets, strict=True)
        return replace(self, obstacles=[shape.moved(offset) for shape, offset in pairs])

    def picture(self) -> "Image":
        """A Pillow image: call its `save` or `show`."""
        from gym_robust_nav.maps.picture import draw_map

        return draw_map(self)

    def scene(self, radius: float, reach: float, slack: float = 0.0) -> Scene:
        """The map as kernels read it, for a robot of this radius that senses this far."""
        bodies = [capsules([obstacle]) for obstacle in self.obstacles]
        return build_scene(
            self.size, capsules(self.walls), bodies, self.obstacle_positions, radius, reach, slack
        )

    def __repr__(self) -> str:
        return (
            f"<Map {self.size[0]:g} x {self.size[1]:g}, {len(self.walls)} walls, "
            f"{len(self.obstacles)} obstacles, start={self.start}, target={self.target}>"
        )

    def _keep(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)


def read_pose(name: str, given: Any) -> Pose:
    """(x, y, heading) from that or from (x, y)."""
    values = numbers(name, given, "(x, y) or (x, y, heading in radians)", (2,), (3,))
    x, y, heading = [*values.tolist(), 0.0][:3]
    return x, y, heading


def positive(name: str, given: Any) -> float:
    value = float(numbers(name, given, "a number", ()))
    if value < 1e-6:
        raise ValueError(f"{name} must be above 0, not {given!r}")
    return value


def _shapes(name: str, given: Any, limit: int) -> tuple[Shape, ...]:
    if not isinstance(given, Iterable):
        raise ValueError(f"{name} must be a list of shapes, not a {type(given).__name__}")
    shapes = tuple(given)
    if len(shapes) > limit:
        raise ValueError(f"the map has {len(shapes):,} {name}; the limit is {limit:,}")
    for i, shape in enumerate(shapes):
        if not isinstance(shape, Polygon | Disc):
            raise ValueError(f"{name}[{i}] must be a Polygon or a Disc, not {reprlib.repr(shape)}")
    return shapes
