"""Casts the rays of a batch of robots, eight rays at a time.

One loop lists the capsules that each robot might see, and another casts at them. In a single
loop, every wrong guess at how many there are would stall the processor for twice as long.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gym_robust_nav._native import Array, Record, float32, inline, int64, routine, uint64
from gym_robust_nav._native.instructions import count_bits, following
from gym_robust_nav._native.loops import set_bits, true_indices
from gym_robust_nav._native.memory import aligned_zeros, on_stack
from gym_robust_nav._native.records import BATCH, record_at
from gym_robust_nav._native.vector_arrays import load, store
from gym_robust_nav._native.vectors import WIDTH, Float8, bits, convert, full, minimum, pick
from gym_robust_nav.geometry.capsules import (
    FIELDS,
    RADIUS,
    Capsule,
    RayGroup,
    block_at,
    capsule_at,
    cast,
    distances_to,
    in_line,
    in_wedge,
    squared_distances,
)
from gym_robust_nav.geometry.hops import new_distances, smallest_of_each
from gym_robust_nav.geometry.neighbour_lists import NeighbourLists, fold_around
from gym_robust_nav.geometry.queries import Run
from gym_robust_nav.geometry.robots import Worlds, new_rows, world_of

X, Y, DX, DY = range(4)
_FEW = 5  # Casting at so many capsules is quicker than sorting them out.
_CANDIDATES = 2 * BATCH
_new_blocks = on_stack((_CANDIDATES, FIELDS, WIDTH), np.float32)
_new_owners = on_stack((_CANDIDATES, 2), np.uint32)  # [block, (robot, a bit for each capsule)]


@dataclass(frozen=True)
class Rays:
    """A robot's range sensors, in its own frame: x is ahead, y is left, and angles are radians."""

    angles: ArrayLike
    max_range: float  # A ray that meets nothing has this length.
    origins: ArrayLike = (0.0, 0.0)  # It is one point for all the rays, or one for each.
    sweep_radius: float = 0.0  # Above 0, a ray measures how far a disc of this radius could go.
    dtype: Any = np.float32  # The rays are turned to the robot's heading in this precision.

    @property
    def reach(self) -> float:
        """How far from the robot's centre a solid can be seen."""
        offset = np.linalg.norm(self.origins, axis=-1).max()
        return float(offset + self.sweep_radius + 1.02 * self.max_range)

    def table(self) -> "RayTable":
        angles = np.ravel(self.angles).astype(float)
        origins = np.broadcast_to(self.origins, (len(angles), 2))
        fields = np.column_stack([origins, np.cos(angles).round(12), np.sin(angles).round(12)])
        groups = -(-len(angles) // WIDTH)
        rows = aligned_zeros((1, groups, 4, WIDTH), self.dtype)
        rows[0] = np.resize(fields, (groups, WIDTH, 4)).swapaxes(1, 2)
        wedge, low, high = None, angles.min(), angles.max()
        if high - low <= math.pi and not (origins.any() or self.fan):
            wedge = (-math.sin(low), math.cos(low)), (math.sin(high), -math.cos(high))
        lengths = float(self.max_range), float(self.sweep_radius), self.reach
        slack = min(1e-3, self.max_range / 32_000)
        return RayTable(rows, np.zeros(1), len(angles), *lengths, slack, wedge, self.fan)

    @property
    def fan(self) -> tuple[float, float, float, float] | None:
        """The origin, first angle and spacing of thin rays that spread evenly from one point."""
        angles, origins = np.ravel(self.angles).astype(float), np.reshape(self.origins, (-1, 2))
        spacing = float(np.diff(angles).mean()) if len(angles) > 1 else 1.0
        is_even = spacing > 1e-6 and np.allclose(
            angles, angles[0] + spacing * np.arange(len(angles)), 0, 1e-5
        )
        fits = -math.pi - 1e-6 <= angles[0] and angles[-1] <= math.pi + 1e-6
        if (
            not (is_even and fits and (origins == origins[0]).all())
            or self.sweep_radius
            or self.dtype != np.float32
        ):
            return None
        return float(origins[0, 0]), float(origins[0, 1]), float(angles[0]), spacing


class RayTable(NamedTuple):
    rows: Array  # [robot, group, (X, Y, DX, DY), ray], where one robot may stand for all
    most_turned: Array  # [robot]: none of its rays has been turned by more than this
    count: int  # type: ignore[assignment]
    max_range: float
    sweep_radius: float
    reach: float
    slack: float
    wedge: Any  # It holds the inward normals of a wedge round rays that start at the centre.
    fan: Any  # It is that of `Rays`.

    def for_each(self, robots: int) -> "RayTable":
        """A table in which each robot's rays can be turned, to anywhere."""
        wedge = self.wedge and ((0.0, 0.0), (0.0, 0.0))
        return self._replace(
            rows=self.rows.repeat(robots, axis=0), most_turned=np.zeros(robots), wedge=wedge
        )


@inline
def cast_rays(
    worlds: Worlds, lists: NeighbourLists | None, rays: RayTable, robots: Record, first: int,
    ranges: Array,
) -> None:  # fmt: skip
    """Write the ranges [robot, group, ray] of a batch's active robots, and their clearances."""
    nearest, distances, count = new_rows(), new_distances(), 0
    blocks, owners = _new_blocks(), _new_owners()
    for i in true_indices(robots.active):
        robot, world = record_at(robots, i), world_of(worlds, record_at(robots, i))
        group = uint64(0)
        while group < uint64(ranges.shape[1]):
            store(full(rays.max_range), ranges, i, group)
            group = following(group)
        context = worlds.rounding, rays, robots, first, i, blocks, owners, ranges
        seen = full(world.scene.reach), count
        seen = fold_around(_list, seen, context, lists, first + i, robot, world, robot.x, robot.y)
        store(seen[0], nearest, i)
        count = seen[1]
    _trace(worlds.rounding, rays, robots, first, blocks, owners[:count], ranges)
    smallest_of_each(nearest, len(ranges), distances)
    for i in range(len(ranges)):
        robot, gap = record_at(robots, i), distances[i] - float32(worlds.body.radius)
        robot.clearance = gap if robot.active else robot.clearance


@inline
def group_of(rays: RayTable, index: int, robot: Record, group: int) -> RayGroup:
    """Eight of the rays of robot number `index`, turned to its heading."""
    rows, row = rays.rows, index if len(rays.rows) > 1 else 0
    x, y = _turned(robot, load(rows, row, group, X), load(rows, row, group, Y))
    dx, dy = _turned(robot, load(rows, row, group, DX), load(rows, row, group, DY))
    return RayGroup(x, y, dx, dy, rays.sweep_radius, rays.slack)


@inline
def turn_rays(rays: RayTable, turned: RayTable, index: int, wanted: Array, applied: Array) -> None:
    """Bring the angles by which one robot's rays are turned from `applied` to `wanted`."""
    turned.most_turned[index] = 0
    for ray in range(len(wanted)):
        turned.most_turned[index] = max(turned.most_turned[index], abs(wanted[ray]))
        if wanted[ray] != applied[ray]:
            applied[ray], cos, sin = wanted[ray], math.cos(wanted[ray]), math.sin(wanted[ray])
            straight, own = rays.rows[0, ray // WIDTH], turned.rows[index, ray // WIDTH]
            dx, dy = straight[DX, ray % WIDTH], straight[DY, ray % WIDTH]
            own[DX, ray % WIDTH], own[DY, ray % WIDTH] = dx * cos - dy * sin, dx * sin + dy * cos


@inline
def cast_at_block(
    rays: RayTable, index: int, robot: Record, capsules: Capsule, chosen: int, ranges: Array
) -> None:
    """Shorten one robot's ranges [group, ray] by some capsules of a block."""
    for slot in set_bits(chosen):
        x, y, ux, uy, length, radius = capsules
        one = Capsule(
            pick(x, slot), pick(y, slot), pick(ux, slot), pick(uy, slot), pick(length, slot),
            pick(radius, slot),
        )  # fmt: skip
        for group in range(len(ranges)):
            found = cast(
                one, float32(robot.x), float32(robot.y), group_of(rays, index, robot, group)
            )
            store(minimum(load(ranges, group), found), ranges, group)


@inline
def _turned(robot: Record, ahead: Float8, left: Float8) -> tuple[Float8, Float8]:
    x, y = ahead * robot.cos - left * robot.sin, ahead * robot.sin + left * robot.cos
    return convert(x, np.float32), convert(y, np.float32)


@inline
def _list(seen: tuple[Float8, int], context: Any, source: Array, run: Run) -> tuple[Float8, int]:
    """`seen` holds the distances to the nearest outlines so far, and the count of blocks listed."""
    rounding, rays, robots, first, i, blocks, owners, ranges = context
    (nearest, count), (block, last, dx, dy), robot = seen, run, record_at(robots, i)
    x, y = float32(robot.x), float32(robot.y)
    while block < last:
        if count == _CANDIDATES:
            _trace(rounding, rays, robots, first, blocks, owners, ranges)
            count = 0
        capsules = block_at(source, block, dx, dy)
        nearest = minimum(nearest, distances_to(capsules, x, y))
        limit = capsules.radius + rays.reach
        chosen = bits(squared_distances(capsules, x, y) < limit * limit)
        chosen &= in_wedge(capsules, robot, rays.wedge, rays.sweep_radius + 2 * rounding)
        for field in range(RADIUS + 1):
            store(capsules[field], blocks, count, field)
        owners[uint64(count), 0], owners[uint64(count), 1] = i, chosen
        count += chosen != 0
        block = following(block)
    return nearest, count


@routine
def _trace(
    rounding: float, rays: RayTable, robots: Record, first: int, blocks: Array, owners: Array,
    ranges: Array,
) -> None:  # fmt: skip
    unmoved = float32(-0.0)
    for group in range(ranges.shape[1]):
        for block in range(len(owners)):
            i, chosen = int64(owners[block, 0]), int64(owners[block, 1])
            robot = record_at(robots, i)
            eight, shortest = group_of(rays, first + i, robot, group), load(ranges, i, group)
            x, y = float32(robot.x), float32(robot.y)
            if rays.sweep_radius == 0 and count_bits(chosen) > _FEW:
                chosen &= in_line(block_at(blocks, block, unmoved, unmoved), x, y, eight, rounding)
            for slot in set_bits(chosen):
                capsule = capsule_at(blocks, block, slot, unmoved, unmoved)
                shortest = minimum(shortest, cast(capsule, x, y, eight))
            store(shortest, ranges, i, group)
