"""Geometry of the one primitive: a capsule, which is a segment with a radius.

A polygon is a ring of capsules of radius 0, with the solid on their left. A disc is one capsule
of length 0. Capsules are stored eight to a block, field by field, and tested a block at a time.
"""

from typing import NamedTuple

import numpy as np

from gym_robust_nav._native import Array, Record, inline, int64, uint64
from gym_robust_nav._native.instructions import count_bits
from gym_robust_nav._native.memory import aligned_zeros
from gym_robust_nav._native.vector_arrays import load
from gym_robust_nav._native.vectors import (
    WIDTH,
    Float8,
    bits,
    full,
    maximum,
    minimum,
    pick,
    sqrt,
    where,
)

# Fields: the first end, the unit vector to the other end, the length and radius, the other end's
# y exactly as the next capsule has it, and a wall's number.
X, Y, UX, UY, LENGTH, RADIUS, END_Y, ID = range(8)
FIELDS = 8
FAR = 1e15  # its square still fits a float32
EMPTY = (FAR, FAR, 1.0, 0.0, 0.0, 0.0, FAR, 0.0)  # fills the spare slots of a block


class Capsule(NamedTuple):
    """One capsule, as float32 numbers, or a block of them, as `Float8`s."""

    x: Float8
    y: Float8
    ux: Float8
    uy: Float8
    length: Float8
    radius: Float8


# A wedge, as the inward normals of its two sides.
Wedge = tuple[tuple[float, float], tuple[float, float]]


class RayGroup(NamedTuple):
    """Eight rays: their origins from the robot's centre, and their unit directions."""

    x: Float8
    y: Float8
    dx: Float8
    dy: Float8
    sweep_radius: float  # Each ray sweeps a disc of this radius.
    slack: float  # Edges count as so much longer, or a ray could slip through a joint between two.


def ring_capsules(points: Array, following: Array) -> Array:
    """The table [capsule, field] of the edges from `points` to `following`."""
    edges = following - points
    length = np.hypot(edges[:, 0], edges[:, 1])
    table = np.zeros((len(points), FIELDS), np.float32)
    table[:, [X, Y]] = points
    table[:, [UX, UY]] = edges / length[:, None]
    table[:, LENGTH], table[:, END_Y] = length, following[:, 1]
    return table


def disc_capsule(x: float, y: float, radius: float) -> Array:
    return np.array([[x, y, 1, 0, 0, radius, y, 0]], np.float32)


def new_blocks(*shape: int) -> Array:
    """Room for blocks [*shape, field, slot]."""
    return aligned_zeros((*shape, FIELDS, WIDTH), np.float32)


def empty_blocks(count: int) -> Array:
    """Blocks that hold nothing."""
    blocks = new_blocks(count)
    blocks[:] = np.array(EMPTY, np.float32)[:, None]
    return blocks


@inline
def block_at(blocks: Array, block: int, dx: np.float32, dy: np.float32) -> Capsule:
    """A block, shifted by (dx, dy)."""
    row = int64(block) * FIELDS
    return Capsule(
        load(blocks, row + X) + dx,
        load(blocks, row + Y) + dy,
        load(blocks, row + UX),
        load(blocks, row + UY),
        load(blocks, row + LENGTH),
        load(blocks, row + RADIUS),
    )


@inline
def capsule_at(blocks: Array, block: int, slot: int, dx: np.float32, dy: np.float32) -> Capsule:
    """One capsule of a block, shifted by (dx, dy)."""
    b, s = uint64(block), uint64(slot)
    return Capsule(
        blocks[b, X, s] + dx,
        blocks[b, Y, s] + dy,
        blocks[b, UX, s],
        blocks[b, UY, s],
        blocks[b, LENGTH, s],
        blocks[b, RADIUS, s],
    )


@inline
def in_frame(capsule: Capsule, x: Float8, y: Float8) -> tuple[Float8, Float8]:
    """A vector's parts along a capsule and to its left."""
    return x * capsule.ux + y * capsule.uy, y * capsule.ux - x * capsule.uy


@inline
def squared_distances(capsule: Capsule, x: Float8, y: Float8) -> Float8:
    """From points to the segments at the core of capsules."""
    along, left = in_frame(capsule, x - capsule.x, y - capsule.y)
    beyond = along - minimum(maximum(along, 0), capsule.length)
    return beyond * beyond + left * left


@inline
def distances_to(capsules: Capsule, x: Float8, y: Float8) -> Float8:
    """From a point to the outlines of a block."""
    return sqrt(squared_distances(capsules, x, y)) - capsules.radius


