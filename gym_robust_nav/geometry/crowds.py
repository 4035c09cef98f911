"""How robots that share a world block and see each other.

All move at once. A move fails if it would meet another robot where that one stands or where it is
heading, so robots never overlap and the order of their indices does not matter.
"""

from typing import Any

from gym_robust_nav._native import Array, Record, inline
from gym_robust_nav._native.loops import true_indices
from gym_robust_nav._native.records import BATCH, record_at
from gym_robust_nav.geometry.rays import RayTable, cast_at_block
from gym_robust_nav.geometry.robots import Worlds, new_flags
from gym_robust_nav.geometry.sweeps import outline_of


@inline
def block_each_other(meet: Any, worlds: Worlds, robots: Array, count: int) -> None:
    """`meet(worlds, robot, other)` says whether one's move is blocked by the other."""
    longest = 0.0
    for i in range(count):
        longest = max(longest, abs(robot_at(robots, i).advance))
    limit = 2.1 * worlds.body.radius + 2 * longest
    for i in range(count):
        robot = robot_at(robots, i)
        if robot.advance != 0 or robot.turn != 0:
            robot.bumped = fold_others(
                _meets, robot.bumped, (meet, worlds), robots, count, i, limit
            )


@inline
def cast_at_others(
    worlds: Worlds, rays: RayTable, robots: Array, count: int, index: int, ranges: Array
) -> None:
    """Shorten the ranges [group, ray] of one robot where they meet another."""
    context = worlds.body, rays, index, ranges
    fold_others(_cast_at, False, context, robots, count, index, rays.reach + worlds.body.radius)


@inline
def meets_others(robots: Array, count: int, index: int, limit: float) -> bool:
    """Whether another robot's centre is nearer than `limit`."""
    return bool(fold_others(_is_found, False, None, robots, count, index, limit))


@inline
def fold_others(
    visit: Any, result: Any, context: Any, robots: Array, count: int, index: int, limit: float
) -> Any:
    """Call `result = visit(result, context, robot, other)` for each other robot that is near."""
    robot, near = robot_at(robots, index), new_flags()
    x, y = robot.x, robot.y
    for first in range(0, count, BATCH):
        batch = robots[first // BATCH]
        for i in range(BATCH):
            near[i] = False
        for i in range(min(count - first, BATCH)):
            other = record_at(batch, i)
            dx, dy = other.x - x, other.y - y
            near[i] = (dx * dx + dy * dy < limit * limit) & ~other.terminated & (first + i != index)
        for i in true_indices(near):
            result = visit(result, context, robot, record_at(batch, i))
    return result


@inline
def robot_at(robots: Array, index: int) -> Record:
    """A robot by its number among all the batches."""
    return record_at(robots[index // BATCH], index % BATCH)


@inline
def _meets(blocked: bool, context: Any, robot: Record, other: Record) -> bool:
    return blocked or bool(context[0](context[1], robot, other))


@inline
def _is_found(found: bool, context: None, robot: Record, other: Record) -> bool:
    return True


@inline
def _cast_at(result: bool, context: Any, robot: Record, other: Record) -> bool:
    body, rays, index, ranges = context
    outline = outline_of(body, (other.x, other.y, other.cos, other.sin))
    cast_at_block(rays, index, robot, outline, 0b1111 if body.half_length else 1, ranges)
    return result
