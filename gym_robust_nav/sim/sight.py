"""Casts the rays of a batch of robots at the solids.

One loop lists the capsules that each robot might see, and another casts at them. In a single
loop, every wrong guess at how many there are would stall the processor for twice as long.
"""

from typing import Any

import numpy as np

from gym_robust_nav.jit import Array, inline, int64, routine, uint64
from gym_robust_nav.sim import task
from gym_robust_nav.sim.capsules import (
    FAR,
    block_at,
    capsule_at,
    cast,
    distances_to,
    in_line,
    in_wedge,
    squared_distances,
)
from gym_robust_nav.sim.patches import patch_run, sources_of
from gym_robust_nav.sim.queries import Run, body_run, slabs_at, wall_run, words_of
from gym_robust_nav.sim.simd.arrays import load, on_stack, smallest_of_rows, store
from gym_robust_nav.sim.simd.instructions import count_bits, following, rarely
from gym_robust_nav.sim.simd.loops import among, set_bits
from gym_robust_nav.sim.simd.squads import member_at, squad_at
from gym_robust_nav.sim.simd.vectors import WIDTH, Float8, bits, full, minimum, where
from gym_robust_nav.sim.state import BATCH, State, batch_rows

_FEW = 5  # capsules: casting at so many is quicker than sorting them out
_SIGHTING = np.dtype(
    [
        ("robot", "u4"),
        ("block", "u4"),
        ("dx", "f4"),  # the block's shift
        ("dy", "f4"),
        ("slots", "u4"),  # a bit for each capsule
        ("copied", "u4"),  # whether the block is in a patch
    ]
)
_new_sightings = on_stack((2 * BATCH,), _SIGHTING)


@inline
def cast_rays(state: State, first: int, last: int, lengths: Array) -> None:
    """Write the rays' lengths to `batch_rows`, for robots that are `stepping`; renew leeways."""
    scene, worlds = state.scene, state.worlds
    nearest, sightings, count = batch_rows(), _new_sightings(), 0
    for i in among(state.robots, first, last).stepping:
        robot = member_at(state.robots, i)
        store(full(FAR), lengths, i % BATCH)
        seen = full(scene.reach), count
        run = patch_run(state.patches, i, robot)
        if run[0] < run[1]:
            seen = _spot(state, i, True, run, seen, sightings, lengths)
        else:
            run = wall_run(scene, robot.x, robot.y)
            seen = _spot(state, i, False, run, seen, sightings, lengths)
            across, along = slabs_at(scene, worlds, robot.world, robot.x, robot.y)
            for word in words_of(across, along):
                for bit in set_bits(across[word] & along[word]):
                    run = body_run(scene, worlds, robot.world, word, bit)
                    seen = _spot(state, i, False, run, seen, sightings, lengths)
        store(seen[0], nearest, i % BATCH)
        count = seen[1]
    sources = sources_of(state.patches, scene)
    _trace(state.rules, scene.rounding, sources, state.robots, sightings[:count], lengths)
    for at in range(first, last, WIDTH):
        robots = squad_at(state.robots, at)
        gaps = smallest_of_rows(nearest, at % BATCH) - scene.radius
        robots.leeway = where(robots.stepping, gaps, robots.leeway)


@inline
def _spot(
    state: State,
    index: int,
    copied: bool,
    run: Run,
    seen: tuple[Float8, int],
    sightings: Array,
    lengths: Array,
) -> tuple[Float8, int]:
    """`seen` is the distances to the nearest outlines so far, and the number of sightings."""
    scene, robot, (nearest, count) = state.scene, member_at(state.robots, index), seen
    sources, rays = sources_of(state.patches, scene), task.rays_of(state.rules, robot)
    block, last, dx, dy = run
    x, y = np.float32(robot.x), np.float32(robot.y)
    while block < last:
        if rarely(count == len(sightings)):
            _trace(state.rules, scene.rounding, sources, state.robots, sightings, lengths)
            count = 0
        capsules = block_at(sources[1] if copied else sources[0], block, dx, dy)
        nearest = minimum(nearest, distances_to(capsules, x, y))
        limit = capsules.radius + rays.reach
        slots = bits(squared_distances(capsules, x, y) < limit * limit)
        slots &= in_wedge(capsules, x, y, rays.wedge, rays.girth + scene.rounding)
        sighting = sightings[uint64(count)]
        sighting.robot, sighting.block, sighting.copied = index, block, copied
        sighting.dx, sighting.dy, sighting.slots = dx, dy, slots
        count += slots != 0
        block = following(block)
    return nearest, count


@routine
def _trace(
    rules: Any,
    rounding: float,
    sources: tuple[Array, Array],
    robots: Array,
    sightings: Array,
    lengths: Array,
) -> None:
    for i in range(len(sightings)):
        sighting = sightings[i]
        robot, row = member_at(robots, sighting.robot), sighting.robot % BATCH
        source = sources[1] if sighting.copied else sources[0]
        rays, shortest = task.rays_of(rules, robot), load(lengths, row)
        x, y, slots = np.float32(robot.x), np.float32(robot.y), int64(sighting.slots)
        if rays.girth == 0 and rarely(count_bits(slots) > _FEW):
            capsules = block_at(source, sighting.block, sighting.dx, sighting.dy)
            slots &= in_line(capsules, x, y, rays, rounding)
        for slot in set_bits(slots):
            capsule = capsule_at(source, sighting.block, slot, sighting.dx, sighting.dy)
            shortest = minimum(shortest, cast(capsule, x, y, rays))
        store(shortest, lengths, row)
