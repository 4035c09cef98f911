"""Lets many controllers face one episode: each runs in a copy of the lane that was reset."""

from typing import NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, inline
from gym_robust_nav.sim.scene import FIRST_LANE, copy_world
from gym_robust_nav.sim.state import State
from gym_robust_nav.sim.stepping import Results

TRACKS = 16  # episodes that one thread steps side by side


class Replay(NamedTuple):
    """One thread's share of a simulation: `TRACKS` lanes from `first` on, and its own buffers."""

    state: State
    first: int
    openings: Array  # float32 [lane, value]: the observations that the resets gave
    actions: Array
    action_rows: Array  # the same memory as [lane, part], whatever the task
    results: Results


@inline
def begin_replay(replay: Replay, source: int, lane: int) -> None:
    """Make a lane equal to one that has just been reset. They share a world unless it drifts."""
    state = replay.state
    state.lanes[lane] = state.lanes[source]
    state.robots[lane] = state.robots[source]
    state.robots[lane].patch_x = np.nan
    replay.results.rewards[lane] = 0.0
    for value in range(replay.openings.shape[1]):
        replay.results.observations[lane, value] = replay.openings[source, value]
    for row in range(state.faults.rows.shape[1]):
        state.faults.rows[lane, row] = state.faults.rows[source, row]
        state.faults.memory[lane, row, 0] = state.faults.memory[source, row, 0]
    _own_world(state, state.drift, source, lane)


@inline
def _own_world(state: State, drift: int | None, source: int, lane: int) -> None:
    if drift is not None:
        copy_world(state.worlds, state.lanes[source].world, FIRST_LANE + lane)
        state.lanes[lane].world = state.robots[lane].world = FIRST_LANE + lane
