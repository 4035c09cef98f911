"""Whether the robot can slide along a line or an arc that may graze the solids."""

import math
from typing import NamedTuple

import numpy as np

from gym_robust_nav._native import Array, inline, routine
from gym_robust_nav._native.vectors import WIDTH, bits
from gym_robust_nav.geometry.boxes import capsule_box
from gym_robust_nav.geometry.capsules import Capsule, block_at, closest_approach
from gym_robust_nav.geometry.neighbours import list_bodies, list_walls, neighbour
from gym_robust_nav.geometry.paths.corners import Corner, touch
from gym_robust_nav.geometry.queries import UNMOVED, gap_at
from gym_robust_nav.geometry.scene import Scene, Shapes, Variants

_STRETCH = 6.0  # in robot radii, like the next: a long line is tested in parts, nearest first
_ARC_STEP = 0.1


class Space(NamedTuple):
    scene: Scene
    variants: Variants
    variant: int
    found: Array  # room for a list of neighbours


@routine
def is_line_free(space: Space, start: tuple[float, float], end: tuple[float, float]) -> bool:
    scene, variants, variant, found = space
    dx, dy = end[0] - start[0], end[1] - start[1]
    length = math.sqrt(dx * dx + dy * dy)
    parts = math.ceil(length / (_STRETCH * scene.radius))
    for part in range(parts):
        line = Capsule(
            np.float32(start[0] + dx * part / parts),
            np.float32(start[1] + dy * part / parts),
            np.float32(dx / length),
            np.float32(dy / length),
            np.float32(length / parts),
            np.float32(0),
        )
        count = list_walls(scene, capsule_box(line, 0.0), found)
        swept = capsule_box(line, scene.radius)
        count = list_bodies(scene, variants, variant, swept, len(scene.bodies), found, count)
        for entry in range(count):
            block, _, offset_x, offset_y = neighbour(variants, variant, found, entry)
            if _blocks(scene, line, block_at(scene.blocks, block, offset_x, offset_y)):
                return False
        if _meets_shapes(scene, line, variants.shapes, variant):
            return False
    return True


@inline
def _meets_shapes(scene: Scene, line: Capsule, shapes: Shapes | None, variant: int) -> bool:
    if shapes is not None:
        for block in range(-(-shapes.counts[variant] // WIDTH)):
            if _blocks(scene, line, block_at(shapes.blocks[variant], block, UNMOVED, UNMOVED)):
                return True
    return False


@inline
def _blocks(scene: Scene, line: Capsule, capsules: Capsule) -> bool:
    return bool(bits(closest_approach(line, capsules)[0] < scene.radius - _graze(scene)))


@routine
def is_arc_free(space: Space, corner: Corner, side: int, heading: float, turn: float) -> bool:
    """For a turn round a corner from a heading. Its two ends are not tested."""
    scene = space.scene
    parts = math.ceil(turn * corner.radius / (_ARC_STEP * scene.radius))
    for part in range(1, parts):
        angle = heading + side * turn * part / parts
        x, y = touch(corner, side, math.cos(angle), math.sin(angle))
        if gap_at(scene, space.variants, space.variant, x, y) < -_graze(scene):
            return False
    return True


@inline
def _graze(scene: Scene) -> float:
    """The overlap that is put down to float32 rounding."""
    return 1e-3 * scene.radius + 5e-7 * max(scene.width, scene.height)
