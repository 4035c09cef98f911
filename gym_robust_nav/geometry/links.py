"""Joins solids that the robot does not fit between, and notices loops that close its way.

Such solids are *linked*. A loop of them has the start on one side and the target on the other when
it crosses the straight line between the two an odd number of times. A union-find that tracks the
parity of crossings finds it. A *mark* is `2 * node + parity`, and each node's parent is a mark.
"""

import math
from typing import NamedTuple

import numpy as np

from gym_robust_nav._native import Array, inline, int64, routine, uint64
from gym_robust_nav._native.loops import set_bits
from gym_robust_nav._native.vectors import WIDTH, bits, pick
from gym_robust_nav.geometry.boxes import Box, both, capsule_box, half_diagonal
from gym_robust_nav.geometry.capsules import (
    ID,
    Capsule,
    block_at,
    capsule_at,
    closest_approach,
    in_frame,
)
from gym_robust_nav.geometry.neighbours import WALL, neighbour
from gym_robust_nav.geometry.scene import Scene, Variants

Point = tuple[float, float]
LINK_AGAIN = -1
_STRETCH = 32  # capsules of a long outline that share one list of neighbours


class Reachability(NamedTuple):
    start: Point
    target: Point
    wall_marks: Array  # int64 [wall capsule]: the mark of its first end
    parents: Array  # int64 [node]: the bodies, then the groups of linked walls
    home_marks: Array  # int64 [body]: its parent while it is unmoved, or `LINK_AGAIN`
    rough_first: bool
    awake: Array  # room for a list of bodies
    found: Array  # room for a list of neighbours
    nearby: Array  # room for the part of that list that is near a stretch of an outline
    parities: Array  # room for a number a block: bit i is the parity of its capsule i's mark

    def for_another_thread(self) -> "Reachability":
        rooms = "parents", "awake", "found", "nearby", "parities"
        return self._replace(**{name: np.empty_like(getattr(self, name)) for name in rooms})


@routine
def link_body(
    scene: Scene, variants: Variants, variant: int, search: Reachability, body: int, count: int
) -> bool:
    """Link a body's outline to the neighbours listed in `search.found`, a stretch at a time."""
    shape, offsets = scene.bodies[body], variants.offsets
    dx, dy = offsets[variant, body, 0], offsets[variant, body, 1]
    _note_parities(scene, variants, variant, search, body)
    for entry in range(count):
        block, other = search.found[entry, 0], search.found[entry, 1]
        if other != WALL and block == scene.bodies[other].first:
            _note_parities(scene, variants, variant, search, other)
    listed, near = search.found, count
    for i in range(shape.capsules):
        if shape.capsules > _STRETCH and i % _STRETCH == 0:
            listed = search.nearby
            near = _list_nearby(scene, variants, variant, search, body, i, count)
        block, slot = shape.first + i // WIDTH, i % WIDTH
        own, mark = capsule_at(scene.blocks, block, slot, dx, dy), _mark(search, body, block, slot)
        if not link(scene, variants, variant, search, own, mark, listed, near):
            return False
    return True


