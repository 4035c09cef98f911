"""Casts any rays at a table of capsules, with no robot and no index."""

import math

import numpy as np

from gym_robust_nav._native import Array, float32, kernel
from gym_robust_nav._native.loops import set_bits
from gym_robust_nav._native.vector_arrays import load, store
from gym_robust_nav._native.vectors import WIDTH, bits, minimum, smallest, sqrt
from gym_robust_nav.geometry.capsules import (
    END_Y,
    LENGTH,
    RADIUS,
    RayGroup,
    X,
    Y,
    block_at,
    capsule_at,
    cast,
    distances_to,
    empty_blocks,
    winding,
)
from gym_robust_nav.geometry.queries import UNMOVED

_EXTENT = 1_024  # The arena is scaled to about this size, which the next two suit.
_SLACK, _MARGIN = 1e-4, 1e-2  # They cover the rounding of joints, and that of distances.


def measure_rays(table: Array, origins: Array, angles: Array, max_range: float) -> Array:
    """The lengths of rays from origins [ray, xy]. `table` [capsule, field] includes a border."""
    factor = 2.0 ** round(math.log2(_EXTENT / table[:, LENGTH].max()))  # This rounds nothing.
    table, slots = table.copy(), np.arange(len(table))
    table[:, [X, Y, LENGTH, RADIUS, END_Y]] *= factor
    blocks = empty_blocks(-(-len(table) // WIDTH))
    blocks[slots // WIDTH, :, slots % WIDTH] = table
    fields = np.column_stack([factor * origins, np.cos(angles), np.sin(angles)])
    rays = np.resize(fields.astype(np.float32), (-(-len(angles) // WIDTH), WIDTH, 4))
    ranges = np.full((len(rays), WIDTH), np.inf, np.float32)
    _cast_groups(blocks, rays.swapaxes(1, 2).copy(), factor * max_range, ranges)
    return np.asarray((ranges.ravel()[: len(angles)].astype(float) / factor).clip(0, max_range))


@kernel
def _cast_groups(blocks: Array, rays: Array, max_range: float, ranges: Array) -> None:
    """`rays` is [group, (x, y, dx, dy), ray]. One that begins inside a solid has no length."""
    for group in range(len(rays)):
        x, y, solids = rays[group, 0, 0], rays[group, 1, 0], 0
        for ray in range(WIDTH):
            origin = rays[group, 0, ray], rays[group, 1, ray]
            if ray == 0 or origin != (rays[group, 0, ray - 1], rays[group, 1, ray - 1]):
                solids = 1  # The border runs clockwise, and takes one away.
                for block in range(len(blocks)):
                    solids += winding(blocks, block, *origin)
            ranges[group, ray] = 0 if solids > 0 else ranges[group, ray]
        offsets = load(rays, group, 0) - x, load(rays, group, 1) - y
        eight = RayGroup(*offsets, load(rays, group, 2), load(rays, group, 3), 0.0, _SLACK)
        spread, found = sqrt(eight.x * eight.x + eight.y * eight.y), load(ranges, group)
        for block in range(len(blocks)):
            reach = -smallest(0 - (minimum(found, float32(max_range)) + spread)) + _MARGIN
            near = distances_to(block_at(blocks, block, UNMOVED, UNMOVED), x, y) < reach
            for slot in set_bits(bits(near)):
                capsule = capsule_at(blocks, block, slot, UNMOVED, UNMOVED)
                found = minimum(found, cast(capsule, x, y, eight))
        store(found, ranges, group)
