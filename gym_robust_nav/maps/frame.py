"""Where a map lies in the real world, and how large it is there."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.maps.shapes import numbers

_FARTHEST = 10**9  # metres: surveyed maps count from the equator


@dataclass(frozen=True)
class Frame:
    """A map's real-world coordinates, in metres and radians, as in ROS.

    `origin` is the pose (x, y, yaw) of the map's lower left corner. A task that has real units
    shows the map at its real size, unless it was `scaled_by_hand`.
    """

    metres_per_unit: float = 1.0
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)
    scaled_by_hand: bool = False

    def __post_init__(self) -> None:
        metres = float(numbers("metres_per_unit", self.metres_per_unit, "a number", ()))
        if metres <= 0:
            raise ValueError(f"metres_per_unit must be above 0, not {self.metres_per_unit!r}")
        origin = numbers("origin", self.origin, "(x, y, yaw)", (3,), limit=_FARTHEST)
        object.__setattr__(self, "metres_per_unit", metres)
        object.__setattr__(self, "origin", tuple(origin.tolist()))

    def scaled(self, factor: float, by_hand: bool) -> "Frame":
        """The frame of the same map with its lengths multiplied."""
        return Frame(self.metres_per_unit / factor, self.origin, by_hand or self.scaled_by_hand)

    def from_map(self, given: Any) -> Array:
        """The frame's coordinates of one or more of the map's points (x, y) or poses."""
        poses = _poses(given)
        poses[..., :2] *= self.metres_per_unit
        _turn(poses, self.origin[2])
        poses[..., :2] += self.origin[:2]
        return poses

    def to_map(self, given: Any) -> Array:
        """The inverse of `from_map`."""
        poses = _poses(given)
        poses[..., :2] -= self.origin[:2]
        _turn(poses, -self.origin[2])
        poses[..., :2] /= self.metres_per_unit
        return poses


def _poses(given: Any) -> Array:
    form = "(x, y) or (x, y, heading in radians), or a list of either"
    return numbers("a pose", given, form, (2,), (3,), (-1, 2), (-1, 3), limit=_FARTHEST)


def _turn(poses: Array, angle: float) -> None:
    """Turn poses about (0, 0), in place. Headings come out between -π and π."""
    cos, sin = math.cos(angle), math.sin(angle)
    poses[..., :2] = poses[..., :2] @ np.array([(cos, sin), (-sin, cos)])
    headings = poses[..., 2:] + angle
    poses[..., 2:] = headings - math.tau * np.rint(headings / math.tau)
