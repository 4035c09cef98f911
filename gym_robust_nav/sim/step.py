"""One step of time: `move_robots`, and then `sense_robots`. Every interface comes here.

Each phase runs for a whole batch of robots before the next begins. Robots that share a world need
that order, and LLVM turns the short loops into vector instructions.
"""

from typing import Any

import numpy as np

from gym_robust_nav import rng
from gym_robust_nav._native import (
    Array,
    Record,
    float32,
    inline,
    int64,
    kernel,
    never_inline,
    uint64,
    vectorised,
)
from gym_robust_nav._native.loops import true_indices
from gym_robust_nav._native.memory import copy_array, on_stack
from gym_robust_nav._native.packed import Packed, unpack
from gym_robust_nav._native.records import BATCH, padded, record_at, row_as
from gym_robust_nav.faults.base import Signal
from gym_robust_nav.faults.kernels import INACTIVE, acts_on, apply_faults
from gym_robust_nav.geometry.crowds import block_each_other, cast_at_others, robot_at
from gym_robust_nav.geometry.perturb import perturb
from gym_robust_nav.geometry.rays import turn_rays
from gym_robust_nav.geometry.robots import forget_surroundings, world_of
from gym_robust_nav.sim.state import (
    FIRST_INFO,
    TERMINATED,
    TRAIL_EVERY,
    TRAIL_POINTS,
    TRUNCATED,
    Sensors,
    State,
)
from gym_robust_nav.task import Scan

OBSERVATION, ACTION, WHEELS, RAYS = map(int, Signal)
_new_steps = on_stack((BATCH,), np.int64)
_new_gains = on_stack((BATCH, 2), np.float32)
_no_ranges = on_stack((0,), np.float32)


