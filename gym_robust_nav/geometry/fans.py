"""Casts a fan of evenly spaced rays, such as a lidar's, exactly.

Each capsule in range can only be met by the few rays within its angle. So the capsules are listed,
their angles are found eight at a time, and each is tested against those rays alone.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav._native import Array, Record, float32, inline, int64, routine, uint64
from gym_robust_nav._native.instructions import following
from gym_robust_nav._native.loops import true_indices
from gym_robust_nav._native.memory import on_stack
from gym_robust_nav._native.records import record_at
from gym_robust_nav._native.vector_arrays import append, load, lower_to, put, store, take
from gym_robust_nav._native.vectors import (
    WIDTH,
    Float8,
    absolute,
    bits,
    convert,
    full,
    maximum,
    minimum,
    slots,
    smallest,
    sqrt,
    where,
)
from gym_robust_nav.geometry.capsules import (
    FAR,
    block_at,
    cast_at_disc,
    cast_at_side,
    in_frame,
)
from gym_robust_nav.geometry.grid import cell_of
from gym_robust_nav.geometry.queries import UNMOVED, Run, fold_movable
from gym_robust_nav.geometry.rays import DX, DY, RayTable
from gym_robust_nav.geometry.robots import Worlds, world_of

_ROOM = 256  # When so many capsules of one kind are listed, they are cast at.
_ANGLE_ERROR = 1e-3  # `_angle_of` is no farther out than this.
_RAY_FIELDS = 4
# These are the rows of a table of capsules. The size is a disc's radius, or an edge's length.
_X, _Y, _SIZE, _UX, _UY, _LEAST, _WIDTH = range(7)
_new_table = on_stack((7, _ROOM + 2 * WIDTH), np.float32)
_new_hits = on_stack((3, 2 * _ROOM + 4 * WIDTH), np.uint32)


class _Scanner(NamedTuple):
    x: Any
    y: Any
    cos: Any
    sin: Any
    max_range: Any
    first_angle: Any
    rays_per_radian: Any
    last_ray: Any
    margin: Any  # A ray may be so many radians from where it is thought to be.
    slack: Any
    directions: Array  # [group, field, ray], in the robot's frame
    ranges: Array  # [group, ray]


class _Listed(NamedTuple):
    discs: int
    edges: int
    nearest_disc: Float8
    nearest_edge: Float8  # It is squared.


@inline
def cast_fans(
    worlds: Worlds, lists: None, rays: RayTable, robots: Record, first: int, ranges: Array
) -> None:
    """Write the ranges [robot, group, ray] of a batch's active robots, and their clearances."""
    discs, edges = _new_table(), _new_table()
    ahead, left, first_angle, spacing = rays.fan
    for i in true_indices(robots.active):
        robot, row = record_at(robots, i), first + i if len(rays.rows) > 1 else 0
        x = robot.x + ahead * robot.cos - left * robot.sin
        y = robot.y + ahead * robot.sin + left * robot.cos
        scanner = _Scanner(
            float32(x), float32(y), float32(robot.cos), float32(robot.sin), float32(rays.max_range),
            float32(first_angle), float32(1 / spacing), float32(rays.count - 1),
            float32(_ANGLE_ERROR + rays.most_turned[row]), float32(worlds.rounding),
            rays.rows[row], ranges[i],
        )  # fmt: skip
        for group in range(ranges.shape[1]):
            store(full(rays.max_range), ranges, i, group)
        scene, variants, variant = world_of(worlds, robot)
        cell, context = cell_of(scene.sight, robot.x, robot.y), (scanner, discs, edges)
        run = (
            uint64(scene.sight.cell_starts[cell]),
            uint64(scene.sight.cell_starts[cell + uint64(1)]),
            UNMOVED,
            UNMOVED,
        )
        listed = _list(_Listed(0, 0, full(FAR), full(FAR)), context, scene.sight.blocks, run)
        listed = fold_movable(_list, listed, context, scene, variants, variant, robot.x, robot.y)
        _cast_at_discs(scanner, discs, listed.discs)
        _cast_at_edges(scanner, edges, listed.edges)
        nearest = min(
            smallest(minimum(listed.nearest_disc, sqrt(listed.nearest_edge))), rays.max_range
        )
        robot.clearance = nearest - math.sqrt(ahead * ahead + left * left) - worlds.body.radius


@inline
def _list(listed: _Listed, context: Any, blocks: Array, run: Run) -> _Listed:
    """Add the discs in range, and the edges in range that face the scanner, as seen from it."""
    (scanner, discs, edges), (block, last, dx, dy) = context, run
    disc_count, edge_count, nearest_disc, nearest_edge = listed
    while block < last:
        capsules = block_at(blocks, block, dx, dy)
        x, y = capsules.x - scanner.x, capsules.y - scanner.y
        if bits(capsules.radius > 0):
            gaps = where(capsules.radius > 0, sqrt(x * x + y * y) - capsules.radius, FAR)
            nearest_disc = minimum(nearest_disc, gaps)
            disc_count = append(
                discs, disc_count, bits(gaps < scanner.max_range), (x, y, capsules.radius)
            )
            if disc_count >= _ROOM:
                _cast_at_discs(scanner, discs, disc_count)
                disc_count = 0
        if bits(capsules.length > 0):
            along, left = in_frame(capsules, x, y)
            beyond = maximum(maximum(along, 0 - along - capsules.length), 0)
            squared = where(capsules.length > 0, beyond * beyond + left * left, FAR)
            nearest_edge = minimum(nearest_edge, squared)
            seen = bits((squared < scanner.max_range * scanner.max_range) & (left > 0))
            edge_count = append(
                edges, edge_count, seen, (x, y, capsules.length, capsules.ux, capsules.uy)
            )
            if edge_count >= _ROOM:
                _cast_at_edges(scanner, edges, edge_count)
                edge_count = 0
        block = following(block)
    return _Listed(disc_count, edge_count, nearest_disc, nearest_edge)


