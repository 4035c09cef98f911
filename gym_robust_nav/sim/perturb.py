"""Turns a world into a variant of itself, at a reset and when it drifts."""

import math

import numpy as np

from gym_robust_nav.jit import Array, inline, routine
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
def drift_if_due(state: State, lane: int, robots: Array, steps: int) -> None:
    """Perturb a lane's world again, if it is time to."""
    if state.drift_every and steps % state.drift_every == 0:
        record = state.lanes[lane]
        key = rng.draw(rng.stream_key(record.seed, record.episode, rng.DRIFT, 0), steps)
        world = record.world
        perturb(state.scene, state.worlds, world, record.moved, state.displacement, robots, key)
        for i in range(len(robots)):
            robots[i].leeway = 0.0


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