@kernel
def move_robots(packed: Packed, actions: Array, first: int, last: int) -> None:
    """Move the robots that are not done, from `first`, which begins a batch, to before `last`."""
    state = unpack(packed, 0)
    for at in range(first, last, BATCH):
        _propose_moves(packed, at, actions[at : min(at + BATCH, last)])
    _block_each_other(state, state.without_robots)
    for at in range(first, last, BATCH):
        _finish_moves(state, state.robots[at // BATCH], padded(min(last - at, BATCH)))
    _change_worlds(state, state.drift_every, state.task.animate, first, last)


@kernel
def sense_robots(packed: Packed, observations: Array, first: int, last: int) -> None:
    """Give the active robots their observations and rewards."""
    state = unpack(packed, 0)
    for at in range(first, last, BATCH):
        rows, steps = observations[at : min(at + BATCH, last)], _new_steps()
        if state.faults.signals:
            _number_steps(state.robots[at // BATCH], 0, steps)
        # Rewards come from unbroken readings, so rays that a fault turns are cast a second time.
        for misaligned in range(1 + acts_on(state.faults, RAYS)):
            _observe(packed, at, rows, steps, misaligned > 0)
        apply_faults(state.faults, OBSERVATION, at, steps, rows)


@never_inline
def _propose_moves(packed: Packed, at: int, actions: Array) -> None:
    state, count = unpack(packed, 0), padded(len(actions))
    robots = state.robots[at // BATCH]
    _take_commands(state, robots, at, actions)
    _steer(state, robots, at, count)
    state.task.test_moves(state.worlds, state.lists, robots, at, count)


@never_inline
def _observe(packed: Packed, at: int, rows: Array, steps: Array, misaligned: bool) -> None:
    state = unpack(packed, 0)
    robots = state.robots[at // BATCH]
    _cast_rays(state, state.sensors, robots, at, len(rows), steps, misaligned)
    for i in true_indices(robots.active):
        scan = _scan_of(state.sensors, state.without_robots, uint64(at + i))
        state.task.observe(state.params, record_at(robots, i), scan, rows[uint64(i)])
    if not misaligned:
        _reward(state, robots, rows)
        _keep_records(state, robots, at, rows)


@vectorised
def _take_commands(state: State, robots: Record, at: int, actions: Array) -> None:
    commands, count, steps, gains = state.commands, len(actions), _new_steps(), _new_gains()
    for i in range(BATCH):
        record_at(robots, i).active = (np.int32(i) < np.int32(count)) & ~record_at(robots, i).done
    rows = commands.values[at : at + count]
    given, taken = actions.flat, rows.flat
    for i in range(actions.size):
        taken[i] = min(max(float32(given[i]), commands.low[i]), commands.high[i])
    if acts_on(state.faults, ACTION) or acts_on(state.faults, WHEELS):
        _number_steps(robots, 1, steps)
        apply_faults(state.faults, ACTION, at, steps, rows)
        for i in range(count):
            gains[i, 0] = gains[i, 1] = 1
        apply_faults(state.faults, WHEELS, at, steps, gains[:count])
        for i in range(count):
            robot = record_at(robots, i)
            robot.left_gain, robot.right_gain = gains[i, 0], gains[i, 1]


@vectorised
def _steer(state: State, robots: Record, at: int, count: int) -> None:
    for i in range(count):
        robot = record_at(robots, i)
        action = row_as(state.commands.values, at + i, state.commands.like)
        robot.advance = robot.turn = 0.0
        if robot.active:
            state.task.steer(state.params, robot, action)


@inline
def _block_each_other(state: State, crowd: Array | None) -> None:
    if crowd is not None:
        block_each_other(state.task.moves_meet, state.worlds, state.robots, state.robots_per_env)


@vectorised
def _finish_moves(state: State, robots: Record, count: int) -> None:
    for i in range(count):
        robot = record_at(robots, i)
        if robot.active:
            if robot.bumped:
                robot.bumps, robot.clearance = robot.bumps + 1, 0
            else:
                robot.x, robot.y, robot.clearance = robot.next_x, robot.next_y, robot.next_clearance
                if robot.turn:
                    robot.cos, robot.sin = robot.next_cos, robot.next_sin
                robot.path_length += abs(robot.advance)
            robot.steps += 1
            state.task.after_move(state.params, robot)
            robot.done = robot.terminated | (robot.steps >= state.step_limit)


@inline
def _change_worlds(
    state: State, drift_every: int | None, animate: Any, first: int, last: int
) -> None:
    """Let obstacles drift and the task's own shapes move, in each env where a robot has stepped."""
    if drift_every is None and animate is None:
        return
    size = state.robots_per_env
    for index in range(first // size, last // size):
        env, places, present, stepped = state.envs[index], state.places[index], 0, False
        for i in range(index * size, (index + 1) * size):
            stepped |= robot_at(state.robots, i).active
        env.clock += stepped
        drifts = drift_every is not None and env.clock % drift_every == 0
        if not (stepped and (drifts or animate is not None)):
            continue
        for i in range(index * size, (index + 1) * size):
            robot = robot_at(state.robots, i)
            forget_surroundings(robot)
            if not robot.terminated:  # Robots fill the first half backwards, so both halves meet.
                places[size - 1 - present, 0], places[size - 1 - present, 1] = robot.x, robot.y
                places[size + present, 0] = robot.target_x
                places[size + present, 1] = robot.target_y
                present += 1
        world = world_of(state.worlds, robot_at(state.robots, index * size))
        key = rng.draw(rng.stream_key(env.seed, env.episode, rng.DRIFT, 0), env.clock)
        if drift_every is not None and drifts:
            keep_out = places[size - present : size + present]
            perturb(*world[:], env.moved, state.displacement, keep_out, key)
        if animate is not None:
            memory = world.variants.shapes.memory[world.variant]  # type: ignore[union-attr]
            animate(state.params, world, memory, places[size - present : size], rng.draw(key, -1))


@inline
def _cast_rays(
    state: State, sensors: Sensors | None, robots: Record, at: int, count: int, steps: Array,
    misaligned: bool,
) -> None:  # fmt: skip
    if sensors is None:
        return
    rays = sensors.misaligned if misaligned else sensors.rays
    groups = sensors.groups[at : at + count]
    if misaligned:
        wanted, applied = sensors.angles[0, at : at + count], sensors.angles[1, at : at + count]
        wanted[:] = 0
        apply_faults(state.faults, RAYS, at, steps, wanted)
        for i in true_indices(robots.active):
            turn_rays(sensors.rays, rays, at + i, wanted[i], applied[i])
    state.task.cast_rays(state.worlds, state.lists, rays, robots, at, groups)
    _see_each_other(state, sensors, state.without_robots, rays, robots, at)


@inline
def _see_each_other(
    state: State, sensors: Sensors, without_robots: Array | None, rays: Any, robots: Record, at: int
) -> None:
    if without_robots is not None:
        for i in true_indices(robots.active):
            copy_array(sensors.ranges[at + i], without_robots[at + i])
            groups = sensors.groups[at + i]
            cast_at_others(state.worlds, rays, state.robots, state.robots_per_env, at + i, groups)


@inline
def _scan_of(sensors: Sensors | None, without_robots: Array | None, index: int) -> Scan:
    if sensors is None:
        return Scan(_no_ranges(), _no_ranges())
    ranges = sensors.ranges[index, : sensors.rays.count]
    if without_robots is None:
        return Scan(ranges, ranges)
    return Scan(ranges, without_robots[index, : sensors.rays.count])


@vectorised
def _reward(state: State, robots: Record, observations: Array) -> None:
    """A robot that took no step, or has only just been reset, gets no reward and no flags."""
    for i in range(len(observations)):
        robot, reward, flags = record_at(robots, i), 0.0, 0
        if robot.active & (robot.steps > 0):
            reward = state.task.reward(state.params, robot, observations[i])
            late = robot.steps >= state.step_limit
            robot.done = robot.terminated | late
            flags = robot.terminated << TERMINATED | late << TRUNCATED
            for bit, flag in enumerate(state.task.info(state.params, robot)):
                flags |= flag << (FIRST_INFO + bit)
        robot.reward, robot.flags = reward, flags


@inline
def _keep_records(state: State, robots: Record, at: int, observations: Array) -> None:
    if len(state.true_observations) or state.trails.shape[1]:
        for i in true_indices(robots.active):
            robot, trail = record_at(robots, i), state.trails[at + i]
            if len(state.true_observations):
                copy_array(observations[i], state.true_observations[at + i])
            if len(trail) and robot.steps % TRAIL_EVERY == 0:
                point = robot.steps // TRAIL_EVERY % TRAIL_POINTS
                trail[point, 0], trail[point, 1] = robot.x, robot.y


@vectorised
def _number_steps(robots: Record, ahead: int, steps: Array) -> None:
    """Faults need the number of each robot's step."""
    for i in range(BATCH):
        robot = record_at(robots, i)
        steps[i] = robot.steps + int64(ahead) if robot.active else INACTIVE
