"""Turns a world into a variant of itself, at a reset and when it drifts."""

import math

import numpy as np

from gym_robust_nav.jit import Array, inline, int64, routine
from gym_robust_nav.sim import rng
from gym_robust_nav.sim.queries import would_cover
from gym_robust_nav.sim.scene import Scene, Worlds, toggle_body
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
    """Move `count` different bodies, none onto the robots `spared` or onto their targets.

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
    size = len(state.robots) // len(state.lanes)
    for lane in range(int64(first) // size, int64(last) // size):
        robots, record, steps = state.robots[lane * size : (lane + 1) * size], state.lanes[lane], 0
        for i in range(size):
            steps = steps if robots[i].resting else robots[i].steps
        if steps and steps % every == 0:
            key = rng.draw(rng.stream_key(record.seed, record.episode, rng.DRIFT, 0), steps)
            perturb(
                state.scene,
                state.worlds,
                record.world,
                record.moved,
                state.displacement,
                robots,
                key,
            )
            for i in range(size):
                robots[i].patch_x = np.nan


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
            robot = spared[i]
            for x, y in (robot.x, robot.y), (robot.target_x, robot.target_y):
                if not robot.arrived and would_cover(scene, body, dx, dy, x, y):
                    allowed = False
        if allowed:
            toggle_body(scene, worlds, world, body)
            worlds.offsets[world, body, 0], worlds.offsets[world, body, 1] = dx, dy
            toggle_body(scene, worlds, world, body)
            return True
    return False
