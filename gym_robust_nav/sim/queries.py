"""What a robot asks of its world: what is near, and does it fit here?"""

import math
from typing import Any

import numpy as np

from gym_robust_nav.jit import Array, inline, int64, kernel, routine, uint64
from gym_robust_nav.sim import rng
from gym_robust_nav.sim.boxes import Offset, body_box, holds
from gym_robust_nav.sim.capsules import FAR, block_at, distances_to, winding
from gym_robust_nav.sim.scene import (
    FIRST_WORD,
    FROM_BACK,
    FROM_FRONT,
    Scene,
    Worlds,
    cell_of,
    index_of,
    slab_of,
)
from gym_robust_nav.sim.simd.instructions import following
from gym_robust_nav.sim.simd.loops import set_bits
from gym_robust_nav.sim.simd.vectors import Float8, bits, full, minimum, smallest

UNMOVED = np.float32(-0.0)  # the offset of a wall: adding this zero takes no instruction
PLACES_TRIED = 200_000  # for a random start
Run = tuple[Any, Any, Offset, Offset]  # blocks from the first to before the second, and their shift


@inline
def look(scene: Scene, worlds: Worlds, world: int, x: float, y: float) -> Float8:
    """Distances to outlines, of which the least is exact up to the scene's reach."""
    nearest = look_at(scene.blocks, wall_run(scene, x, y), x, y, full(scene.reach))
    across, along = slabs_at(scene, worlds, world, x, y)
    for word in words_of(across, along):
        for bit in set_bits(across[word] & along[word]):
            nearest = look_at(
                scene.blocks, body_run(scene, worlds, world, word, bit), x, y, nearest
            )
    return nearest


@routine
def gap_at(scene: Scene, worlds: Worlds, world: int, x: float, y: float) -> float:
    """The gap between a robot here and the nearest outline: negative where they overlap."""
    if not (0 <= x <= scene.width and 0 <= y <= scene.height):
        return -scene.radius
    return float(smallest(look(scene, worlds, world, x, y)) - scene.radius)


@routine
def is_buried(scene: Scene, worlds: Worlds, world: int, x: float, y: float) -> bool:
    """Whether a point lies inside a solid. It reads every wall, so ask this last."""
    across, along = slabs_at(scene, worlds, world, x, y)
    for word in words_of(across, along):
        for bit in set_bits(across[word] & along[word]):
            first, last, dx, dy = body_run(scene, worlds, world, word, bit)
            if _solids_holding(scene, first, last, x - dx, y - dy) > 0:
                return True
    border = -1  # it runs clockwise
    return _solids_holding(scene, uint64(0), uint64(scene.wall_blocks), x, y) > border


@inline
def would_cover(scene: Scene, body: int, dx: Offset, dy: Offset, x: float, y: float) -> bool:
    """Whether a body at this offset would overlap a robot at (x, y)."""
    shape = scene.bodies[body]
    if not holds(body_box(shape, dx, dy, scene.radius), x, y):
        return False
    first, last = uint64(shape.first), uint64(shape.last)
    touches = bits(look_at(scene.blocks, (first, last, dx, dy), x, y, full(FAR)) < scene.radius)
    return bool(touches or _solids_holding(scene, first, last, x - dx, y - dy) > 0)


@kernel
def measure_gaps(scene: Scene, worlds: Worlds, world: int, points: Array, gaps: Array) -> None:
    for i in range(len(points)):
        gaps[i] = gap_at(scene, worlds, world, points[i, 0], points[i, 1])


@kernel
def robot_fits(scene: Scene, worlds: Worlds, world: int, x: float, y: float) -> bool:
    return gap_at(scene, worlds, world, x, y) >= 0 and not is_buried(scene, worlds, world, x, y)


@kernel
def on_floor(scene: Scene, x: float, y: float) -> bool:
    """Whether a robot that fits at a point stands on the scene's floor there."""
    floor = scene.floor
    row, column = (y - floor.bottom) / floor.cell, (x - floor.left) / floor.cell
    rows, columns = floor.cells.shape
    return 0 <= row < rows and 0 <= column < columns and bool(floor.cells[int(row), int(column)])


@kernel
def mark_floor(scene: Scene, points: Array, marks: Array) -> None:
    for i in range(len(points)):
        marks[i] = on_floor(scene, points[i, 0], points[i, 1])


@inline
def random_point(scene: Scene, chance: rng.Key) -> tuple[float, float]:
    """Uniform over the box round the floor. Ask `on_floor` next."""
    floor = scene.floor
    x, y = rng.uniform(chance) * floor.width, rng.second_uniform(chance) * floor.height
    return floor.left + x, floor.bottom + y


@kernel
def random_place(scene: Scene, worlds: Worlds, world: int, key: rng.Key) -> tuple[float, float]:
    """A point of the floor where the robot fits, or NaNs if none is found."""
    for attempt in range(PLACES_TRIED):
        x, y = random_point(scene, rng.draw(key, 2 * attempt))
        if on_floor(scene, x, y) and robot_fits(scene, worlds, world, x, y):
            return x, y
    return math.nan, math.nan


@inline
def wall_run(scene: Scene, x: float, y: float) -> Run:
    cell = cell_of(scene, x, y)
    first, last = scene.cell_starts[cell], scene.cell_starts[cell + uint64(1)]
    return uint64(first), uint64(last), UNMOVED, UNMOVED


@inline
def slabs_at(scene: Scene, worlds: Worlds, world: int, x: float, y: float) -> tuple[Array, Array]:
    """The bodies that may be within reach of a point are those in both these bit sets."""
    row = uint64(index_of(worlds, world))
    column, line = uint64(slab_of(worlds, x, scene.width)), uint64(slab_of(worlds, y, scene.height))
    return worlds.slabs[row, 0, column], worlds.slabs[row, 1, line]


@inline
def words_of(across: Array, along: Array) -> range:
    """Those that are in use in both."""
    first = len(along) - min(across[FROM_BACK], along[FROM_BACK])
    return range(uint64(first), uint64(min(across[FROM_FRONT], along[FROM_FRONT])))


@inline
def body_run(scene: Scene, worlds: Worlds, world: int, word: int, bit: int) -> Run:
    """Of the body that a bit of a bit set stands for."""
    row, body = uint64(world), uint64(64 * (int64(word) - FIRST_WORD) + bit)
    shape, offsets = scene.bodies[body], worlds.offsets
    return (
        uint64(shape.first),
        uint64(shape.last),
        offsets[row, body, 0],
        offsets[row, body, 1],
    )


@inline
def look_at(blocks: Array, run: Run, x: float, y: float, nearest: Float8) -> Float8:
    block, last, dx, dy = run
    while block < last:
        nearest = minimum(nearest, distances_to(block_at(blocks, block, dx, dy), x, y))
        block = following(block)
    return nearest


@inline
def _solids_holding(scene: Scene, first: int, last: int, x: float, y: float) -> int:
    solids = 0
    for block in range(first, last):
        solids += winding(scene.blocks, block, x, y)
    return solids
