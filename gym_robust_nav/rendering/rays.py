"""Where the robots' rays begin and end, as the physics measures them."""

import math

import numpy as np

from gym_robust_nav.jit import Array, kernel
from gym_robust_nav.sim import khepera, navigation
from gym_robust_nav.sim.capsules import Rays
from gym_robust_nav.sim.crowd import Crowd, announce, cast_at_others, empty_places
from gym_robust_nav.sim.queries import look
from gym_robust_nav.sim.scene import Scene, Worlds
from gym_robust_nav.sim.simd import WIDTH, load, minimum, store
from gym_robust_nav.sim.state import State

_TURNS = np.array(navigation.RAY_TURNS) * (2 * math.pi / navigation.HEADINGS)
_FAN = np.array([0 * _TURNS, 0 * _TURNS, np.cos(_TURNS), np.sin(_TURNS)])


def sensor_rays(state: State, robots: Array) -> tuple[Array, Array, Array]:
    """For the robots of one lane: each ray's ends [robot, ray, xy], and whether it meets a solid.

    A navigation ray runs from the robot's rim, for as far as the robot could move that way.
    """
    if isinstance(state.rules, khepera.Rules):
        sensors, girth, longest = khepera.SENSORS, 0.0, state.rules.far
    else:
        sensors = _FAN if state.rules.rays else _FAN[:, :0]
        girth, longest = navigation.RADIUS, navigation.SIGHT
    count = sensors.shape[1]
    forward = np.stack([robots["cos"], robots["sin"]], axis=1)[:, :, None]
    left = np.stack([-robots["sin"], robots["cos"]], axis=1)[:, :, None]
    origins = forward * sensors[khepera.FORWARD] + left * sensors[khepera.LEFT]
    directions = forward * sensors[khepera.COS] + left * sensors[khepera.SIN]

    rays = np.zeros((len(robots), 4, WIDTH), np.float32)
    rays[:, :2, :count], rays[:, 2:, :count] = origins, directions
    lengths = np.empty((len(robots), WIDTH), np.float32)
    _measure(state.scene, state.worlds, robots, empty_places(len(robots)), rays, girth, lengths)
    reached = np.clip(lengths[:, None, :count], 0, longest)
    starts = np.stack([robots["x"], robots["y"]], axis=1)[:, :, None] + origins + girth * directions
    ends = starts + reached * directions
    return starts.swapaxes(1, 2), ends.swapaxes(1, 2), reached[:, 0] < longest


@kernel
def _measure(
    scene: Scene,
    worlds: Worlds,
    robots: Array,
    places: Array,
    table: Array,
    girth: float,
    lengths: Array,
) -> None:
    for i in range(len(robots)):
        announce(Crowd(places, i), robots[i], robots[i].x, robots[i].y)
    for i in range(len(robots)):
        robot = robots[i]
        rays = Rays(load(table, i, 0), load(table, i, 1), load(table, i, 2), load(table, i, 3))
        to_walls = look(scene, worlds, robot.world, robot.x, robot.y, rays, girth)[1]
        to_robots = cast_at_others(scene, Crowd(places, i), robot, rays, girth)
        store(minimum(to_walls, to_robots), lengths, i)
