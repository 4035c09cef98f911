"""A slow robot's copy of the capsules around it, which lasts until it has strayed.

Searching the indexes is a chain of branches that the processor cannot foresee. Testing a block
or two of copies has none, and gives exactly the same answers. Patches are centred on a lattice,
so robots that run in one world need the same ones.
"""

from typing import NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, Record, inline, int64, uint64
from gym_robust_nav.sim.capsules import (
    EMPTY,
    FAR,
    FIELDS,
    RADIUS,
    block_at,
    distances_to,
    in_frame,
    new_blocks,
    squared_distances,
)
from gym_robust_nav.sim.queries import UNMOVED, Run, body_run, slabs_at, wall_run, words_of
from gym_robust_nav.sim.scene import Scene, Worlds
from gym_robust_nav.sim.simd.arrays import load, on_stack, permute, put, store, take
from gym_robust_nav.sim.simd.instructions import count_bits, following
from gym_robust_nav.sim.simd.loops import among, set_bits
from gym_robust_nav.sim.simd.squads import Squad, member_at
from gym_robust_nav.sim.simd.vectors import WIDTH, Mask, bits, convert, mask_of, slots, where

SKIN = 12.0  # how far a robot's aim may stray; the scene's reach includes this
_STANDS_WITHIN = SKIN + 1.5  # of the centre: a move behind its aim, and some for rounding
_SPACING = 16.0  # every point is well within `SKIN` of a centre
_SHELVES = 4_096  # enough for four worlds of the usual size
_EMPTY_SHELF = 0

_MOST_BLOCKS = 7
_new_list = on_stack((RADIUS + 1, (_MOST_BLOCKS + 1) * WIDTH), np.float32)  # [field, capsule]
_IS_CLEAR = ~np.arange(1 << WIDTH)[:, None] >> np.arange(WIDTH) & 1  # [bits of a mask, slot]
_CHOSEN_FIRST = np.argsort(_IS_CLEAR, kind="stable").astype(np.uint8)
_LABEL = np.dtype([("number", "i8"), ("blocks", "i8")])


class Patches(NamedTuple):
    room: int  # blocks for each patch
    own: Array  # float32 [block, field, slot]: robot after robot
    shelves: Array  # float32 [shelf, block, field, slot]: recent patches, if they are remembered
    labels: Array  # _LABEL [shelf]

    def remembered(self) -> "Patches":
        """For robots of one thread that run in the same worlds, until `forget`."""
        return self._replace(
            shelves=new_blocks(_SHELVES, self.room), labels=np.zeros(_SHELVES, _LABEL)
        )

    def forget(self) -> None:
        self.labels["number"] = _EMPTY_SHELF


def new_patches(robots: int, room: int) -> Patches:
    assert room <= _MOST_BLOCKS
    return Patches(room, new_blocks(robots * room), new_blocks(0, room), np.zeros(0, _LABEL))


@inline
def have_strayed(patches: Patches | None, robots: Squad) -> Mask:
    if patches is None:
        return mask_of(0)
    dx, dy = robots.aim_x - robots.patch_x, robots.aim_y - robots.patch_y
    return robots.stepping & (dx * dx + dy * dy >= SKIN * SKIN)


@inline
def drop_patch(robot: Record) -> None:
    """For a robot whose world has changed."""
    robot.patch_x, robot.patch_blocks, robot.leeway = FAR, 0, 0.0


@inline
def renew_patches(
    patches: Patches | None, scene: Scene, worlds: Worlds, robots: Array, first: int, last: int
) -> None:
    if patches is not None:
        for i in among(robots, first, last).strayed:
            _renew(patches, scene, worlds, i, member_at(robots, i))