@inline
def cast(capsule: Capsule, x: np.float32, y: np.float32, rays: RayGroup) -> Float8:
    """How far the rays of a robot at (x, y) go before they touch a capsule."""
    along, left = in_frame(capsule, (x - capsule.x) + rays.x, (y - capsule.y) + rays.y)
    ahead, leftward = in_frame(capsule, rays.dx, rays.dy)
    radius = capsule.radius + np.float32(rays.sweep_radius)
    distance = cast_at_side(
        along, left, ahead, leftward, capsule.length, radius, np.float32(rays.slack)
    )
    if radius > 0:
        for from_end in along, along - capsule.length:
            distance = minimum(distance, cast_at_disc(from_end, left, ahead, leftward, radius))
    return distance


@inline
def cast_at_side(
    along: Float8,
    left: Float8,
    ahead: Float8,
    leftward: Float8,
    length: Float8,
    radius: Float8,
    slack: Float8,
) -> Float8:
    """To a capsule's straight sides, for rays whose origins and directions are in its frame."""
    slack += np.float32(1e-6) * length
    to_side = (where(left > 0, radius, -radius) - left) / leftward
    meets = along + to_side * ahead
    on_side = (left * leftward < 0) & (meets >= -slack) & (meets <= length + slack)
    return where(on_side & (to_side >= -slack), to_side, FAR)


@inline
def cast_at_disc(x: Float8, y: Float8, dx: Float8, dy: Float8, radius: Float8) -> Float8:
    """To a disc, for rays that start at (x, y) from its centre."""
    closing, passing = x * dx + y * dy, x * dy - y * dx
    chord = radius * radius - passing * passing
    return where((closing < 0) & (chord > 0), 0 - closing - sqrt(maximum(chord, 0)), FAR)


@inline
def in_line(capsules: Capsule, x: Float8, y: Float8, rays: RayGroup, rounding: float) -> int:
    """The slots that the line of some ray comes near."""
    px, py = capsules.x - x, capsules.y - y
    ex, ey = capsules.ux * capsules.length, capsules.uy * capsules.length
    margin = capsules.radius + 1e-5 * capsules.length + (rays.sweep_radius + 4 * rounding + 1e-2)
    start = rays.y * rays.dx - rays.x * rays.dy  # each ray's place, to the left of the centre
    slots = 0
    for ray in range(WIDTH):
        dx, dy = pick(rays.dx, ray), pick(rays.dy, ray)
        first = py * dx - px * dy - pick(start, ray)
        second = first + (ey * dx - ex * dy)
        slots |= bits((minimum(first, second) < margin) & (maximum(first, second) > 0 - margin))
    return slots


@inline
def closest_approach(own: Capsule, others: Capsule) -> tuple[Float8, Float8]:
    """The gaps between one capsule and a block, and how far along the one each gap lies."""
    along, left = in_frame(own, others.x - own.x, others.y - own.y)
    ahead, leftward = in_frame(own, others.ux * others.length, others.uy * others.length)
    # The closest pair holds an end of one of the segments, or the point where they cross.
    crossing = where(left * (left + leftward) < 0, along - ahead * left / leftward, 0)
    best, best_at = full(FAR * FAR), full(0)
    for candidate in full(0), full(own.length), along, along + ahead, crossing:
        at = minimum(maximum(candidate, 0), own.length)
        squared = squared_distances(others, own.x + own.ux * at, own.y + own.uy * at)
        best_at = where(squared < best, at, best_at)
        best = minimum(squared, best)
    return sqrt(best) - others.radius - own.radius, best_at


@inline
def winding(blocks: Array, block: int, x: float, y: float) -> int:
    """A block's share of the number of solids that hold a point."""
    capsules = block_at(blocks, block, np.float32(0), np.float32(0))
    px, py = x - capsules.x, y - capsules.y
    _, left = in_frame(capsules, px, py)
    in_disc = px * px + py * py < capsules.radius * capsules.radius
    upward = (capsules.y <= y) & (load(blocks, block, END_Y) > y) & (left > 0)
    downward = (capsules.y > y) & (load(blocks, block, END_Y) <= y) & (left < 0)
    return int(count_bits(bits(upward | in_disc)) - count_bits(bits(downward)))


@inline
def in_wedge(capsules: Capsule, robot: Record, wedge: Wedge | None, margin: float) -> int:
    """The slots that rays from a robot's centre might meet first, if they lie within a wedge."""
    slots = (1 << WIDTH) - 1
    if wedge is not None:
        px, py = capsules.x - robot.x, capsules.y - robot.y
        slots = bits((py * capsules.ux >= px * capsules.uy) | (capsules.radius > 0))  # It faces us.
        for ahead, left in wedge:
            nx, ny = ahead * robot.cos - left * robot.sin, ahead * robot.sin + left * robot.cos
            along = maximum((capsules.ux * nx + capsules.uy * ny) * capsules.length, 0)
            slots &= bits(px * nx + py * ny + along > -margin - capsules.radius)
    return slots
