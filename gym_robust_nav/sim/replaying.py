"""Lets many controllers face one episode: each runs in a copy of the lane that was reset."""

import numpy as np

from gym_robust_nav.jit import Array, routine
from gym_robust_nav.sim.scene import FIRST_LANE, copy_world
from gym_robust_nav.sim.state import State


@routine
def copy_lane(state: State, observations: Array, source: int, lane: int) -> None:
    """Make a lane of one robot equal to another. They share a world unless it drifts."""
    state.lanes[lane] = state.lanes[source]
    state.robots[lane] = state.robots[source]
    for value in range(observations.shape[1]):
        observations[lane, value] = observations[source, value]
    for row in range(state.faults.rows.shape[1]):
        state.faults.rows[lane, row] = state.faults.rows[source, row]
        state.faults.memory[lane, row, 0] = state.faults.memory[source, row, 0]
    if state.drift_every:
        copy_world(state.worlds, np.int64(state.lanes[source].world), FIRST_LANE + lane)
        state.lanes[lane].world = state.robots[lane].world = FIRST_LANE + lane
