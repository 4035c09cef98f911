"""A slow robot's copy of the capsules around it, which lasts until it has strayed.

Searching the indexes is a chain of branches that the processor cannot foresee. Testing a block
or two of copies has none, and gives exactly the same answers.
"""

from gym_robust_nav.jit import Array, Record, inline, uint64
from gym_robust_nav.sim.capsules import FAR, RADIUS, Rays, X, Y, block_at, squared_distances
from gym_robust_nav.sim.queries import (
    UNMOVED,
    Run,
    Seen,
    body_run,
    look,
    look_at,
    nothing_seen,
    slabs_at,
    wall_run,
    words_of,
)
from gym_robust_nav.sim.scene import Scene
from gym_robust_nav.sim.simd import (
    WIDTH,
    bits,
    following,
    full,
    lowest_bit,
    prefetch,
    store,
)
from gym_robust_nav.sim.state import State

SKIN = 12.0  # how far the robot may stray; the scene's reach includes this, and one more move
_CACHED_LANES = 2_048


@inline
def look_nearby(
    state: State,
    index: int,
    robot: Record,
    x: float,
    y: float,
    rays: Rays | None,
) -> Seen:
    """Like `look`, from the robot's place or from one move away."""
    scene, patch = state.scene, state.patches[uint64(index)]
    strayed_x, strayed_y = robot.x - robot.patch_x, robot.y - robot.patch_y
    if not strayed_x * strayed_x + strayed_y * strayed_y < SKIN * SKIN:
        _refill(state, robot, patch)
    if robot.patch_blocks > len(patch):  # too crowded to copy
        return look(scene, state.worlds, robot.world, x, y, rays)
    run = uint64(0), uint64(robot.patch_blocks), UNMOVED, UNMOVED
    return look_at(scene, patch, run, x, y, rays, nothing_seen(scene))


@inline
def expect_look(state: State, index: int) -> None:
    """With many lanes, a patch has left the cache since its last use."""
    if len(state.patches) > _CACHED_LANES:
        prefetch(state.patches[uint64(index)], 8)


@inline
def _refill(state: State, robot: Record, patch: Array) -> None:
    scene, x, y = state.scene, robot.x, robot.y
    for block in range(len(patch)):
        store(full(FAR), patch, block, X)
    count = _copy_near(scene, wall_run(scene, x, y), x, y, patch, 0)
    across, along = slabs_at(scene, state.worlds, robot.world, x, y)
    for word in words_of(along):
        near = across[word] & along[word]
        while near:
            run = body_run(scene, state.worlds, robot.world, word, near)
            count = _copy_near(scene, run, x, y, patch, count)
            near &= near - 1
    robot.patch_x, robot.patch_y = x, y
    robot.patch_blocks = min(max(count + WIDTH - 1, WIDTH) // WIDTH, len(patch) + 1)


@inline
def _copy_near(scene: Scene, run: Run, x: float, y: float, patch: Array, count: int) -> int:
    block, last, dx, dy = run
    while block < last:
        capsules = block_at(scene.blocks, block, dx, dy)
        limit = capsules.radius + scene.reach
        near = bits(squared_distances(capsules, x, y) < limit * limit)
        while near:
            slot = uint64(lowest_bit(near))
            to_block, to_slot = uint64(min(count >> 3, len(patch) - 1)), uint64(count & 7)
            for field in range(RADIUS + 1):
                patch[to_block, field, to_slot] = scene.blocks[block, field, slot]
            patch[to_block, X, to_slot] += dx
            patch[to_block, Y, to_slot] += dy
            count += 1
            near &= near - 1
        block = following(block)
    return count
