"""One step of time, for any number of robots. Every door into the physics ends in `step_robots`.

Arithmetic is done for a squad at once. What looks at the world is done robot by robot, for a
*batch*: up to 64 robots from `first` on, with a bit of `who` for each that takes part.
"""

from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, inline, kernel, uint64
from gym_robust_nav.sim import task
from gym_robust_nav.sim.crowd import announce_all, block_each_other
from gym_robust_nav.sim.faults import apply_faults
from gym_robust_nav.sim.frozen import Frozen, thaw
from gym_robust_nav.sim.patches import have_strayed, look_nearby, renew_patch
from gym_robust_nav.sim.perturb import drift_worlds
from gym_robust_nav.sim.queries import gap_of
from gym_robust_nav.sim.simd.arrays import put
from gym_robust_nav.sim.simd.instructions import count_bits, set_bits
from gym_robust_nav.sim.simd.squads import Squad, member_at, squad_at
from gym_robust_nav.sim.simd.vectors import WIDTH, bits, convert, slots, where
from gym_robust_nav.sim.state import TRAIL_EVERY, TRAIL_POINTS, State

BATCH = 64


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

    With `places`, they share a world. Each phase runs for all before the next begins: robots that
    share a world need that, and short loops let the processor work on several robots at once.
    """
    for batch in range(first, last, BATCH):
        _aim(state, actions, batch, min(batch + BATCH, last))
    block_each_other(state, places)
    for at in range(first, last, WIDTH):
        if bits(squad_at(state.robots, at).stepping):
            _advance(state, squad_at(state.robots, at))
    drift_worlds(state, state.drift, first, last)
    announce_all(state, places, False)
    for batch in range(first, last, BATCH):
        who = 0
        for at in range(batch, min(batch + BATCH, last), WIDTH):
            who |= bits(squad_at(state.robots, at).stepping) << (at - batch)
        observe(state, observations, batch, who, places)


@inline
def awake(robots: Array, first: int, last: int) -> int:
    """The `who` of a batch's robots that are not resting."""
    who = 0
    for at in range(first, last, WIDTH):
        who |= bits(~squad_at(robots, at).resting) << (at - first)
    return who


@inline
def observe(state: State, observations: Array, first: int, who: int, places: Array | None) -> None:
    """Write what the sensors of a batch report."""
    task.sense(state.rules, state, first, who, places, observations)
    for offset in set_bits(who if state.faults.rows.shape[1] else 0):
        i = first + offset
        apply_faults(state.faults, i, member_at(state.robots, i).steps, observations, i)
    for offset in set_bits(who if state.trails.shape[1] else 0):
        i, robot = first + offset, member_at(state.robots, first + offset)
        if robot.steps % TRAIL_EVERY == 0:
            point = robot.steps // TRAIL_EVERY % TRAIL_POINTS
            state.trails[i, point, 0], state.trails[i, point, 1] = robot.x, robot.y


@kernel
def step_lanes(frozen: Frozen, actions: Array, results: Results, first: int, last: int) -> int:
    """Step a range of lanes of one robot each. Returns how many rest afterwards."""
    state, resting = thaw(frozen), 0
    for start in range(first, last, BATCH):  # so that their data stays in the fastest cache
        end = min(start + BATCH, last)
        step_robots(state, actions, results.observations, start, end, None)
        resting += _report(state, results, start, end)
    return resting


@kernel
def step_alone(frozen: Frozen, buffers: Frozen) -> tuple[float, bool, bool]:
    """Step the first lane: (reward, terminated, flag). An invalid action gives NaN, and no step."""
    state, (actions, results) = thaw(frozen), thaw(buffers)
    if first_invalid(state.rules, actions) == 0:
        return np.nan, False, False
    squad_at(state.robots, 0).resting = slots() > 0  # it goes on for as long as it is stepped
    step_robots(state, actions, results.observations, 0, 1, None)
    _report(state, results, 0, 1)
    return results.rewards[0], results.terminated[0], results.flags[0]


@kernel
def step_crowd(frozen: Frozen, buffers: Frozen, actions: Array) -> None:
    """Step the robots of a single shared lane."""
    state, (places, results) = thaw(frozen), thaw(buffers)
    step_robots(state, actions, results.observations, 0, state.robots_a_lane, places)
    _report(state, results, 0, state.robots_a_lane)


@kernel
def check_actions(frozen: Frozen, actions: Array) -> int:
    return first_invalid(thaw(frozen).rules, actions)


@inline
def first_invalid(rules: Any, actions: Array) -> int:
    """The index of the first invalid action, or -1."""
    for at in range(0, len(actions), WIDTH):
        for slot in set_bits(bits(~task.are_valid(rules, actions, at))):
            return at + slot
    return -1


@inline
def _aim(state: State, actions: Array, first: int, last: int) -> None:
    """Only a move that is longer than the robot's leeway needs a look at the world."""
    scene, worlds, patches = state.scene, state.worlds, state.patches
    unsure = strayed = 0
    for at in range(first, last, WIDTH):
        robots = squad_at(state.robots, at)
        robots.stepping = ~robots.resting
        if bits(robots.stepping):
            task.aim(state.rules, state, at, robots, actions)
            robots.gap = robots.leeway - convert(robots.stride, np.float32)
            unsure |= bits((robots.stride > 0) & (robots.gap < 3 * scene.rounding)) << (at - first)
            strayed |= have_strayed(patches, robots) << (at - first)
    for offset in set_bits(strayed):
        renew_patch(patches, scene, worlds, first + offset, member_at(state.robots, first + offset))
    for offset in set_bits(unsure | strayed):  # a leeway knows only of what was in the old patch
        i, robot = first + offset, member_at(state.robots, first + offset)
        seen = look_nearby(patches, scene, worlds, i, robot, robot.aim_x, robot.aim_y, None)
        robot.gap = gap_of(scene, seen)


@inline
def _advance(state: State, robots: Squad) -> None:
    moving = robots.stride > 0
    blocked = moving & (robots.gap < 0)
    robots.x, robots.y = (
        where(blocked, robots.x, robots.aim_x),
        where(blocked, robots.y, robots.aim_y),
    )
    robots.leeway = where(blocked, 0.0, robots.gap)
    robots.travelled += where(blocked, 0.0, robots.stride)
    robots.moves += moving
    robots.bumps += blocked
    robots.steps += robots.stepping
    task.settle(state.rules, robots, blocked)
    robots.resting |= robots.arrived | (robots.steps >= state.step_limit)


@inline
def _report(state: State, results: Results, first: int, last: int) -> int:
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
