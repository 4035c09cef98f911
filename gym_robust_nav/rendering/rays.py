"""Where the sensors' rays end, by the kernels that the sensors use."""

import numpy as np

from gym_robust_nav.jit import Array, kernel
from gym_robust_nav.sim import khepera, navigation, task
from gym_robust_nav.sim.crowd import Crowd, announce, cast_at_others, empty_places
from gym_robust_nav.sim.sight import cast_rays
from gym_robust_nav.sim.simd.arrays import load, store
from gym_robust_nav.sim.simd.squads import member_at, squad_at
from gym_robust_nav.sim.simd.vectors import WIDTH, minimum, slots
from gym_robust_nav.sim.state import BATCH, State, batch_rows


def sensor_rays(state: State, indices: range) -> tuple[Array, Array, Array]:
    """For the robots of one lane: each ray's ends [robot, ray, xy], and whether it meets a solid.

    A navigation ray runs from the robot's rim, for as far as the robot could move that way.
    """
    if isinstance(state.rules, khepera.Rules):
        count, girth, longest = WIDTH, 0.0, state.rules.far * state.rules.longest
    else:
        count = len(navigation.RAY_TURNS) if state.rules.rays else 0
        girth, longest = navigation.RADIUS, navigation.SIGHT
    table = np.zeros((len(indices), 5, WIDTH), np.float32)
    if count:
        _measure(state, indices.start, empty_places(len(indices)), table)
    origins, directions, lengths = np.split(table[:, :, :count].swapaxes(1, 2), [2, 4], axis=2)
    starts = origins + girth * directions
    return starts, starts + lengths.clip(0, longest) * directions, lengths[..., 0] < longest


@kernel
def _measure(state: State, first: int, places: Array, table: Array) -> None:
    """Write each robot's rays as (x, y, dx, dy, length)."""
    to_solids = batch_rows()
    for i in range(len(table)):
        announce(Crowd(places, i), member_at(state.robots, first + i), False)
    for i in range(len(table)):
        index, robot = first + i, member_at(state.robots, first + i)
        at = index - index % WIDTH
        squad_at(state.robots, at).stepping = slots() == index - at
        cast_rays(state, at, index + 1, to_solids)
        rays = task.rays_of(state.rules, robot)
        to_robots = cast_at_others(state.scene, Crowd(places, i), robot, rays)
        lengths = minimum(load(to_solids, index % BATCH), to_robots)
        x, y = rays.x + robot.x, rays.y + robot.y
        for field, values in enumerate((x, y, rays.dx, rays.dy, lengths)):
            store(values, table, i, field)
