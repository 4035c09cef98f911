"""Moves robots: each aims, and goes there unless a solid or another robot is in the way.

Arithmetic is done for a squad at once. What needs a look at the world is done robot by robot, and
only for those whose move is longer than their leeway.
"""

import numpy as np

from gym_robust_nav.jit import Array, inline
from gym_robust_nav.sim import task
from gym_robust_nav.sim.crowd import announce_all, block_each_other
from gym_robust_nav.sim.patches import glance, have_strayed, patch_run, renew_patches, sources_of
from gym_robust_nav.sim.perturb import drift_worlds
from gym_robust_nav.sim.queries import look, look_at
from gym_robust_nav.sim.simd.arrays import smallest_of_rows, store
from gym_robust_nav.sim.simd.instructions import rarely
from gym_robust_nav.sim.simd.loops import set_bits
from gym_robust_nav.sim.simd.squads import Squad, member_at, squad_at
from gym_robust_nav.sim.simd.vectors import WIDTH, Float8, absolute, bits, convert, full, where
from gym_robust_nav.sim.state import BATCH, State, batch_rows

_DOUBTS = 3  # roundings: of the leeway, of the subtractions since, and of the test that is skipped


@inline
def move_robots(state: State, actions: Array, first: int, last: int, places: Array | None) -> None:
    """The first half of `step_robots`.

    Each phase runs for all before the next begins: robots that share a world need that, and short
    loops let the processor work on several robots at once.
    """
    scene, worlds, patches, robots = state.scene, state.worlds, state.patches, state.robots
    for at in range(first, last, WIDTH):
        squad = squad_at(robots, at)
        squad.stepping = ~squad.resting
        task.steer(state.rules, state, at, squad, actions)
    for at in range(first, last, WIDTH):
        _aim(state, squad_at(robots, at))
    renew_patches(patches, scene, worlds, robots, first, last)
    for batch in range(first, last, BATCH):
        _measure_gaps(state, batch, min(batch + BATCH, last))
    block_each_other(state, places)
    for at in range(first, last, WIDTH):
        _advance(state, squad_at(robots, at))
    drift_worlds(state, state.drift, first, last)
    announce_all(state, places, False)


@inline
def _aim(state: State, robots: Squad) -> None:
    robots.aim_x, robots.aim_y = _ahead(robots, robots.stride)
    length = convert(absolute(robots.stride), np.float32)
    robots.gap = robots.leeway - length
    robots.strayed = have_strayed(state.patches, robots)
    # A leeway knows only of what was in the patch that it was measured in.
    robots.unsure = robots.strayed | ((length > 0) & (robots.gap < _DOUBTS * state.scene.rounding))


@inline
def _measure_gaps(state: State, first: int, last: int) -> None:
    scene, nearest = state.scene, batch_rows()
    glance(state.patches, state.robots, first, last, nearest)
    for at in range(first, last, WIDTH):
        robots = squad_at(state.robots, at)
        beyond_a_glance = bits(robots.unsure & ~(robots.patch_blocks == 1))
        if rarely(beyond_a_glance):
            for slot in set_bits(beyond_a_glance):
                store(_look_from_aim(state, at + slot), nearest, at + slot - first)
        gaps = smallest_of_rows(nearest, at - first) - scene.radius
        robots.gap = where(robots.unsure, gaps, robots.gap)


@inline
def _look_from_aim(state: State, index: int) -> Float8:
    scene, robot = state.scene, member_at(state.robots, index)
    if robot.patch_blocks == 0:
        return look(scene, state.worlds, robot.world, robot.aim_x, robot.aim_y)
    _, copies = sources_of(state.patches, scene)
    run = patch_run(state.patches, index, robot)
    return look_at(copies, run, robot.aim_x, robot.aim_y, full(scene.reach))


@inline
def _advance(state: State, robots: Squad) -> None:
    moving = absolute(robots.stride) > 0
    blocked = moving & (robots.gap < 0)
    distance = where(blocked, 0.0, robots.stride)
    robots.x, robots.y = _ahead(robots, distance)
    robots.leeway = where(blocked, 0.0, robots.gap)
    robots.travelled += absolute(distance)
    robots.moves += moving
    robots.bumps += blocked
    robots.steps += robots.stepping
    task.settle(state.rules, robots, blocked)
    robots.resting |= robots.arrived | (robots.steps >= state.step_limit)


@inline
def _ahead(robots: Squad, distance: Float8) -> tuple[Float8, Float8]:
    return robots.x + distance * robots.cos, robots.y + distance * robots.sin
