"""Turns a world into a variant of itself, at a reset and when it drifts."""

import math

import numpy as np

from gym_robust_nav import rng
from gym_robust_nav._native import Array, inline, routine
from gym_robust_nav.geometry.queries import would_cover
from gym_robust_nav.geometry.scene import Scene, Variants, move_body

_DIRECTIONS_TRIED = 64


@routine
def perturb(
    scene: Scene,
    variants: Variants,
    variant: int,
    count: int,
    displacement: float,
    keep_out: Array,
    key: rng.Key,
) -> bool:
    """Move `count` different bodies, none onto a robot at one of the points `keep_out` [n, xy].

    Returns False if one had no room to move, and stayed.
    """
    bodies, all_moved = len(scene.bodies), True
    for body in range(bodies):
        body_key = rng.draw(key, body)
        # Selection sampling: every set of `count` bodies is equally likely.
        if rng.uniform(body_key) * (bodies - body) < count:
            count -= 1
            all_moved &= _shift(scene, variants, variant, body, displacement, keep_out, body_key)
    return all_moved


@inline
def _shift(
    scene: Scene,
    variants: Variants,
    variant: int,
    body: int,
    displacement: float,
    keep_out: Array,
    key: rng.Key,
) -> bool:
    shape = scene.bodies[body]
    for attempt in range(_DIRECTIONS_TRIED):
        angle = 2 * math.pi * rng.uniform(rng.draw(key, attempt))
        dx = np.float32(variants.offsets[variant, body, 0] + displacement * math.cos(angle))
        dy = np.float32(variants.offsets[variant, body, 1] + displacement * math.sin(angle))
        allowed = 0 <= shape.x + dx <= scene.width and 0 <= shape.y + dy <= scene.height
        for i in range(len(keep_out)):
            allowed &= not would_cover(scene, body, dx, dy, keep_out[i, 0], keep_out[i, 1])
        if allowed:
            move_body(scene, variants, variant, body, dx, dy)
            return True
    return False
