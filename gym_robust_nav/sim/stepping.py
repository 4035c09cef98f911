"""One step of time, for any number of robots. Every door into the physics ends in `step_robots`."""

from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, Record, inline, kernel, uint64
from gym_robust_nav.sim import task
from gym_robust_nav.sim.crowd import announce_all, crowd_of, meets_others
from gym_robust_nav.sim.faults import apply_faults
from gym_robust_nav.sim.frozen import Frozen, thaw
from gym_robust_nav.sim.perturb import drift_worlds
from gym_robust_nav.sim.simd import either
from gym_robust_nav.sim.state import TRAIL_EVERY, TRAIL_POINTS, State

_BATCH = 64  # lanes whose data stays in the fastest cache from one phase to the next


class Results(NamedTuple):
    """Where a step writes, with one entry a robot."""

    observations: Array  # float32 [robot, value]
    rewards: Array  # float64
    terminated: Array  # bool
    truncated: Array  # bool
    flags: Array  # bool


@inline
def step_robots(
    state: State, actions: Array, results: Results, first: int, last: int, places: Array | None
) -> int:
    """Step those of a range of robots that are not resting. Returns how many rest afterwards.

    With `places`, they share a world. Each phase runs for all before the next begins: robots that
    share a world need that, and short loops let the processor work on several robots at once.
    """
    rules, robots = state.rules, state.robots
    first, last = uint64(first), uint64(last)
    for i in range(first, last):
        if not robots[i].resting:
            task.aim(rules, state, i, robots[i], task.action_at(rules, actions, i))
    announce_all(places, robots, True)
    for i in range(first, last):
        if not robots[i].resting:
            robots[i].blocked = _is_blocked(state, i, robots[i], places)
    for i in range(first, last):
        if not robots[i].resting:
            robots[i].pay = _advance(state, robots[i])
    drift_worlds(state, state.drift, first, last)
    announce_all(places, robots, False)
    observe_robots(state, results.observations, first, last, places)
    resting = 0
    for i in range(first, last):
        _report(state, robots[i], results, i)
        resting += robots[i].resting
    return resting


@inline
def observe_robots(
    state: State, observations: Array, first: int, last: int, places: Array | None
) -> None:
    """Write what the robots' sensors report. `first` and `last` are unsigned."""
    robots = state.robots
    for i in range(first, last):
        robot = robots[i]
        if not robot.resting:
            counts = task.sense(state.rules, state, i, robot, crowd_of(places, i), observations)
            robot.pay = either(counts, robot.pay, 0.0)
    for i in range(first, last if state.faults.rows.shape[1] else first):
        if not robots[i].resting:
            apply_faults(state.faults, i, robots[i].steps, observations, i)
    for i in range(first, last if state.trails.shape[1] else first):
        if robots[i].steps % TRAIL_EVERY == 0:
            point = robots[i].steps // TRAIL_EVERY % TRAIL_POINTS
            state.trails[i, point, 0], state.trails[i, point, 1] = robots[i].x, robots[i].y


@kernel
def step_lanes(state: State, actions: Array, results: Results, first: int, last: int) -> int:
    """Step a range of lanes of one robot each. Returns how many rest afterwards."""
    resting = 0
    for start in range(first, last, _BATCH):
        resting += step_robots(state, actions, results, start, min(start + _BATCH, last), None)
    return resting


@kernel
def step_alone(frozen: Frozen) -> tuple[float, bool, bool]:
    """Step the first lane: (reward, terminated, flag). An invalid action gives NaN, and no step."""
    state, actions, results = thaw(frozen)
    if not task.is_valid(state.rules, task.action_at(state.rules, actions, 0)):
        return np.nan, False, False
    state.robots[0].resting = False  # a single env goes on for as long as it is stepped
    step_robots(state, actions, results, 0, 1, None)
    return results.rewards[0], results.terminated[0], results.flags[0]


@kernel
def step_crowd(frozen: Frozen, actions: Array) -> None:
    """Step the robots of a single shared lane."""
    state, places, results = thaw(frozen)
    step_robots(state, actions, results, 0, len(state.robots), places)


@kernel
def first_invalid(rules: Any, actions: Array) -> int:
    """The index of the first invalid action, or -1."""
    all_valid = True
    for robot in range(len(actions)):  # with no early exit, this loop is vectorised
        all_valid &= task.is_valid(rules, task.action_at(rules, actions, robot))
    for robot in range(0 if all_valid else len(actions)):
        if not task.is_valid(rules, task.action_at(rules, actions, robot)):
            return robot
    return -1


@inline
def _is_blocked(state: State, index: int, robot: Record, places: Array | None) -> bool:
    hits_solid = task.collides(state.rules, state, index, robot)
    hits_robot = meets_others(state.scene, crowd_of(places, index), robot.aim_x, robot.aim_y)
    return bool((robot.stride > 0) & (hits_solid | hits_robot))


@inline
def _advance(state: State, robot: Record) -> float:
    blocked = robot.blocked
    robot.x, robot.y = either(blocked, robot.x, robot.aim_x), either(blocked, robot.y, robot.aim_y)
    robot.travelled += either(blocked, 0.0, robot.stride)
    robot.moves += robot.stride > 0
    robot.bumps += blocked
    robot.steps += 1
    return task.settle(state.rules, robot, blocked)


@inline
def _report(state: State, robot: Record, results: Results, at: int) -> None:
    if robot.resting:
        results.rewards[at] = 0.0
        results.terminated[at] = results.truncated[at] = results.flags[at] = False
        for value in range(results.observations.shape[1]):
            results.observations[at, value] = 0.0
    else:
        arrived, out_of_time = robot.arrived, robot.steps >= state.step_limit
        results.rewards[at], results.flags[at] = robot.pay, task.flag(state.rules, robot)
        results.terminated[at], results.truncated[at] = arrived, out_of_time
        robot.resting = arrived | out_of_time
