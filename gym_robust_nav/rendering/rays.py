"""Where the sensors' rays end, by the kernels that the sensors use."""

from typing import Any

import numpy as np

from gym_robust_nav.jit import Array, kernel
from gym_robust_nav.sim import khepera, navigation, task
from gym_robust_nav.sim.crowd import Crowd, announce_all, cast_at_others, empty_places
from gym_robust_nav.sim.queries import look
from gym_robust_nav.sim.scene import Scene, Worlds
from gym_robust_nav.sim.simd import WIDTH, minimum, store
from gym_robust_nav.sim.state import State


def sensor_rays(state: State, robots: Array) -> tuple[Array, Array, Array]:
    """For the robots of one lane: each ray's ends [robot, ray, xy], and whether it meets a solid.

    A navigation ray runs from the robot's rim, for as far as the robot could move that way.
    """
    if isinstance(state.rules, khepera.Rules):
        count, girth, longest = WIDTH, 0.0, state.rules.far
    else:
        count = len(navigation.RAY_TURNS) if state.rules.rays else 0
        girth, longest = navigation.RADIUS, navigation.SIGHT
    table = np.empty((len(robots), 5, WIDTH), np.float32)
    _measure(state.rules, state.scene, state.worlds, robots, empty_places(len(robots)), table)
    origins, directions, lengths = np.split(table[:, :, :count].swapaxes(1, 2), [2, 4], axis=2)
    starts = np.stack([robots["x"], robots["y"]], axis=1)[:, None] + origins + girth * directions
    return starts, starts + lengths.clip(0, longest) * directions, lengths[..., 0] < longest


@kernel
def _measure(
    rules: Any, scene: Scene, worlds: Worlds, robots: Array, places: Array, table: Array
) -> None:
    """Write each robot's rays as (x, y, dx, dy, length)."""
    announce_all(places, robots, False)
    for i in range(len(robots)):
        robot = robots[i]
        rays = task.rays_of(rules, scene, robot)
        _, to_walls = look(scene, worlds, robot.world, robot.x, robot.y, rays)
        lengths = minimum(to_walls, cast_at_others(scene, Crowd(places, i), robot, rays))
        for field, values in enumerate((rays.x, rays.y, rays.dx, rays.dy, lengths)):
            store(values, table, i, field)
