"""Turns a world into a variant of itself, at a reset and when it drifts."""

import math

import numpy as np

from gym_robust_nav.jit import Array, inline, routine
from gym_robust_nav.sim import rng
from gym_robust_nav.sim.patches import drop_patch
from gym_robust_nav.sim.queries import would_cover
from gym_robust_nav.sim.scene import Scene, Worlds, move_body
from gym_robust_nav.sim.simd.squads import member_at
from gym_robust_nav.sim.state import State

_DIRECTIONS_TRIED = 64


@routine
def perturb(
    scene: Scene,
    worlds: Worlds,
    world: int,
    count: int,
    displacement: float,
    spared: Array,
    key: rng.Key,
) -> bool:
    """Move `count` different bodies, none onto a robot at one of the points `spared` [n, xy].

    Returns False if one had no room to move, and stayed.
    """
    bodies, all_moved = len(scene.bodies), True
    for body in range(bodies):
        body_key = rng.draw(key, body)
        # Selection sampling: every set of `count` bodies is equally likely.
        if rng.uniform(body_key) * (bodies - body) < count:
            count -= 1
            all_moved &= _shift(scene, worlds, world, body, displacement, spared, body_key)
    return all_moved


@inline
def drift_worlds(state: State, every: int | None, first: int, last: int) -> None:
    """Perturb again the worlds of a range of robots that have just stepped, if it is time to."""
    if every is None:
        return
    size = state.robots_a_lane
    for lane in range(first // size, last // size):
        steps = 0
        for i in range(lane * size, (lane + 1) * size):
            robot = member_at(state.robots, i)
            steps = robot.began + robot.steps if robot.stepping else steps
        if steps and steps % every == 0:
            _drift(state, lane, steps)


@inline
def _drift(state: State, lane: int, steps: int) -> None:
    record, spared, count = state.lanes[lane], state.spared[lane], 0
    for i in range(lane * state.robots_a_lane, (lane + 1) * state.robots_a_lane):
        robot = member_at(state.robots, i)
        drop_patch(robot)
        if not robot.arrived:
            spared[count, 0], spared[count, 1] = robot.x, robot.y
            spared[count + 1, 0], spared[count + 1, 1] = robot.target_x, robot.target_y
            count += 2
    key = rng.draw(rng.stream_key(record.seed, record.episode, rng.DRIFT, 0), steps)
    scene, worlds, distance = state.scene, state.worlds, state.displacement
    perturb(scene, worlds, record.world, record.moved, distance, spared[:count], key)


@inline
def _shift(
    scene: Scene,
    worlds: Worlds,
    world: int,
    body: int,
    displacement: float,
    spared: Array,
    key: rng.Key,
) -> bool:
    shape = scene.bodies[body]
    for attempt in range(_DIRECTIONS_TRIED):
        angle = 2 * math.pi * rng.uniform(rng.draw(key, attempt))
        dx = np.float32(worlds.offsets[world, body, 0] + displacement * math.cos(angle))
        dy = np.float32(worlds.offsets[world, body, 1] + displacement * math.sin(angle))
        allowed = 0 <= shape.x + dx <= scene.width and 0 <= shape.y + dy <= scene.height
        for i in range(len(spared)):
            allowed &= not would_cover(scene, body, dx, dy, spared[i, 0], spared[i, 1])
        if allowed:
            move_body(scene, worlds, world, body, dx, dy)
            return True
    return False
