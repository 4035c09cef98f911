"""Lets many controllers face one episode: each runs in a copy of the lane that was reset."""

from typing import NamedTuple

from gym_robust_nav.jit import Array, inline
from gym_robust_nav.sim.patches import drop_patch
from gym_robust_nav.sim.scene import FIRST_LANE, copy_world
from gym_robust_nav.sim.simd.squads import copy_member, member_at
from gym_robust_nav.sim.state import State

TRACKS = 128  # the most episodes that one thread steps side by side


class Replay(NamedTuple):
    """One thread's share of a simulation: `TRACKS` lanes from `first` on, and its own buffers."""

    state: State
    first: int
    taken: Array  # int64 [1]: how many of the games all the threads have taken
    share: int  # how many would be fair to take
    actions: Array
    action_rows: Array  # the same memory as [lane, part], whatever the task
    observations: Array  # those of the resets among them


@inline
def copy_lane(replay: Replay, source: int, lane: int) -> None:
    """Make a lane equal to another. They share a world unless it drifts."""
    state, robot = replay.state, member_at(replay.state.robots, lane)
    state.lanes[lane] = state.lanes[source]
    copy_member(member_at(state.robots, source), robot)
    drop_patch(robot)
    for value in range(replay.observations.shape[1]):
        replay.observations[lane, value] = replay.observations[source, value]
    for row in range(len(state.faults.drawn)):
        drawn = state.faults.drawn[row]
        copy_member(member_at(drawn, source), member_at(drawn, lane))
        for step in range(min(robot.steps + 1, state.faults.memory.shape[2])):
            state.faults.memory[lane, row, step] = state.faults.memory[source, row, step]
    _own_world(state, state.drift, source, lane)


@inline
def _own_world(state: State, drift: int | None, source: int, lane: int) -> None:
    if drift is not None:
        copy_world(state.worlds, state.lanes[source].world, FIRST_LANE + lane)
        state.lanes[lane].world = member_at(state.robots, lane).world = FIRST_LANE + lane
