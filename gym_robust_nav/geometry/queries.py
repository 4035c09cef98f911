"""What a robot asks of its world: what is near, and does it fit here?"""

import math
from typing import Any

import numpy as np

from gym_robust_nav import rng
from gym_robust_nav._native import Array, inline, int64, kernel, routine, uint64
from gym_robust_nav._native.instructions import following
from gym_robust_nav._native.loops import set_bits
from gym_robust_nav._native.vectors import WIDTH, Float8, bits, full, minimum, smallest
from gym_robust_nav.geometry.boxes import Offset, body_box, holds
from gym_robust_nav.geometry.capsules import FAR, block_at, distances_to, winding
from gym_robust_nav.geometry.grid import cell_of
from gym_robust_nav.geometry.scene import (
    FIRST_WORD,
    FROM_BACK,
    FROM_FRONT,
    Scene,
    Shapes,
    Variants,
    index_of,
    slab_of,
)

UNMOVED = np.float32(-0.0)  # the offset of a wall: adding this zero takes no instruction
PLACES_TRIED = 200_000  # for a random start
Run = tuple[Any, Any, Offset, Offset]  # blocks from the first to before the second, and their shift


@inline
def fold_nearby(
    visit: Any, result: Any, context: Any, scene: Scene, variants: Variants, variant: int, x: float,
    y: float,
) -> Any:  # fmt: skip
    """Call `result = visit(result, context, blocks, run)` for all within reach of a point."""
    result = visit(result, context, scene.blocks, wall_run(scene, x, y))
    return fold_movable(visit, result, context, scene, variants, variant, x, y)


@routine
def gap_at(scene: Scene, variants: Variants, variant: int, x: float, y: float) -> float:
    """The gap between a robot here and the nearest outline: negative where they overlap."""
    if not (0 <= x <= scene.width and 0 <= y <= scene.height):
        return -scene.radius
    nearest = fold_nearby(
        nearer_outlines, full(scene.reach), (x, y), scene, variants, variant, x, y
    )
    return float(smallest(nearest) - scene.radius)


@routine
def is_buried(scene: Scene, variants: Variants, variant: int, x: float, y: float) -> bool:
    """Whether a point lies inside a solid. It reads every wall, so ask this last."""
    if fold_movable(_holds, False, (x, y), scene, variants, variant, x, y):
        return True
    border = -1  # It runs clockwise.
    return _solids_holding(scene.blocks, uint64(0), uint64(scene.wall_blocks), x, y) > border


@inline
def fold_movable(
    visit: Any, result: Any, context: Any, scene: Scene, variants: Variants, variant: int, x: float,
    y: float,
) -> Any:  # fmt: skip
    row, offsets = uint64(variant), variants.offsets
    column, line = slab_of(variants, x * scene.per_width), slab_of(variants, y * scene.per_height)
    slabs = variants.slabs[uint64(index_of(variants, variant))]
    across, along = slabs[0, uint64(column)], slabs[1, uint64(line)]
    # The bodies that may be within reach are those in both bit sets.
    first = len(along) - min(across[FROM_BACK], along[FROM_BACK])
    for word in range(uint64(first), uint64(min(across[FROM_FRONT], along[FROM_FRONT]))):
        for bit in set_bits(across[word] & along[word]):
            body = uint64(64 * (int64(word) - FIRST_WORD) + bit)
            shape, dx, dy = scene.bodies[body], offsets[row, body, 0], offsets[row, body, 1]
            run = uint64(shape.first), uint64(shape.last), dx, dy
            result = visit(result, context, scene.blocks, run)
    return _fold_shapes(visit, result, context, variants.shapes, row)


@inline
def _fold_shapes(visit: Any, result: Any, context: Any, shapes: Shapes | None, row: int) -> Any:
    if shapes is None:
        return result
    run = uint64(0), uint64((shapes.counts[row] + WIDTH - 1) // WIDTH), UNMOVED, UNMOVED
    return visit(result, context, shapes.blocks[row], run)


@inline
def would_cover(scene: Scene, body: int, dx: Offset, dy: Offset, x: float, y: float) -> bool:
    """Whether a body at this offset would overlap a robot at (x, y)."""
    shape = scene.bodies[body]
    if not holds(body_box(shape, dx, dy, scene.radius), x, y):
        return False
    run = uint64(shape.first), uint64(shape.last), dx, dy
    touches = bits(nearer_outlines(full(FAR), (x, y), scene.blocks, run) < scene.radius)
    return _holds(touches != 0, (x, y), scene.blocks, run)


@kernel
def measure_gaps(
    scene: Scene, variants: Variants, variant: int, points: Array, gaps: Array
) -> None:
    for i in range(len(points)):
        gaps[i] = gap_at(scene, variants, variant, points[i, 0], points[i, 1])


@kernel
def robot_fits(scene: Scene, variants: Variants, variant: int, x: float, y: float) -> bool:
    return gap_at(scene, variants, variant, x, y) >= 0 and not is_buried(
        scene, variants, variant, x, y
    )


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
def random_place(
    scene: Scene, variants: Variants, variant: int, key: rng.Key
) -> tuple[float, float]:
    """A point of the floor where the robot fits, or NaNs if none is found."""
    for attempt in range(PLACES_TRIED):
        x, y = random_point(scene, rng.draw(key, 2 * attempt))
        if on_floor(scene, x, y) and robot_fits(scene, variants, variant, x, y):
            return x, y
    return math.nan, math.nan


@inline
def wall_run(scene: Scene, x: float, y: float) -> Run:
    cell = cell_of(scene, x, y)
    first, last = scene.cell_starts[cell], scene.cell_starts[cell + uint64(1)]
    return uint64(first), uint64(last), UNMOVED, UNMOVED


@inline
def nearer_outlines(nearest: Float8, point: tuple[Any, Any], blocks: Array, run: Run) -> Float8:
    """Lower some distances to those from a point to the outlines of a run."""
    block, last, dx, dy = run
    while block < last:
        nearest = minimum(nearest, distances_to(block_at(blocks, block, dx, dy), *point))
        block = following(block)
    return nearest


@inline
def _holds(held: bool, point: tuple[float, float], blocks: Array, run: Run) -> bool:
    first, last, dx, dy = run
    return held or _solids_holding(blocks, first, last, point[0] - dx, point[1] - dy) > 0


@inline
def _solids_holding(blocks: Array, first: int, last: int, x: float, y: float) -> int:
    solids = 0
    for block in range(first, last):
        solids += winding(blocks, block, x, y)
    return solids
