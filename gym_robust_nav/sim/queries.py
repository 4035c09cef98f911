"""What a robot asks of its world: does it fit here, and what do its rays meet?"""

import numpy as np

from gym_robust_nav.jit import Array, inline, kernel, routine
from gym_robust_nav.sim.capsules import (
    FAR,
    Rays,
    block_at,
    capsule_at,
    cast,
    squared_distances,
    winding,
)
from gym_robust_nav.sim.scene import Scene, Worlds, body_box, cell_of, holds, slab_of
from gym_robust_nav.sim.simd import Float8, bits, full, lowest_bit, minimum, smallest, sqrt

UNMOVED = np.float32(0)  # the offset of a wall


@inline
def collides(scene: Scene, worlds: Worlds, world: int, x: float, y: float) -> bool:
    """Whether a robot here would overlap the outline of a wall or a body."""
    cell = cell_of(scene, x, y)
    first, last = scene.cell_starts[cell], scene.cell_starts[cell + np.uint64(1)]
    if touches(scene, first, last, UNMOVED, UNMOVED, x, y):
        return True
    for word in range(worlds.slabs.shape[3]):
        near = _bodies_near(scene, worlds, world, word, x, y)
        while near:
            first, last, dx, dy = _body_blocks(scene, worlds, world, 64 * word + lowest_bit(near))
            if touches(scene, first, last, dx, dy, x, y):
                return True
            near &= near - 1
    return False


@inline
def look(
    scene: Scene, worlds: Worlds, world: int, x: float, y: float, rays: Rays, girth: float
) -> tuple[float, Float8]:
    """The gap around a robot here, and the lengths of its rays. Both are exact up to the reach."""
    cell = cell_of(scene, x, y)
    first, last = scene.cell_starts[cell], scene.cell_starts[cell + np.uint64(1)]
    seen = full(scene.reach), full(FAR)
    seen = _look_at(scene, (first, last, UNMOVED, UNMOVED), x, y, rays, girth, seen)
    for word in range(worlds.slabs.shape[3]):
        near = _bodies_near(scene, worlds, world, word, x, y)
        while near:
            blocks = _body_blocks(scene, worlds, world, 64 * word + lowest_bit(near))
            seen = _look_at(scene, blocks, x, y, rays, girth, seen)
            near &= near - 1
    return smallest(seen[0]) - scene.radius, seen[1]


@routine
def gap_at(scene: Scene, worlds: Worlds, world: int, x: float, y: float) -> float:
    """The gap between a robot here and the nearest outline: negative where they overlap."""
    if not (0 <= x <= scene.width and 0 <= y <= scene.height):
        return -scene.radius
    return look(scene, worlds, world, x, y, Rays(full(0), full(0), full(1), full(0)), 0.0)[0]


@routine
def is_buried(scene: Scene, worlds: Worlds, world: int, x: float, y: float) -> bool:
    """Whether a point lies inside a solid. It reads every wall, so ask this last."""
    for word in range(worlds.slabs.shape[3]):
        near = _bodies_near(scene, worlds, world, word, x, y)
        while near:
            first, last, dx, dy = _body_blocks(scene, worlds, world, 64 * word + lowest_bit(near))
            if _solids_holding(scene, first, last, dx, dy, x, y) > 0:
                return True
            near &= near - 1
    return in_wall(scene, x, y)


@routine
def in_wall(scene: Scene, x: float, y: float) -> bool:
    border = -1  # it runs clockwise
    return _solids_holding(scene, 0, scene.wall_blocks, UNMOVED, UNMOVED, x, y) > border


@routine
def would_cover(
    scene: Scene, body: int, dx: np.float32, dy: np.float32, x: float, y: float
) -> bool:
    """Whether a body at this offset would overlap a robot at (x, y)."""
    shape = scene.bodies[body]
    return holds(body_box(shape, dx, dy, scene.radius), x, y) and (
        touches(scene, shape.first, shape.last, dx, dy, x, y)
        or _solids_holding(scene, shape.first, shape.last, dx, dy, x, y) > 0
    )


@kernel
def measure_gaps(scene: Scene, worlds: Worlds, world: int, points: Array, gaps: Array) -> None:
    for i in range(len(points)):
        gaps[i] = gap_at(scene, worlds, world, points[i, 0], points[i, 1])


@kernel
def robot_fits(scene: Scene, worlds: Worlds, world: int, x: float, y: float) -> bool:
    return gap_at(scene, worlds, world, x, y) >= 0 and not is_buried(scene, worlds, world, x, y)


@inline
def touches(
    scene: Scene, first: int, last: int, dx: np.float32, dy: np.float32, x: float, y: float
) -> bool:
    """Whether a robot at (x, y) overlaps a capsule in a run of blocks."""
    for block in range(first, last):
        capsules = block_at(scene.blocks, block, dx, dy)
        limit = capsules.radius + scene.radius
        if bits(squared_distances(capsules, x, y) < limit * limit):
            return True
    return False


@inline
def _look_at(
    scene: Scene,
    blocks: tuple[int, int, np.float32, np.float32],
    x: float,
    y: float,
    rays: Rays,
    girth: float,
    seen: tuple[Float8, Float8],
) -> tuple[Float8, Float8]:
    first, last, dx, dy = blocks
    nearest, lengths = seen
    for block in range(first, last):
        capsules = block_at(scene.blocks, block, dx, dy)
        squared = squared_distances(capsules, x, y)
        nearest = minimum(nearest, sqrt(squared) - capsules.radius)
        limit = capsules.radius + scene.reach
        in_reach = bits(squared < limit * limit)
        while in_reach:
            capsule = capsule_at(scene.blocks, block, lowest_bit(in_reach), dx, dy)
            to_capsule = cast(capsule, np.float32(x), np.float32(y), rays, np.float32(girth))
            lengths = minimum(lengths, to_capsule)
            in_reach &= in_reach - 1
    return nearest, lengths


@inline
def _solids_holding(
    scene: Scene, first: int, last: int, dx: np.float32, dy: np.float32, x: float, y: float
) -> int:
    solids = 0
    for block in range(first, last):
        solids += winding(block_at(scene.blocks, block, dx, dy), np.float32(x), np.float32(y))
    return solids


@inline
def _bodies_near(scene: Scene, worlds: Worlds, world: int, word: int, x: float, y: float) -> int:
    row, at = np.uint64(world), np.uint64(word)
    column: int = worlds.slabs[row, 0, slab_of(x, scene.width), at]
    return column & int(worlds.slabs[row, 1, slab_of(y, scene.height), at])


@inline
def _body_blocks(
    scene: Scene, worlds: Worlds, world: int, body: int
) -> tuple[int, int, np.float32, np.float32]:
    row, at = np.uint64(world), np.uint64(body)
    shape = scene.bodies[at]
    return shape.first, shape.last, worlds.offsets[row, at, 0], worlds.offsets[row, at, 1]
