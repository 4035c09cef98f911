"""Puts one robot of a crowd back into its world, while the others go on."""

import numpy as np

from gym_robust_nav.jit import Array, kernel
from gym_robust_nav.sim.crowd import Crowd, announce, meets_others
from gym_robust_nav.sim.frozen import Frozen, thaw
from gym_robust_nav.sim.resetting import _STARTS_TRIED, Start, _begin
from gym_robust_nav.sim.simd.squads import member_at
from gym_robust_nav.sim.state import State
from gym_robust_nav.sim.stepping import observe_robots


@kernel
def restart_robot(
    frozen: Frozen, places: Array, index: int, rank: int, start: Start, observations: Array
) -> bool:
    """Returns False if it found no room. `rank` picks its random streams."""
    state: State = thaw(frozen)
    now = 0
    for i in range(state.robots_a_lane):
        other = member_at(state.robots, i)
        other.stepping, now = False, max(now, other.began + other.steps)
        announce(Crowd(places, i), other, False)
    robot, crowd = member_at(state.robots, index), Crowd(places, index)
    for attempt in range(_STARTS_TRIED if np.isnan(start.x) else 1):
        if not _begin(state, 0, index, rank, start, attempt):
            return False
        if not meets_others(state.scene, crowd, robot.x, robot.y):
            robot.began = now
            announce(crowd, robot, False)
            observe_robots(state, observations, 0, state.robots_a_lane, places)
            return True
    return False
