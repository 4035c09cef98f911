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
from gym_robust_nav._native.vector_arrays import append, load, store, take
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
    Capsule,
    block_at,
    cast_at_disc,
    cast_at_side,
    in_frame,
)
from gym_robust_nav.geometry.queries import UNMOVED, Run, fold_movable
from gym_robust_nav.geometry.rays import DX, DY, RayTable
from gym_robust_nav.geometry.robots import Worlds, world_of
from gym_robust_nav.geometry.scene import cell_of

_ROOM = (
    256  # When so many capsules of one kind are listed, they are cast at, and the list restarts.
)
_ANGLE_ERROR = 1e-3  # `_angle_of` is no farther out than this.
_new_table = on_stack((5, _ROOM + 2 * WIDTH), np.float32)  # [field, capsule]
_new_hits = on_stack((7, 2 * _ROOM + 4 * WIDTH), np.float32)  # It adds the first and last groups.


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
    discs, edges, (ahead, left, first_angle, spacing) = _new_table(), _new_table(), rays.fan
    for i in true_indices(robots.active):
        robot, row = record_at(robots, i), first + i if len(rays.rows) > 1 else 0
        x = robot.x + ahead * robot.cos - left * robot.sin
        y = robot.y + ahead * robot.sin + left * robot.cos
        scanner = _Scanner(
            float32(x), float32(y), float32(robot.cos), float32(robot.sin), float32(rays.max_range),
            float32(first_angle), float32(1 / spacing), float32(rays.count - 1),
            float32(_ANGLE_ERROR + rays.most_turned[row]), float32(rays.slack), rays.rows[row], ranges[i],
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
                edges, edge_count, seen, (x, y, capsules.ux, capsules.uy, capsules.length)
            )
            if edge_count >= _ROOM:
                _cast_at_edges(scanner, edges, edge_count)
                edge_count = 0
        block = following(block)
    return _Listed(disc_count, edge_count, nearest_disc, nearest_edge)


@routine
def _cast_at_discs(scanner: _Scanner, discs: Array, count: int) -> None:
    hits, found = _new_hits(), 0
    for at in range(0, count, WIDTH):
        x, y = _to_robot(scanner, take(discs[0], at), take(discs[1], at))
        radius, angle = take(discs[2], at), _angle_of(x, y)
        # The tangent of an angle is never less than the angle.
        half = minimum(radius / sqrt(maximum(x * x + y * y - radius * radius, 0)), math.pi)
        found = _list_hits(scanner, hits, found, count - at, angle - half, 2 * half, (x, y, radius))
    for i in range(found):
        group, last = uint64(int64(hits[0, i])), uint64(int64(hits[1, i]))
        x, y, radius = hits[2, i], hits[3, i], hits[4, i]
        while group <= last:
            dx, dy = load(scanner.directions, group, DX), load(scanner.directions, group, DY)
            _shorten(scanner, group, cast_at_disc(-x, -y, dx, dy, radius))
            group = following(group)


@routine
def _cast_at_edges(scanner: _Scanner, edges: Array, count: int) -> None:
    hits, found = _new_hits(), 0
    for at in range(0, count, WIDTH):
        x, y = _to_robot(scanner, take(edges[0], at), take(edges[1], at))
        ux, uy = _to_robot(scanner, take(edges[2], at), take(edges[3], at))
        length = take(edges[4], at)
        # An edge that faces the scanner runs clockwise round it.
        least = _angle_of(x + ux * length, y + uy * length)
        width = _angle_of(x, y) - least
        width = where(width < -1, width + math.tau, width)
        found = _list_hits(scanner, hits, found, count - at, least, width, (x, y, ux, uy, length))
    for i in range(found):
        group, last = uint64(int64(hits[0, i])), uint64(int64(hits[1, i]))
        edge = Capsule(hits[2, i], hits[3, i], hits[4, i], hits[5, i], hits[6, i], float32(0))
        along, left = in_frame(edge, -edge.x, -edge.y)
        while group <= last:
            dx, dy = load(scanner.directions, group, DX), load(scanner.directions, group, DY)
            ahead, leftward = in_frame(edge, dx, dy)
            _shorten(
                scanner,
                group,
                cast_at_side(along, left, ahead, leftward, edge.length, edge.radius, scanner.slack),
            )
            group = following(group)


@inline
def _list_hits(
    scanner: _Scanner,
    hits: Array,
    found: int,
    count: int,
    least: Float8,
    width: Float8,
    fields: Any,
) -> int:
    """Add those of the first `count` capsules whose angles hold a ray, with those rays' groups."""
    least = least - scanner.margin - scanner.first_angle
    least = where(least < 0, least + math.tau, least)
    least = where(least < 0, least + math.tau, least)
    most, present = least + width + 2 * scanner.margin, bits(slots() < count)
    # A ray at the very first angle is found on the second round, where the angles have wrapped.
    for _ in range(2):
        first = _whole(maximum(least * scanner.rays_per_radian, -1) + 1)
        last = _whole(minimum(most * scanner.rays_per_radian, scanner.last_ray))
        chosen = present & bits(first <= last)
        found = append(hits, found, chosen, (first * (1 / WIDTH), last * (1 / WIDTH), *fields))
        present &= bits(most >= math.tau)
        if not present:
            break
        least, most = least - math.tau, most - math.tau
    return found


@inline
def _shorten(scanner: _Scanner, group: int, lengths: Float8) -> None:
    store(minimum(load(scanner.ranges, group), lengths), scanner.ranges, group)


@inline
def _to_robot(scanner: _Scanner, x: Float8, y: Float8) -> tuple[Float8, Float8]:
    return x * scanner.cos + y * scanner.sin, y * scanner.cos - x * scanner.sin


@inline
def _whole(values: Float8) -> Float8:
    return convert(convert(values, np.int32), np.float32)


@inline
def _angle_of(x: Float8, y: Float8) -> Float8:
    """A quick `atan2(y, x)`, from a polynomial for the angle's distance from 45 degrees."""
    ratio = (absolute(y) - absolute(x)) / (absolute(y) + absolute(x) + 1e-30)
    square = ratio * ratio
    angle = math.pi / 4 + ratio * (0.995354 + square * (square * 0.079331 - 0.288679))
    angle = where(x < 0, math.pi - angle, angle)
    return where(y < 0, 0 - angle, angle)
