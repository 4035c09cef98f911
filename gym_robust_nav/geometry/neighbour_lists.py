"""A slow robot's own copy of the capsules around it, which lasts until it has strayed.

Searching the indexes is a chain of branches that the processor cannot foresee. Testing a block
or two of copies has none, and gives exactly the same answers. Lists are centred on a lattice, so
robots that run in one world can share them through a cache.
"""

from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav._native import Array, Record, inline, int64, uint64
from gym_robust_nav._native.instructions import count_bits, following
from gym_robust_nav._native.memory import on_stack
from gym_robust_nav._native.vector_arrays import append, load, store, take
from gym_robust_nav._native.vectors import WIDTH, bits, slots, where
from gym_robust_nav.geometry.capsules import (
    EMPTY,
    FIELDS,
    RADIUS,
    block_at,
    in_frame,
    new_blocks,
    squared_distances,
)
from gym_robust_nav.geometry.queries import UNMOVED, Run, fold_nearby
from gym_robust_nav.geometry.robots import Worlds, world_of
from gym_robust_nav.geometry.world import World

# These are in robot radii. A robot that keeps a list may move at most 0.25 in a step.
SKIN = 2.4  # How far its next pose may be from the centre. The scene's reach includes this.
_STANDS_WITHIN = SKIN + 0.3
_SPACING = 3.2  # Every point is well within `SKIN` of a centre.

_CACHED_LISTS = 4_096  # So many cover four worlds of the usual size.
_MOST_BLOCKS = 7
_new_table = on_stack((RADIUS + 1, (_MOST_BLOCKS + 1) * WIDTH), np.float32)  # [field, capsule]
_LABEL = np.dtype([("number", "i8"), ("blocks", "i8")])  # The number 0 marks an empty entry.


class NeighbourLists(NamedTuple):
    room: int  # It is the number of blocks for each list.
    blocks: Array  # float32 [block, field, slot], for robot after robot
    cache: Array  # float32 [entry, block, field, slot], which may have no entries
    labels: Array  # _LABEL [entry]

    @classmethod
    def empty(cls, robots: int, room: int) -> "NeighbourLists":
        assert room <= _MOST_BLOCKS
        return cls(room, new_blocks(robots * room), new_blocks(0, room), np.zeros(0, _LABEL))

    def with_cache(self) -> "NeighbourLists":
        """For one thread. Zero the labels whenever a world changes."""
        labels = np.zeros(_CACHED_LISTS, _LABEL)
        return self._replace(cache=new_blocks(_CACHED_LISTS, self.room), labels=labels)


@inline
def has_strayed(robot: Record, radius: float) -> bool:
    dx, dy = np.float32(robot.next_x) - robot.list_x, np.float32(robot.next_y) - robot.list_y
    return bool(dx * dx + dy * dy >= np.float32((SKIN * radius) ** 2))


@inline
def fold_around(
    visit: Any, result: Any, context: Any, lists: NeighbourLists | None, index: int, robot: Record,
    world: World, x: float, y: float,
) -> Any:  # fmt: skip
    """`fold_nearby`, but through the list of robot number `index` if it has one."""
    if lists is not None and robot.list_blocks > 0:
        first = uint64(index * lists.room)
        run = first, first + uint64(robot.list_blocks), UNMOVED, UNMOVED
        return visit(result, context, lists.blocks, run)
    return fold_nearby(visit, result, context, world.scene, world.variants, world.variant, x, y)


@inline
def renew_list(lists: NeighbourLists, index: int, robot: Record, worlds: Worlds) -> None:
    spacing = _SPACING * worlds.body.radius
    column, row = int(robot.next_x * (1 / spacing)), int(robot.next_y * (1 / spacing))
    robot.list_x, robot.list_y = (column + 0.5) * spacing, (row + 0.5) * spacing
    # A simulation has fewer than 2^22 variants, and each is in one map but for the original.
    world = int64(robot.variant) if robot.variant else (1 << 22) + int64(robot.map)
    number, entry = world << 40 | row << 20 | column, uint64(1_031 * world + 41 * row + column)
    own, entry = lists.blocks[index * lists.room :][: lists.room], entry % uint64(_CACHED_LISTS)
    has_cache = len(lists.labels) > 0
    if has_cache and lists.labels[entry].number == number:
        blocks = lists.labels[entry].blocks
        _copy_blocks(lists.cache[entry], own, blocks)
    else:
        blocks = _fill(world_of(worlds, robot), robot, own)
        if has_cache:
            lists.labels[entry].number, lists.labels[entry].blocks = number, blocks
            _copy_blocks(own, lists.cache[entry], blocks)
    robot.list_blocks = blocks


@inline
def _copy_blocks(source: Array, target: Array, blocks: int) -> None:
    block = uint64(0)
    while block < uint64(blocks):
        for row in range(int64(block) * FIELDS, int64(block) * FIELDS + RADIUS + 1):
            store(load(source, row), target, row)
        block = following(block)


@inline
def _fill(world: World, robot: Record, own: Array) -> int:
    """Returns how many blocks the list takes, or 0 if it has no room for them."""
    scene, variants, variant = world
    x, y = min(robot.list_x, scene.width), min(robot.list_y, scene.height)
    table = _new_table()
    context = scene.radius, scene.reach, x, y, table
    count = fold_nearby(_list_near, 0, context, scene, variants, variant, x, y)
    if count > len(own) * WIDTH:
        return 0
    blocks, block = max(count + WIDTH - 1, WIDTH) // WIDTH, uint64(0)
    while block < uint64(blocks):
        filled = int64(block) * WIDTH + slots() < count
        for field in range(RADIUS + 1):
            values = where(filled, take(table[field], int64(block) * WIDTH), EMPTY[field])
            store(values, own, int64(block) * FIELDS + field)
        block = following(block)
    return int(blocks)


@inline
def _list_near(count: int, context: Any, blocks: Array, run: Run) -> int:
    """Add the capsules within reach to the table, and count them even if it is full."""
    (radius, reach, x, y, table), (block, last, dx, dy) = context, run
    within, touch = _STANDS_WITHIN * radius, (1 + _STANDS_WITHIN) * radius
    while block < last:
        capsules = block_at(blocks, block, dx, dy)
        limit, squared = capsules.radius + reach, squared_distances(capsules, x, y)
        # An edge cannot matter if it faces away from every pose, and is too far to touch.
        _, inside = in_frame(capsules, x - capsules.x, y - capsules.y)
        hidden = (inside > within) & (squared > touch * touch) & (capsules.radius == 0)
        chosen = bits((squared < limit * limit) & ~hidden)
        append(table, min(count, _MOST_BLOCKS * WIDTH), chosen, capsules)
        count += count_bits(chosen)
        block = following(block)
    return count
