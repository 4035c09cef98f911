"""The geometry of a map: an arena with fixed walls and movable obstacles."""

import math
import reprlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.geometry.ray_queries import measure_rays
from gym_robust_nav.geometry.scene import Floor, Scene, border_capsules, build_scene
from gym_robust_nav.maps.frame import Frame
from gym_robust_nav.maps.raster import covered
from gym_robust_nav.maps.shapes import (
    MAX_CORNERS,
    MAX_SIZE,
    MIN_SIZE,
    Disc,
    Polygon,
    Shape,
    capsules,
    numbers,
)

Pose = tuple[float, float, float]  # x, y and the heading in radians

MAX_WALLS = 100_000
MAX_OBSTACLES = 10_000
MAX_CELLS = 8_192**2  # of a file's grid, and of `occupancy`


@dataclass(frozen=True, repr=False)
class BaseMap:
    """A `Map` without its files and pictures, which are built on this."""

    size: tuple[float, float]
    walls: Sequence[Shape] = ()
    obstacles: Sequence[Shape] = ()
    start: Pose | None = None
    target: tuple[float, float] | None = None
    frame: Frame | None = None
    outskirts: float = 0.0

    def __post_init__(self) -> None:
        width, height = numbers("size", self.size, "(width, height)", (2,)).tolist()
        if not MIN_SIZE <= min(width, height) <= max(width, height) <= MAX_SIZE:
            raise ValueError(
                f"size must be from {MIN_SIZE} to {MAX_SIZE:,} a side, not {width:g} x {height:g}"
            )
        self._keep("size", (width, height))
        self._keep("walls", _shapes("walls", self.walls, MAX_WALLS))
        self._keep("obstacles", _shapes("obstacles", self.obstacles, MAX_OBSTACLES))
        if (corners := sum(s.corners for s in (*self.walls, *self.obstacles))) > MAX_CORNERS:
            raise ValueError(f"the map has {corners:,} corners; the limit is {MAX_CORNERS:,}")
        for i, obstacle in enumerate(self.obstacles):
            if isinstance(obstacle, Polygon) and obstacle.holes:
                raise ValueError(f"obstacles[{i}] has holes, which only walls may have")
        if not isinstance(self.frame, Frame | None):
            raise ValueError(f"frame must be a Frame, not {reprlib.repr(self.frame)}")
        if self.outskirts != 0:
            self._keep("outskirts", float(numbers("outskirts", self.outskirts, "a number", ())))
            if not 0 < 2 * self.outskirts < min(width, height):
                raise ValueError(f"outskirts must be from 0 to half a side, not {self.outskirts:g}")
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

    @classmethod
    def copy_of(cls, other: "BaseMap") -> Self:
        return cls(**vars(other))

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

    def cast_rays(self, origins: Any, angles: Any, max_range: float | None = None) -> Array:
        """How far rays go before they meet a wall, an obstacle or the border, up to `max_range`.

        `origins` [..., xy] and `angles` [...] are broadcast together. Angles are in radians,
        anticlockwise from +x. A ray that begins in a solid, or outside the arena, has length 0.
        """
        points, turns = np.asarray(origins), np.asarray(angles)
        points = numbers("origins", points, "points (x, y)", (*points.shape[:-1], 2))
        turns = numbers("angles", turns, "numbers", turns.shape)
        longest = math.hypot(*self.size)
        longest = longest if max_range in (None, math.inf) else positive("max_range", max_range)
        try:
            x, y, turns = np.broadcast_arrays(points[..., 0], points[..., 1], turns)
        except ValueError:
            raise ValueError(
                f"origins of the shape {points.shape} do not broadcast with angles of the shape "
                f"{turns.shape}: for every angle from every origin, give origins[:, None]"
            ) from None
        table = np.concatenate(
            [border_capsules(*self.size), capsules([*self.walls, *self.obstacles])]
        )
        points = np.column_stack([x.ravel(), y.ravel()])
        return measure_rays(table, points, turns.ravel(), longest).reshape(turns.shape)

    def scaled(self, factor: float, *, by_hand: bool = True) -> Self:
        """The same map with every length multiplied. Its places keep their real-world poses.

        Unless `by_hand` is false, no env will bring it back to its real size.
        """
        factor = positive("scale", factor)
        start, target = self.start, self.target
        return type(self)(
            (self.size[0] * factor, self.size[1] * factor),
            [wall.scaled(factor) for wall in self.walls],
            [obstacle.scaled(factor) for obstacle in self.obstacles],
            start and (start[0] * factor, start[1] * factor, start[2]),
            target and (target[0] * factor, target[1] * factor),
            self.frame and self.frame.scaled(factor, by_hand),
            self.outskirts * factor,
        )

    def to_frame(self, poses: Any) -> Array:
        """One or more points (x, y) or poses (x, y, heading), in the real world's coordinates."""
        return (self.frame or Frame()).from_map(poses)

    def from_frame(self, poses: Any) -> Array:
        """The inverse of `to_frame`. Without a frame, both leave places where they are."""
        return (self.frame or Frame()).to_map(poses)

    def with_offsets(self, offsets: Array) -> Self:
        """The same map with each obstacle moved by its row of an (n, 2) array."""
        pairs = zip(self.obstacles, offsets, strict=True)
        return replace(self, obstacles=[shape.moved(offset) for shape, offset in pairs])

    def scene(
        self,
        radius: float,
        reach: float,
        slack: float = 0.0,
        floor: Floor | None = None,
        sight: tuple[float, float] | None = None,
    ) -> Scene:
        """The map as kernels read it, for a robot of this radius that senses this far.

        Without a floor from `find_floor`, all free space counts as floor.
        """
        bodies = [capsules([obstacle]) for obstacle in self.obstacles]
        scene = build_scene(
            self.size,
            capsules(self.walls),
            bodies,
            self.obstacle_positions,
            radius,
            reach,
            slack,
            sight,
        )
        return scene._replace(floor=floor) if floor else scene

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
