"""The shapes that maps are made of."""

from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from gym_robust_nav.jit import Array
from gym_robust_nav.sim.capsules import disc_capsule, ring_capsules


@dataclass(frozen=True, eq=False)
class Polygon:
    """Corners in order, either way round, and optionally the corners of holes."""

    points: Array
    holes: tuple[Array, ...] = ()

    def __init__(self, points: Any, holes: Any = ()) -> None:
        object.__setattr__(self, "points", _ring(points, anticlockwise=True))
        object.__setattr__(self, "holes", tuple(_ring(hole, anticlockwise=False) for hole in holes))

    @classmethod
    def rectangle(cls, left: float, bottom: float, right: float, top: float) -> Self:
        return cls([(left, bottom), (right, bottom), (right, top), (left, top)])

    @property
    def centre(self) -> Array:
        """The centroid of the outline."""
        corners = self.points - self.points[0]
        following = np.roll(corners, -1, axis=0)
        areas = _cross(corners, following)
        return np.asarray(self.points[0] + areas @ (corners + following) / (3 * areas.sum()))

    @property
    def area(self) -> float:
        return sum(map(_signed_area, (self.points, *self.holes)))

    def moved(self, offset: Array) -> "Polygon":
        return Polygon(self.points + offset, [hole + offset for hole in self.holes])

    def capsules(self) -> Array:
        rings = (self.points, *self.holes)
        return np.concatenate([ring_capsules(ring, np.roll(ring, -1, axis=0)) for ring in rings])


@dataclass(frozen=True, eq=False)
class Disc:
    centre: Array
    radius: float

    def __init__(self, centre: Any, radius: float) -> None:
        object.__setattr__(self, "centre", np.array(centre, float))
        object.__setattr__(self, "radius", float(radius))

    @property
    def area(self) -> float:
        return np.pi * self.radius**2

    def moved(self, offset: Array) -> "Disc":
        return Disc(self.centre + offset, self.radius)

    def capsules(self) -> Array:
        return disc_capsule(self.centre[0], self.centre[1], self.radius)


Shape: TypeAlias = Polygon | Disc


def _ring(points: Any, anticlockwise: bool) -> Array:
    ring = np.array(points, float)
    ring = ring[(ring != np.roll(ring, -1, axis=0)).any(axis=1)]
    return ring if (_signed_area(ring) > 0) == anticlockwise else ring[::-1].copy()


def _signed_area(ring: Array) -> float:
    return float(_cross(ring, np.roll(ring, -1, axis=0)).sum() / 2)


def _cross(a: Array, b: Array) -> Array:
    return np.asarray(a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0])
