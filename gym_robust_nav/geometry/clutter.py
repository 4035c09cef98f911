"""Lays out clutter: bodies at random places, well apart from each other and from the walls."""

from typing import NamedTuple

import numpy as np

from gym_robust_nav import rng
from gym_robust_nav._native import Array, inline, int64, kernel, routine
from gym_robust_nav._native.vector_arrays import load
from gym_robust_nav._native.vectors import WIDTH, bits
from gym_robust_nav.geometry.boxes import body_box
from gym_robust_nav.geometry.capsules import ID, block_at, capsule_at, closest_approach
from gym_robust_nav.geometry.links import Reachability
from gym_robust_nav.geometry.neighbours import WALL, list_bodies, list_walls, neighbour
from gym_robust_nav.geometry.queries import is_buried
from gym_robust_nav.geometry.reachability import is_reachable
from gym_robust_nav.geometry.scene import BORDER, HOME, Scene, Variants, copy_variant, toggle_body

_PLACES_TRIED = 20_000  # for one body
_ROUNDING = 1e-3
_MARGIN = 8.0  # No centre is nearer than so many robot radii to a keep-out point.
LAYOUTS_TRIED = 64
WALLED_OFF = -1
_NEARLY = 8  # With more pieces left over than this, another try would not help.
_REDRAW = 2**48  # This is added to the number of the episode, which never gets so far.


class Clutter(NamedTuple):
    first: int  # the bodies from this one on are clutter
    gap: float  # the least distance from one to any other solid but the border
    keep_out: Array  # float64 [point, xy]: the start and the target, where there are any
    found: Array  # room for a list of neighbours


@routine
def lay_out(
    scene: Scene, variants: Variants, variant: int, clutter: Clutter, search: Reachability | None,
    seed: rng.Key, episode: int,
) -> int:  # fmt: skip
    """Scatter the clutter into a variant. Returns 0, how many pieces did not fit, or `WALLED_OFF`.

    A layout that nearly fits, or that leaves no way to the target, is drawn again. Called from
    Python, this loop stays Python, so the search is not compiled into it a second time.
    """
    failure = 0
    for attempt in range(LAYOUTS_TRIED):
        failure = _scatter(scene, variants, variant, clutter, seed, episode + attempt * _REDRAW)
        if search is not None and not (failure or is_reachable(scene, variants, variant, search)):
            failure = WALLED_OFF
        if failure == 0 or failure > _NEARLY:
            break
    return failure


@kernel
def _scatter(
    scene: Scene, variants: Variants, variant: int, clutter: Clutter, seed: rng.Key, episode: int
) -> int:
    """Give every piece of clutter a new place. Returns how many found none."""
    key = rng.stream_key(seed, episode, rng.LAYOUT, 0)
    copy_variant(variants, int64(HOME), variant)
    for body in range(clutter.first, len(scene.bodies)):
        toggle_body(scene, variants, variant, body)
    left_over = 0
    for body in range(clutter.first, len(scene.bodies)):
        if left_over or not _place(scene, variants, variant, clutter, body, rng.draw(key, body)):
            left_over += 1
        toggle_body(scene, variants, variant, body)
    return left_over


@routine
def _place(
    scene: Scene, variants: Variants, variant: int, clutter: Clutter, body: int, key: rng.Key
) -> bool:
    shape = scene.bodies[body]
    for attempt in range(_PLACES_TRIED):
        chance = rng.draw(key, attempt)
        x, y = rng.uniform(chance) * scene.width, rng.second_uniform(chance) * scene.height
        dx, dy = np.float32(x - shape.x), np.float32(y - shape.y)
        if (
            _keeps_out(clutter, x, y, _MARGIN * scene.radius)
            and _stands_apart(scene, variants, variant, clutter, body, dx, dy)
            and not is_buried(scene, variants, variant, x, y)
        ):
            variants.offsets[variant, body, 0], variants.offsets[variant, body, 1] = dx, dy
            return True
    return False


@routine
def _keeps_out(clutter: Clutter, x: float, y: float, margin: float) -> bool:
    for point in range(len(clutter.keep_out)):
        dx, dy = x - clutter.keep_out[point, 0], y - clutter.keep_out[point, 1]
        if dx * dx + dy * dy < margin * margin:
            return False
    return True


@inline
def _stands_apart(
    scene: Scene,
    variants: Variants,
    variant: int,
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
    count = list_bodies(scene, variants, variant, box, body, clutter.found, count)
    for entry in range(count):
        near = neighbour(variants, variant, clutter.found, entry)
        others = block_at(scene.blocks, near.block, near.dx, near.dy)
        # Clutter may stand against the border: a fifth of the floor would not fit otherwise.
        counted = bits(load(scene.blocks, near.block, ID) >= (BORDER if near.body == WALL else 0))
        for i in range(shape.capsules):
            own = capsule_at(scene.blocks, shape.first + i // WIDTH, i % WIDTH, dx, dy)
            if counted & bits(closest_approach(own, others)[0] <= clutter.gap + _ROUNDING):
                return False
    return True