@routine
def _list_nearby(
    scene: Scene,
    variants: Variants,
    variant: int,
    search: Reachability,
    body: int,
    first: int,
    count: int,
) -> int:
    """Copy to `search.nearby` the neighbours that the stretch from capsule `first` may link to."""
    shape, offsets = scene.bodies[body], variants.offsets
    dx, dy = offsets[variant, body, 0], offsets[variant, body, 1]
    box = Box(math.inf, math.inf, -math.inf, -math.inf)
    for i in range(first, min(first + _STRETCH, shape.capsules)):
        own = capsule_at(scene.blocks, shape.first + i // WIDTH, i % WIDTH, dx, dy)
        box = both(box, capsule_box(own, 0.0))
    disc, near = _disc_round(scene, box), 0
    for entry in range(count):
        other = neighbour(variants, variant, search.found, entry)
        gaps, _ = closest_approach(disc, block_at(scene.blocks, other.block, other.dx, other.dy))
        if bits(gaps < 2 * scene.radius):
            search.nearby[near, 0], search.nearby[near, 1] = other.block, other.body
            near += 1
    return near


@inline
def link_disc(
    scene: Scene,
    variants: Variants,
    variant: int,
    search: Reachability,
    body: int,
    box: Box,
    count: int,
) -> bool:
    """Link a body as if it were the disc round its box."""
    disc = _disc_round(scene, box)
    mark = 2 * body ^ crosses(search, corner(scene, variants, variant, body), _point_on(disc, 0.0))
    return link(scene, variants, variant, search, disc, mark, search.found, count)


@inline
def _disc_round(scene: Scene, box: Box) -> Capsule:
    x, y = np.float32((box.left + box.right) / 2), np.float32((box.bottom + box.top) / 2)
    zero, radius = np.float32(0), np.float32(half_diagonal(box) + scene.rounding)
    return Capsule(x, y, np.float32(1), zero, zero, radius)


@routine
def link(
    scene: Scene,
    variants: Variants,
    variant: int,
    search: Reachability,
    own: Capsule,
    mark: int,
    listed: Array,
    count: int,
) -> bool:
    """Join a capsule to those of the listed neighbours that it is linked to, unless that closes
    the way."""
    for entry in range(count):
        block, body, dx, dy = neighbour(variants, variant, listed, entry)
        gaps, places = closest_approach(own, block_at(scene.blocks, block, dx, dy))
        for slot in set_bits(bits(gaps < 2 * scene.radius)):
            if body == WALL:
                other_mark = search.wall_marks[int(scene.blocks[block, ID, slot])]
            else:
                other_mark = _mark(search, body, block, slot)
            other = capsule_at(scene.blocks, block, slot, dx, dy)
            here = mark ^ _bridge_parity(search, own, pick(places, slot), other)
            if not join(search.parents, here, other_mark):
                return False
    return True


@inline
def corner(scene: Scene, variants: Variants, variant: int, body: int) -> Point:
    offsets, row, i = variants.offsets, uint64(variant), uint64(body)
    first = capsule_at(
        scene.blocks, scene.bodies[i].first, 0, offsets[row, i, 0], offsets[row, i, 1]
    )
    return _point_on(first, 0.0)


@inline
def _bridge_parity(search: Reachability, own: Capsule, along: float, other: Capsule) -> int:
    """Crossings from one capsule's first end, over the gap at `along`, to the other's."""
    near = _point_on(own, along)
    across, _ = in_frame(other, near[0] - other.x, near[1] - other.y)
    far = _point_on(other, min(max(across, 0.0), other.length))
    return (
        crosses(search, _point_on(own, 0.0), near)
        ^ crosses(search, near, far)
        ^ crosses(search, far, _point_on(other, 0.0))
    )


@routine
def _note_parities(
    scene: Scene, variants: Variants, variant: int, search: Reachability, body: int
) -> None:
    """Walk round a body's outline once, and count the crossings up to each corner."""
    shape, offsets = scene.bodies[body], variants.offsets
    dx, dy = offsets[variant, body, 0], offsets[variant, body, 1]
    point, parity = corner(scene, variants, variant, body), 0
    for i in range(shape.capsules):
        block, slot = shape.first + i // WIDTH, i % WIDTH
        following = _point_on(capsule_at(scene.blocks, block, slot, dx, dy), 0.0)
        parity ^= crosses(search, point, following)
        search.parities[block] = (search.parities[block] if slot else 0) | parity << slot
        point = following


@inline
def _mark(search: Reachability, body: int, block: int, slot: int) -> int:
    """The mark of the first end of a body's capsule, once its parities are noted."""
    return int(2 * body + (search.parities[block] >> int64(slot) & 1))


@inline
def _point_on(capsule: Capsule, along: float) -> Point:
    along = np.float64(along)
    return capsule.x + capsule.ux * along, capsule.y + capsule.uy * along


@inline
def crosses(search: Reachability, a: Point, b: Point) -> int:
    apart = _is_left(search.start, search.target, a) ^ _is_left(search.start, search.target, b)
    return int(apart & (_is_left(a, b, search.start) ^ _is_left(a, b, search.target)))


@inline
def _is_left(a: Point, b: Point, point: Point) -> bool:
    return (b[0] - a[0]) * (point[1] - a[1]) > (b[1] - a[1]) * (point[0] - a[0])


@inline
def join(parents: Array, mark: int, other: int) -> bool:
    """Unless that makes a loop with an odd number of crossings."""
    here, there = root(parents, mark), root(parents, other)
    if here ^ there == 1:
        return False
    parents[max(here, there) >> 1] = min(here, there) ^ (max(here, there) & 1)
    return True


@inline
def root(parents: Array, mark: int) -> int:
    while parents[mark >> 1] >> 1 != mark >> 1:
        parent = parents[mark >> 1]
        parents[mark >> 1] = parents[parent >> 1] ^ (parent & 1)  # halve the path
        mark = parents[mark >> 1] ^ (mark & 1)
    return mark
