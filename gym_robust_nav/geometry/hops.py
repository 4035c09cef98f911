"""Tests short, straight moves of a disc at their ends alone, as both papers' simulators do.

`sweeps` has the test for any body at any speed. Both fill in each robot's next pose and `bumped`.
"""

import numpy as np

from gym_robust_nav._native import Array, Record, float32, inline, uint64, vectorised
from gym_robust_nav._native.loops import true_indices
from gym_robust_nav._native.memory import on_stack
from gym_robust_nav._native.records import BATCH, record_at
from gym_robust_nav._native.vector_arrays import put, smallest_of_rows, store
from gym_robust_nav._native.vectors import WIDTH, full
from gym_robust_nav.geometry.capsules import block_at, distances_to
from gym_robust_nav.geometry.neighbour_lists import (
    NeighbourLists,
    fold_around,
    has_strayed,
    renew_list,
)
from gym_robust_nav.geometry.queries import UNMOVED, nearer_outlines
from gym_robust_nav.geometry.robots import Worlds, new_flags, new_rows, world_of

_DOUBTS = 3  # Rounding enters the clearance, the subtractions since, and the test that is skipped.
new_distances = on_stack((BATCH,), np.float32)


@vectorised
def test_hops(
    worlds: Worlds, lists: NeighbourLists | None, robots: Record, first: int, count: int
) -> None:
    """Only moves that are longer than their robots' clearance need a look at the world."""
    nearest, distances, remaining = new_rows(), new_distances(), new_flags()
    xs, ys = new_distances(), new_distances()  # These are the next places, in float32.
    for i in range(count):
        robot = record_at(robots, i)
        robot.next_x = robot.x + robot.advance * robot.cos
        robot.next_y = robot.y + robot.advance * robot.sin
        xs[i], ys[i] = robot.next_x, robot.next_y
        length = float32(abs(robot.advance))
        robot.next_clearance = robot.clearance - length
        robot.unsure = (length > 0) & (robot.next_clearance < float32(_DOUBTS * worlds.rounding))
        if lists is not None:  # A clearance knows only of the list that it was measured in.
            robot.strayed = robot.active & has_strayed(robot, worlds.body.radius)
            robot.unsure |= robot.strayed
    if lists is not None:
        for i in true_indices(robots.strayed):
            renew_list(lists, first + i, record_at(robots, i), worlds)
        # Most lists have one block, and this loop has no branch on how many.
        own = lists.blocks[first * lists.room :]
        for i in true_indices(robots.unsure):
            capsules = block_at(own, i * lists.room, UNMOVED, UNMOVED)
            store(distances_to(capsules, xs[uint64(i)], ys[uint64(i)]), nearest, i)
    for i in range(BATCH):
        remaining[i] = record_at(robots, i).unsure & (record_at(robots, i).list_blocks != 1)
    for i in true_indices(remaining):
        robot, world = record_at(robots, i), world_of(worlds, record_at(robots, i))
        place = x, y = xs[i], ys[i]
        farthest = full(world.scene.reach)
        found = fold_around(nearer_outlines, farthest, place, lists, first + i, robot, world, x, y)
        store(found, nearest, i)
    smallest_of_each(nearest, count, distances)
    for i in range(count):
        robot = record_at(robots, i)
        gap = distances[i] - float32(worlds.body.radius)
        robot.next_clearance = gap if robot.unsure else robot.next_clearance
        robot.bumped = (abs(robot.advance) > 0) & (robot.next_clearance < 0)


@inline
def smallest_of_each(rows: Array, count: int, smallest: Array) -> None:
    for at in range(0, count, WIDTH):
        put(smallest, at, smallest_of_rows(rows, at))


@inline
def hops_meet(worlds: Worlds, robot: Record, other: Record) -> bool:
    """Whether a robot's next pose overlaps another where that one stands or is heading."""
    limit = float32((2 * worlds.body.radius + worlds.rounding) ** 2)
    x, y, meets = float32(robot.next_x), float32(robot.next_y), False
    for other_x, other_y in (other.x, other.y), (other.next_x, other.next_y):
        dx, dy = float32(other_x) - x, float32(other_y) - y
        meets |= dx * dx + dy * dy < limit
    return meets
