"""Finds the blocks of capsules that lie near a box."""

from typing import NamedTuple

import numpy as np

from gym_robust_nav._native import Array, inline, int64, routine, uint64
from gym_robust_nav._native.loops import set_bits
from gym_robust_nav.geometry.boxes import Box, body_box, meet
from gym_robust_nav.geometry.grid import cell_of
from gym_robust_nav.geometry.queries import UNMOVED
from gym_robust_nav.geometry.scene import FIRST_WORD, Scene, Variants, index_of, slab_of

WALL = -1  # in place of a body's index


class Neighbour(NamedTuple):
    block: int
    body: int
    dx: np.float32
    dy: np.float32


def neighbour_list(scene: Scene) -> Array:
    """Room for any answer: [entry, (block, body)]."""
    return np.empty((len(scene.blocks) + 1, 2), np.int64)


@routine
def list_walls(scene: Scene, box: Box, found: Array) -> int:
    """Start the list with the blocks that hold every wall within reach of a box."""
    low = cell_of(scene, _within(box.left, scene.width), _within(box.bottom, scene.height))
    high = cell_of(scene, _within(box.right, scene.width), _within(box.top, scene.height))
    span = (int(high) - int(low)) % scene.columns + 1
    count = 0
    for cell in range(int(low), int(high) + 1, scene.columns):
        for block in range(scene.cell_starts[cell], scene.cell_starts[cell + span]):
            found[count, 0], found[count, 1] = block, WALL
            count += 1
    if count > scene.wall_blocks:  # neighbouring cells repeat their walls
        count = scene.wall_blocks
        for block in range(count):
            found[block, 0] = block
    return count


@routine
def list_bodies(
    scene: Scene, variants: Variants, variant: int, box: Box, below: int, found: Array, count: int
) -> int:
    """Add to the list the blocks of the bodies, numbered below `below`, whose boxes meet a box."""
    index, slabs = index_of(variants, variant), variants.slabs
    first_column, last_column = _slabs(scene, variants, box.left, box.right, scene.per_width)
    first_row, last_row = _slabs(scene, variants, box.bottom, box.top, scene.per_height)
    for word in range((below + 63) >> 6):
        columns = rows = 0
        for slab in range(first_column, last_column + 1):
            columns |= slabs[index, 0, slab, FIRST_WORD + word]
        for slab in range(first_row, last_row + 1):
            rows |= slabs[index, 1, slab, FIRST_WORD + word]
        for bit in set_bits(columns & rows):
            body = uint64(64 * word + bit)
            shape = scene.bodies[body]
            dx, dy = variants.offsets[variant, body, 0], variants.offsets[variant, body, 1]
            counts = (int64(body) < below) & meet(box, body_box(shape, dx, dy, 0.0))
            for block in range(shape.first, shape.last):
                found[uint64(count), 0], found[uint64(count), 1] = block, body
                count += counts  # a branch here would be hard to guess
    return count


@inline
def _slabs(
    scene: Scene, variants: Variants, low: float, high: float, per_extent: float
) -> tuple[int, int]:
    """A slab holds what is within reach, so those well inside a span hold all that meets it."""
    inset = min(0.99 * scene.reach, (high - low) / 2)
    return slab_of(variants, (low + inset) * per_extent), slab_of(
        variants, (high - inset) * per_extent
    )


@inline
def neighbour(variants: Variants, variant: int, found: Array, entry: int) -> Neighbour:
    block, body = int(found[entry, 0]), int(found[entry, 1])
    if body == WALL:
        return Neighbour(block, body, UNMOVED, UNMOVED)
    return Neighbour(
        block, body, variants.offsets[variant, body, 0], variants.offsets[variant, body, 1]
    )


@inline
def _within(position: float, extent: float) -> float:
    return min(max(position, 0.0), extent)
