"""The shapes that maps are made of."""

import math
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.geometry.capsules import disc_capsule, ring_capsules

MIN_SIZE, MAX_SIZE = 0.01, 1_000_000  # of an arena's side
MAX_CORNERS = 1_000_000  # of a whole map
_MAX_COORDINATE = 2 * MAX_SIZE  # shapes may reach out of the arena
_MIN_EXTENT = 1e-6


@dataclass(frozen=True, eq=False)
class Polygon:
    """Corners in order, either way round, and optionally the corners of holes."""

    points: Array
    holes: tuple[Array, ...] = ()

    def __init__(self, points: Any, holes: Any = ()) -> None:
        if not isinstance(holes, Sequence | np.ndarray):
            raise ValueError(f"holes must be a list of outlines, not {reprlib.repr(holes)}")
        self._keep([_ring("a polygon", points, True), *(_ring("a hole", h, False) for h in holes)])
        if self.corners > MAX_CORNERS:
            raise ValueError(
                f"a polygon has {self.corners:,} corners; the limit is {MAX_CORNERS:,}"
            )
        if self.holes or not _is_convex(self.points):  # most maps then need no shapely
            import shapely

            reason = shapely.is_valid_reason(shapely.Polygon(self.points, self.holes))
            if reason != "Valid Geometry":
                raise ValueError(
                    f"a polygon must not cross itself, and its holes must lie inside it: {reason}"
                )

    @classmethod
    def rectangle(cls, left: float, bottom: float, right: float, top: float) -> Self:
        return cls([(left, bottom), (right, bottom), (right, top), (left, top)])

    @classmethod
    def unchecked(cls, rings: Sequence[Array]) -> Self:
        """From an outline and holes that are known to be sound, with the solid on their left."""
        polygon = cls.__new__(cls)
        polygon._keep(rings)
        return polygon

    @property
    def rings(self) -> tuple[Array, ...]:
        return self.points, *self.holes

    @property
    def corners(self) -> int:
        return sum(map(len, self.rings))

    @property
    def centre(self) -> Array:
        """The centroid of the outline."""
        corners = self.points - self.points[0]
        following = _following(corners)
        areas = _cross(corners, following)
        return np.asarray(self.points[0] + areas @ (corners + following) / (3 * areas.sum()))

    @property
    def area(self) -> float:
        return sum(map(_signed_area, self.rings))

    def moved(self, offset: Any) -> "Polygon":
        shift = numbers("offset", offset, "(x, y)", (2,))
        return Polygon.unchecked([ring + shift for ring in self.rings])

    def scaled(self, factor: float) -> "Polygon":
        """Enlarged about (0, 0)."""
        return Polygon(self.points * factor, [hole * factor for hole in self.holes])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polygon) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[bytes, ...]:
        return tuple((ring + 0.0).tobytes() for ring in self.rings)  # the sum turns -0 into 0

    def _keep(self, rings: Sequence[Array]) -> None:
        for ring in rings:
            ring.setflags(write=False)
        object.__setattr__(self, "points", rings[0])
        object.__setattr__(self, "holes", tuple(rings[1:]))


@dataclass(frozen=True, eq=False)
class Disc:
    centre: Array
    radius: float

    corners = 1  # as the limits count it

    def __init__(self, centre: Any, radius: float) -> None:
        object.__setattr__(self, "centre", numbers("a disc's centre", centre, "(x, y)", (2,)))
        object.__setattr__(
            self, "radius", float(numbers("a disc's radius", radius, "a number", ()))
        )
        self.centre.setflags(write=False)
        if self.radius < _MIN_EXTENT:
            raise ValueError(f"a disc's radius must be above 0, not {radius!r}")

    @property
    def area(self) -> float:
        return np.pi * self.radius**2

    def moved(self, offset: Any) -> "Disc":
        return Disc(self.centre + numbers("offset", offset, "(x, y)", (2,)), self.radius)

    def scaled(self, factor: float) -> "Disc":
        """Enlarged about (0, 0)."""
        return Disc(self.centre * factor, self.radius * factor)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Disc) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[float, ...]:
        return *self.centre, self.radius


Shape: TypeAlias = Polygon | Disc


def edges(shapes: Sequence[Shape]) -> tuple[Array, Array]:
    """The two ends [edge, xy] of every edge of the polygons among some shapes."""
    rings = [ring for shape in shapes if isinstance(shape, Polygon) for ring in shape.rings]
    points = np.concatenate([np.zeros((0, 2)), *rings])
    lengths = np.array([len(ring) for ring in rings], np.int64)
    following = np.arange(1, len(points) + 1)
    following[np.cumsum(lengths) - 1] -= lengths
    return points, points[following]


def capsules(shapes: Sequence[Shape]) -> Array:
    """Shapes as the kernels' table [capsule, field]."""
    discs = [
        disc_capsule(shape.centre[0], shape.centre[1], shape.radius)
        for shape in shapes
        if isinstance(shape, Disc)
    ]
    return np.concatenate([ring_capsules(*edges(shapes)), *discs])


def numbers(
    name: str, given: Any, form: str, *shapes: tuple[int, ...], limit: int = _MAX_COORDINATE
) -> Array:
    """Coordinates as a new array of one of some shapes, in which -1 stands for any length."""
    try:
        values = np.array(given)
    except ValueError:  # ragged
        values = np.array(None)
    if values.dtype.kind not in "iuf" or not (
        values.shape in shapes or (-1, *values.shape[1:]) in shapes
    ):
        raise ValueError(f"{name} must be {form}, not {reprlib.repr(given)}")
    values = values.astype(float, copy=False)
    if not (np.abs(values) <= limit).all():
        raise ValueError(
            f"{name} must be finite and within ±{limit:,}, not {reprlib.repr(values.tolist())}"
        )
    return values


def _ring(name: str, points: Any, anticlockwise: bool) -> Array:
    ring = numbers(name, points, "a list of corners (x, y)", (-1, 2))
    ring = ring[(ring != _following(ring)).any(axis=1)]
    area = _signed_area(ring) if len(ring) >= 3 else 0
    if abs(area) < _MIN_EXTENT**2:
        raise ValueError(
            f"{name} must enclose an area, with three or more corners, and not cross itself: "
            f"{reprlib.repr(np.asarray(points).tolist())}"
        )
    return np.array(ring if (area > 0) == anticlockwise else ring[::-1])


def _is_convex(ring: Array) -> bool:
    """Whether it turns left at every corner, and goes round once."""
    sides = _following(ring) - ring
    following = _following(sides)
    lefts = _cross(sides, following)
    turning = np.arctan2(lefts, (sides * following).sum(axis=1)).sum()
    return bool(lefts.min() > 0 and turning < 3 * math.pi)


def _signed_area(ring: Array) -> float:
    corners = ring - ring[0]
    return float(_cross(corners[:-1], corners[1:]).sum() / 2)


def _following(ring: Array) -> Array:
    return np.concatenate([ring[1:], ring[:1]])


def _cross(a: Array, b: Array) -> Array:
    return np.asarray(a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0])
