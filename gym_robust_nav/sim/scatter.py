"""Lays out clutter: bodies at random places, well apart from each other and from the walls."""

from typing import NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, inline, int64, kernel, routine
from gym_robust_nav.sim import rng
from gym_robust_nav.sim.boxes import body_box
from gym_robust_nav.sim.capsules import ID, block_at, capsule_at, closest_approach
from gym_robust_nav.sim.neighbours import WALL, list_bodies, list_walls, neighbour
from gym_robust_nav.sim.queries import is_buried
from gym_robust_nav.sim.scene import BORDER, HOME, Scene, Worlds, copy_world, toggle_body
from gym_robust_nav.sim.simd.arrays import load
from gym_robust_nav.sim.simd.vectors import WIDTH, bits

_PLACES_TRIED = 20_000  # for one body
_ROUNDING = 1e-3


class Clutter(NamedTuple):
    first: int  # the bodies from this one on are clutter
    gap: float  # the least distance from one to any other solid but the border
    margin: float  # the least distance from a centre to a kept point
    kept: Array  # float64 [point, xy]: the start and the target, where there are any
    found: Array  # room for a list of neighbours


@kernel
def scatter(
    scene: Scene, worlds: Worlds, world: int, clutter: Clutter, seed: rng.Key, episode: int
) -> int:
    """Give every piece of clutter a new place. Returns how many found none."""
    key = rng.stream_key(seed, episode, rng.LAYOUT, 0)
    copy_world(worlds, int64(HOME), world)
    for body in range(clutter.first, len(scene.bodies)):
        toggle_body(scene, worlds, world, body)
    left_over = 0
    for body in range(clutter.first, len(scene.bodies)):
        if left_over or not _place(scene, worlds, world, clutter, body, rng.draw(key, body)):
            left_over += 1
        toggle_body(scene, worlds, world, body)
    return left_over


@routine
def _place(
    scene: Scene, worlds: Worlds, world: int, clutter: Clutter, body: int, key: rng.Key
) -> bool:
    shape = scene.bodies[body]
    for attempt in range(_PLACES_TRIED):
        chance = rng.draw(key, attempt)
        x, y = rng.uniform(chance) * scene.width, rng.second_uniform(chance) * scene.height
        dx, dy = np.float32(x - shape.x), np.float32(y - shape.y)
        if (
            _spares_kept_points(clutter, x, y)
            and _stands_apart(scene, worlds, world, clutter, body, dx, dy)
            and not is_buried(scene, worlds, world, x, y)
        ):
            worlds.offsets[world, body, 0], worlds.offsets[world, body, 1] = dx, dy
            return True
    return False


@routine
def _spares_kept_points(clutter: Clutter, x: float, y: float) -> bool:
    for point in range(len(clutter.kept)):
        dx, dy = x - clutter.kept[point, 0], y - clutter.kept[point, 1]
        if dx * dx + dy * dy < clutter.margin * clutter.margin:
            return False
    return True


@inline
def _stands_apart(
    scene: Scene,
    worlds: Worlds,
    world: int,
    clutter: Clutter,
    body: int,
    dx: np.float32,
    dy: np.float32,
) -> bool:
    shape = scene.bodies[body]
    box = body_box(shape, dx, dy, 0.0)
    if box.left < 0 or box.bottom < 0 or box.right > scene.width or box.top > scene.height:
        return False
    box = body_box(shape, dx, dy, clutter.gap)
    count = list_walls(scene, box, clutter.found)
    count = list_bodies(scene, worlds, world, box, body, clutter.found, count)
    for entry in range(count):
        near = neighbour(worlds, world, clutter.found, entry)
        others = block_at(scene.blocks, near.block, near.dx, near.dy)
        # Clutter may stand against the border: a fifth of the floor would not fit otherwise.
        counted = bits(load(scene.blocks, near.block, ID) >= (BORDER if near.body == WALL else 0))
        for i in range(shape.capsules):
            own = capsule_at(scene.blocks, shape.first + i // WIDTH, i % WIDTH, dx, dy)
            if counted & bits(closest_approach(own, others)[0] <= clutter.gap + _ROUNDING):
                return False
    return True
