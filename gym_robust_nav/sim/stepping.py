"""One step of time, for any number of robots. Every door into the physics comes here."""

from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, inline, kernel, uint64
from gym_robust_nav.sim import task
from gym_robust_nav.sim.faults import apply_faults
from gym_robust_nav.sim.frozen import Frozen, thaw
from gym_robust_nav.sim.moving import move_robots
from gym_robust_nav.sim.sight import cast_rays
from gym_robust_nav.sim.simd.arrays import put
from gym_robust_nav.sim.simd.instructions import count_bits
from gym_robust_nav.sim.simd.loops import among, set_bits
from gym_robust_nav.sim.simd.squads import member_at, squad_at
from gym_robust_nav.sim.simd.vectors import WIDTH, bits, mask_of, slots, where
from gym_robust_nav.sim.state import BATCH, TRAIL_EVERY, TRAIL_POINTS, State, batch_rows


class Results(NamedTuple):
    """Where a step writes, with one entry a robot."""

    observations: Array  # float32 [robot, value]
    rewards: Array  # float64
    terminated: Array  # bool
    truncated: Array  # bool
    flags: Array  # bool


@inline
def step_robots(
    state: State, actions: Array, observations: Array, first: int, last: int, places: Array | None
) -> None:
    """Step those of a range of squads' robots that are not resting.

    With `places`, they share a world.
    """
    move_robots(state, actions, first, last, places)
    observe_robots(state, observations, first, last, places)


@inline
def observe_robots(
    state: State, observations: Array, first: int, last: int, places: Array | None
) -> None:
    """Write what the sensors report, of the robots that are `stepping`."""
    robots, lengths = state.robots, batch_rows()
    for batch in range(first, last, BATCH):
        end = min(batch + BATCH, last)
        if task.has_rays(state.rules):
            cast_rays(state, batch, end, lengths)
        task.sense(state.rules, state, batch, end, places, lengths, observations)
    for at in range(first, last if len(state.faults.drawn) else first, WIDTH):
        squad = squad_at(robots, at)
        apply_faults(state.faults, at, squad.stepping, squad.steps, observations)
    for i in among(robots, first, last if state.trails.shape[1] else first).stepping:
        robot = member_at(robots, i)
        if robot.steps % TRAIL_EVERY == 0:
            point = robot.steps // TRAIL_EVERY % TRAIL_POINTS
            state.trails[i, point, 0], state.trails[i, point, 1] = robot.x, robot.y


@kernel
def step_alone(frozen: Frozen, buffers: Frozen) -> tuple[float, bool, bool]:
    """Step the first lane: (reward, terminated, flag). An invalid action gives NaN, and no step."""
    state, (actions, results) = thaw(frozen), thaw(buffers)
    if first_invalid(state.rules, actions) == 0:
        return np.nan, False, False
    squad_at(state.robots, 0).resting = slots() > 0  # it goes on for as long as it is stepped
    step_robots(state, actions, results.observations, 0, 1, None)
    report(state, results, 0, 1)
    return results.rewards[0], results.terminated[0], results.flags[0]


@kernel
def step_crowd(frozen: Frozen, buffers: Frozen) -> int:
    """Step the robots of a single shared lane. Returns how many rest, or -1 for a bad action."""
    state, (actions, results, places) = thaw(frozen), thaw(buffers)
    if first_invalid(state.rules, actions) >= 0:
        return -1
    step_robots(state, actions, results.observations, 0, state.robots_a_lane, places)
    return report(state, results, 0, state.robots_a_lane)


@kernel
def check_actions(frozen: Frozen, actions: Array) -> int:
    return first_invalid(thaw(frozen).rules, actions)


@inline
def first_invalid(rules: Any, actions: Array) -> int:
    """The index of the first invalid action, or -1."""
    invalid = mask_of(0)
    for at in range(0, len(actions), WIDTH):
        invalid |= ~task.are_valid(rules, actions, at)
    for at in range(0, len(actions) if bits(invalid) else 0, WIDTH):
        for slot in set_bits(bits(~task.are_valid(rules, actions, at))):
            return int(at + slot)
    return -1


@inline
def report(state: State, results: Results, first: int, last: int) -> int:
    """Robots that took no step get zeros. Returns how many rest now."""
    going_on = 0
    for at in range(first, last, WIDTH):
        robots = squad_at(state.robots, at)
        stepped = robots.stepping
        put(results.rewards, at, where(stepped, robots.pay, 0.0))
        put(results.terminated, at, stepped & robots.arrived)
        put(results.truncated, at, stepped & (robots.steps >= state.step_limit))
        put(results.flags, at, stepped & task.flag(state.rules, robots))
        for slot in set_bits(bits(~stepped & (slots() < last - at))):
            for value in range(results.observations.shape[1]):
                results.observations[uint64(at + slot), value] = 0.0
        going_on += count_bits(bits(~robots.resting))
    return last - first - going_on
