"""A map: an arena with fixed walls and movable obstacles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gym_robust_nav.jit import Array
from gym_robust_nav.maps.shapes import Shape
from gym_robust_nav.sim.capsules import FIELDS
from gym_robust_nav.sim.scene import Scene, build_scene


@dataclass(frozen=True, eq=False)
class Map:
    """An arena from (0, 0) to `size`, with y up, inside a border."""

    size: tuple[float, float]
    walls: Sequence[Shape] = ()
    obstacles: Sequence[Shape] = ()
    start: tuple[float, float, float] | None = None
    target: tuple[float, float] | None = None

    @property
    def obstacle_positions(self) -> Array:
        """The centres of the movable obstacles, as an (n, 2) array."""
        return np.array([obstacle.centre for obstacle in self.obstacles]).reshape(-1, 2)

    def scene(self, radius: float, reach: float) -> Scene:
        """The map as kernels read it, for a robot of this radius that senses this far."""
        walls = [np.zeros((0, FIELDS), np.float32), *(wall.capsules() for wall in self.walls)]
        bodies = [obstacle.capsules() for obstacle in self.obstacles]
        return build_scene(
            self.size, np.concatenate(walls), bodies, self.obstacle_positions, radius, reach
        )