@routine
def _cast_at_discs(scanner: _Scanner, discs: Array, count: int) -> None:
    """Each loop is short, so that the processor can work on several of its turns at once."""
    for at in range(0, count, WIDTH):
        x, y = _to_robot(scanner, take(discs[_X], at), take(discs[_Y], at))
        radius = take(discs[_SIZE], at)
        # The tangent of an angle is never less than the angle.
        half = minimum(radius / sqrt(maximum(x * x + y * y - radius * radius, 0)), math.pi)
        put(discs[_X], at, 0 - x)  # From here on, X and Y are the scanner's place from the disc.
        put(discs[_Y], at, 0 - y)
        put(discs[_LEAST], at, _angle_of(x, y) - half)
        put(discs[_WIDTH], at, 2 * half)
    hits = _new_hits()
    found = _list_hits(scanner, discs, count, hits)
    for turn in range(found):
        disc, group, last = _hit_at(hits, turn, found)
        x, y, radius = discs[_X, disc], discs[_Y, disc], discs[_SIZE, disc]
        while group <= last:
            dx, dy = _directions(scanner, group)
            lower_to(cast_at_disc(x, y, dx, dy, radius), scanner.ranges, group)
            group = following(group)


@routine
def _cast_at_edges(scanner: _Scanner, edges: Array, count: int) -> None:
    for at in range(0, count, WIDTH):
        x, y = _to_robot(scanner, take(edges[_X], at), take(edges[_Y], at))
        ux, uy = _to_robot(scanner, take(edges[_UX], at), take(edges[_UY], at))
        length = take(edges[_SIZE], at)
        # An edge that faces the scanner runs clockwise round it.
        least = _angle_of(x + ux * length, y + uy * length)
        width = _angle_of(x, y) - least
        put(edges[_LEAST], at, least)
        put(edges[_WIDTH], at, where(width < -1, width + math.tau, width))
        # From here on, X and Y are the scanner's place in the edge's frame.
        put(edges[_X], at, 0 - x * ux - y * uy)
        put(edges[_Y], at, x * uy - y * ux)
        put(edges[_UX], at, ux)
        put(edges[_UY], at, uy)
    hits, thin = _new_hits(), float32(0)
    found = _list_hits(scanner, edges, count, hits)
    for turn in range(found):
        edge, group, last = _hit_at(hits, turn, found)
        along, left, length = edges[_X, edge], edges[_Y, edge], edges[_SIZE, edge]
        ux, uy = edges[_UX, edge], edges[_UY, edge]
        while group <= last:
            dx, dy = _directions(scanner, group)
            ahead, leftward = dx * ux + dy * uy, dy * ux - dx * uy
            lengths = cast_at_side(along, left, ahead, leftward, length, thin, scanner.slack)
            lower_to(lengths, scanner.ranges, group)
            group = following(group)


@inline
def _list_hits(scanner: _Scanner, table: Array, count: int, hits: Array) -> int:
    """List the capsules whose angles hold a ray, with their first and last groups of rays."""
    found = 0
    for at in range(0, count, WIDTH):
        least = take(table[_LEAST], at) - (scanner.margin + scanner.first_angle)
        least += where(least < 0, where(least < -math.tau, full(2 * math.tau), math.tau), 0)
        most = least + (take(table[_WIDTH], at) + 2 * scanner.margin)
        numbers = convert(slots(), np.int32) + at
        present = bits(numbers < count)
        # A ray at the very first angle is found in a second round, where the angles have wrapped.
        for _ in range(2):
            first = convert(maximum(least * scanner.rays_per_radian + 1, 0), np.int32)
            last = convert(minimum(most * scanner.rays_per_radian, scanner.last_ray), np.int32)
            found = append(
                hits, found, present & bits(first <= last), (numbers, first >> 3, last >> 3)
            )
            present &= bits(most >= math.tau)
            if not present:
                break
            least, most = least - math.tau, most - math.tau
    return found


@inline
def _hit_at(hits: Array, turn: int, count: int) -> tuple[Any, Any, Any]:
    """From both ends in turn. Neighbours shorten the same rays, and would wait for each other."""
    i = uint64(count - 1 - (turn >> 1) if turn & 1 else turn >> 1)
    return uint64(hits[0, i]), uint64(hits[1, i]), uint64(hits[2, i])


@inline
def _directions(scanner: _Scanner, group: int) -> tuple[Float8, Float8]:
    row = int64(group) * _RAY_FIELDS
    return load(scanner.directions, row + DX), load(scanner.directions, row + DY)


@inline
def _to_robot(scanner: _Scanner, x: Float8, y: Float8) -> tuple[Float8, Float8]:
    return x * scanner.cos + y * scanner.sin, y * scanner.cos - x * scanner.sin


@inline
def _angle_of(x: Float8, y: Float8) -> Float8:
    """A quick `atan2(y, x)`, from a polynomial for the angle's distance from 45 degrees."""
    ratio = (absolute(y) - absolute(x)) / (absolute(y) + absolute(x) + 1e-30)
    square = ratio * ratio
    angle = math.pi / 4 + ratio * (0.995354 + square * (square * 0.079331 - 0.288679))
    angle = where(x < 0, math.pi - angle, angle)
    return where(y < 0, 0 - angle, angle)
