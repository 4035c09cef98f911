"""One step of time: for one robot, for many lanes, and for robots that share a world."""

from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, Record, inline, kernel
from gym_robust_nav.sim import task
from gym_robust_nav.sim.crowd import Crowd, announce, meets_others
from gym_robust_nav.sim.faults import apply_faults
from gym_robust_nav.sim.perturb import drift_if_due
from gym_robust_nav.sim.queries import collides
from gym_robust_nav.sim.state import TRAIL_EVERY, TRAIL_POINTS, Move, State

_ROUNDING = 0.5  # leeway is measured in float32: this covers its error in the largest arena


class Results(NamedTuple):
    """Where a step writes, with one entry a robot."""

    observations: Array  # float32 [robot, value]
    rewards: Array  # float64
    terminated: Array  # bool
    truncated: Array  # bool
    flags: Array  # bool


@inline
def step_robot(state: State, lane: int, action: Any, observations: Array, at: int) -> float:
    """Step a robot that has its lane to itself. Every door but the multi-robot one comes here."""
    robot = state.robots[np.uint64(lane)]
    move = task.aim(state.rules, state, lane, robot, action)
    reward = _advance(state, lane, robot, None, move)
    drift_if_due(state, lane, state.robots[lane : lane + 1], robot.steps)
    return reward if observe(state, lane, None, observations, at) else 0.0


@inline
def observe(state: State, index: int, crowd: Crowd | None, observations: Array, at: int) -> bool:
    """Write what a robot's sensors report, and say whether its reward counts."""
    robot = state.robots[np.uint64(index)]
    counts = task.sense(state.rules, state, robot, crowd, observations, at)
    apply_faults(state.faults, index, robot.steps, observations, at)
    return counts


@inline
def is_out_of_time(state: State, robot: Record) -> bool:
    return bool(0 < state.step_limit <= robot.steps)


@kernel
def step_alone(state: State, actions: Array, observations: Array) -> tuple[float, bool, bool]:
    """Step the first lane: (reward, terminated, flag). An invalid action gives NaN, and no step."""
    action, robot = task.action_at(state.rules, actions, 0), state.robots[0]
    if not task.is_valid(state.rules, action):
        return np.nan, False, False
    reward = step_robot(state, 0, action, observations, 0)
    return reward, robot.arrived, task.flag(state.rules, robot)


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


@kernel
def step_lanes(state: State, actions: Array, results: Results, first: int, last: int) -> int:
    """Step those of a range of lanes that are not resting. Returns how many rest afterwards."""
    resting = 0
    for lane in range(np.uint64(first), np.uint64(last)):
        robot = state.robots[lane]
        if robot.resting:
            _report_rest(results, lane)
        else:
            action = task.action_at(state.rules, actions, lane)
            results.rewards[lane] = step_robot(state, lane, action, results.observations, lane)
            _report(state, robot, results, lane)
        resting += robot.resting
    return resting


@kernel
def step_crowd(state: State, places: Array, moves: Array, actions: Array, results: Results) -> None:
    """Step the robots of a single shared lane. `moves` is room for a `Move` each."""
    robots, steps = state.robots, 0
    for i in range(len(robots)):
        move = Move(robots[i].x, robots[i].y, 0.0, 0.0)
        if not robots[i].resting:
            action = task.action_at(state.rules, actions, i)
            move = task.aim(state.rules, state, i, robots[i], action)
        moves[i, 0], moves[i, 1], moves[i, 2], moves[i, 3] = move
        announce(Crowd(places, i), robots[i], move.x, move.y)
    for i in range(len(robots)):
        if not robots[i].resting:
            move = Move(moves[i, 0], moves[i, 1], moves[i, 2], moves[i, 3])
            results.rewards[i] = _advance(state, i, robots[i], Crowd(places, i), move)
            steps = robots[i].steps
    drift_if_due(state, 0, robots, steps)
    announce_places(state, places)
    for i in range(len(robots)):
        if robots[i].resting:
            _report_rest(results, i)
            continue
        if not observe(state, i, Crowd(places, i), results.observations, i):
            results.rewards[i] = 0.0
        _report(state, robots[i], results, i)


@inline
def announce_places(state: State, places: Array) -> None:
    for i in range(len(state.robots)):
        announce(Crowd(places, i), state.robots[i], state.robots[i].x, state.robots[i].y)


@inline
def record_trail(state: State, index: int, robot: Record) -> None:
    if state.trails.shape[1] and robot.steps % TRAIL_EVERY == 0:
        point = robot.steps // TRAIL_EVERY % TRAIL_POINTS
        state.trails[index, point, 0], state.trails[index, point, 1] = robot.x, robot.y


@inline
def _advance(state: State, index: int, robot: Record, crowd: Crowd | None, move: Move) -> float:
    blocked = False
    if move.length > 0:
        blocked = meets_others(state.scene, crowd, move.x, move.y) or (
            move.length + _ROUNDING > robot.leeway
            and collides(state.scene, state.worlds, robot.world, move.x, move.y)
        )
        robot.moves += 1
        if blocked:
            robot.bumps += 1
        else:
            robot.x, robot.y = move.x, move.y
            robot.travelled += move.length
    robot.steps += 1
    record_trail(state, index, robot)
    return task.settle(state.rules, robot, move, blocked)


@inline
def _report(state: State, robot: Record, results: Results, at: int) -> None:
    out_of_time = is_out_of_time(state, robot)
    results.terminated[at], results.truncated[at] = robot.arrived, out_of_time
    results.flags[at] = task.flag(state.rules, robot)
    robot.resting = robot.arrived | out_of_time


@inline
def _report_rest(results: Results, at: int) -> None:
    results.rewards[at] = 0.0
    results.terminated[at] = results.truncated[at] = results.flags[at] = False
    for value in range(results.observations.shape[1]):
        results.observations[at, value] = 0.0