@inline
def _renew(patches: Patches, scene: Scene, worlds: Worlds, index: int, robot: Record) -> None:
    column, row = int(robot.aim_x * (1 / _SPACING)), int(robot.aim_y * (1 / _SPACING))
    robot.patch_x, robot.patch_y = (column + 0.5) * _SPACING, (row + 0.5) * _SPACING
    columns, rows = int(scene.width / _SPACING) + 1, int(scene.height / _SPACING) + 1
    number = (robot.world * rows + row) * columns + column + 1
    own, shelf = patches.own[index * patches.room :][: patches.room], uint64(number % _SHELVES)
    remembers = len(patches.labels) > 0
    if remembers and patches.labels[shelf].number == number:
        blocks = patches.labels[shelf].blocks
        _copy_blocks(patches.shelves[shelf], own, blocks)
    else:
        blocks = _fill(scene, worlds, robot, own)
        if remembers:
            patches.labels[shelf].number, patches.labels[shelf].blocks = number, blocks
            _copy_blocks(own, patches.shelves[shelf], blocks)
    robot.patch_blocks = blocks


@inline
def glance(patches: Patches | None, robots: Array, first: int, last: int, nearest: Array) -> None:
    """Write the distances from `unsure` robots' aims to the first blocks of their patches."""
    if patches is not None:
        for i in among(robots, first, last).unsure:
            robot, block = member_at(robots, i), i * patches.room
            capsules = block_at(patches.own, block, UNMOVED, UNMOVED)
            store(distances_to(capsules, robot.aim_x, robot.aim_y), nearest, i - first)


@inline
def patch_run(patches: Patches | None, index: int, robot: Record) -> Run:
    """It is empty if the robot has no patch."""
    if patches is None:
        return uint64(0), uint64(0), UNMOVED, UNMOVED
    first = uint64(index * patches.room)
    return first, first + uint64(robot.patch_blocks), UNMOVED, UNMOVED


@inline
def sources_of(patches: Patches | None, scene: Scene) -> tuple[Array, Array]:
    """The blocks that a `Run` may count: the scene's, or the copies."""
    if patches is None:
        return scene.blocks, scene.blocks
    return scene.blocks, patches.own


@inline
def _copy_blocks(source: Array, target: Array, blocks: int) -> None:
    block = uint64(0)
    while block < uint64(blocks):
        for row in range(int64(block) * FIELDS, int64(block) * FIELDS + RADIUS + 1):
            store(load(source, row), target, row)
        block = following(block)


@inline
def _fill(scene: Scene, worlds: Worlds, robot: Record, patch: Array) -> int:
    """Returns how many blocks that takes, or 0 if there are too few."""
    x, y = min(robot.patch_x, scene.width), min(robot.patch_y, scene.height)  # inside the indexes
    near = _new_list()
    count = _list_near(scene, wall_run(scene, x, y), x, y, near, 0)
    across, along = slabs_at(scene, worlds, robot.world, x, y)
    for word in words_of(across, along):
        for bit in set_bits(across[word] & along[word]):
            run = body_run(scene, worlds, robot.world, word, bit)
            count = _list_near(scene, run, x, y, near, count)
    if count > len(patch) * WIDTH:
        return 0
    blocks, block = max(count + WIDTH - 1, WIDTH) // WIDTH, uint64(0)
    while block < uint64(blocks):
        filled = int64(block) * WIDTH + slots() < count
        for field in range(RADIUS + 1):
            values = where(filled, take(near[field], int64(block) * WIDTH), EMPTY[field])
            store(values, patch, int64(block) * FIELDS + field)
        block = following(block)
    return blocks


@inline
def _list_near(scene: Scene, run: Run, x: float, y: float, near: Array, count: int) -> int:
    """Add the capsules within reach to `near`, and count them even if it is full."""
    block, last, dx, dy = run
    touch = scene.radius + _STANDS_WITHIN
    while block < last:
        capsules = block_at(scene.blocks, block, dx, dy)
        limit = capsules.radius + scene.reach
        squared = squared_distances(capsules, x, y)
        # An edge that faces away from the whole patch, and is too far to touch, cannot matter.
        _, inside = in_frame(capsules, x - capsules.x, y - capsules.y)
        hidden = (inside > _STANDS_WITHIN) & (squared > touch * touch) & (capsules.radius == 0)
        chosen = bits((squared < limit * limit) & ~hidden)
        order = convert(load(_CHOSEN_FIRST, chosen), np.int32)
        for field in range(RADIUS + 1):
            put(near[field], min(count, _MOST_BLOCKS * WIDTH), permute(capsules[field], order))
        count += count_bits(chosen)
        block = following(block)
    return count
