"""The geometry that a simulation runs in, and the indexes that find what is near a point.

A `Scene` is shared by all envs and never changes. Fixed walls are listed in a grid. Movable
*bodies* differ from env to env, so each has a row of `Variants`: an offset for each body, and
bit sets that say which bodies touch each vertical and each horizontal slab of the arena. Where
bodies never stray more than the scene's `slack`, all envs share the original world's bit sets.
"""

import math
from typing import NamedTuple

import numpy as np

from gym_robust_nav._native import Array, inline, int64, kernel, routine
from gym_robust_nav._native.memory import copy_array
from gym_robust_nav._native.vectors import WIDTH
from gym_robust_nav.geometry.boxes import Offset, body_box
from gym_robust_nav.geometry.capsules import (
    ID,
    RADIUS,
    X,
    Y,
    new_blocks,
    ring_capsules,
)
from gym_robust_nav.geometry.grid import Grid, bin_of, build_grid

BORDER = 4  # the first walls are the arena's sides
_OWN_SLABS, _SHARED_SLABS = 32, 128  # along each axis
# A slab starts with how many of its words are used from the back and from the front, so that a
# search among thousands of bodies skips the empty ends.
FROM_BACK, FROM_FRONT, FIRST_WORD = range(3)
# Rows of `Variants`: the original world, a new layout in the making, then one for each env.
HOME, DRAFT, FIRST_ENV = range(3)
_MANY_WALLS = 5_000

BOX = [("left", "f4"), ("bottom", "f4"), ("right", "f4"), ("top", "f4")]
BODY = np.dtype(
    [
        *BOX,
        ("x", "f4"),  # its centre, before any offset
        ("y", "f4"),
        ("first", "i8"),  # its blocks
        ("last", "i8"),
        ("capsules", "i8"),
    ]
)


Span = tuple[int, int]  # the first slab, and the one after the last


class Floor(NamedTuple):
    """The part of the arena where random starts and targets may lie: a raster over a box."""

    left: float
    bottom: float
    width: float
    height: float
    cell: float  # the side of one
    cells: Array  # bool [row, column]


def whole_arena(width: float, height: float) -> Floor:
    """The floor that rules nothing out."""
    width, height = float(width), float(height)
    return Floor(0.0, 0.0, width, height, 2 * max(width, height), np.ones((1, 1), bool))


class Scene(NamedTuple):
    width: float
    height: float
    per_width: float  # These two are their inverses, since dividing is slow.
    per_height: float
    radius: float  # the robot's
    reach: float  # the indexes find everything this near to a point
    slack: float  # and every body that might be, when each has moved this far; or 0
    rounding: float  # the most that float32 adds to a measured gap
    cells_per_unit: float
    columns: int
    wall_blocks: int  # the first blocks hold each wall capsule once, in order
    walls: int  # how many wall capsules there are
    cell_starts: Array  # uint32 [cell + 1]: the blocks of a cell lie between two entries
    blocks: Array  # float32 [block, field, slot]: the walls, then the bodies, then the cells
    bodies: Array  # BODY [body]
    floor: Floor
    sight: Grid  # It serves fans of rays, which reach far, and leaves out edges that face away.


class Shapes(NamedTuple):
    """Capsules that a task's own functions put into each variant. They have no index."""

    blocks: Array  # float32 [variant, block, field, slot]
    counts: Array  # int64 [variant]
    memory: Array  # float64 [variant, number], for whatever else those functions must remember


class Variants(NamedTuple):
    offsets: Array  # float32 [variant, body, xy]
    slabs: Array  # int64 [variant, axis, slab, word]
    shapes: Shapes | None = None


def border_capsules(width: float, height: float) -> Array:
    """Clockwise, because the solid is outside."""
    corners = np.array([(0, 0), (0, height), (width, height), (width, 0)], float)
    return ring_capsules(corners, np.roll(corners, -1, axis=0))


def build_scene(
    size: tuple[float, float],
    walls: Array,
    bodies: list[Array],
    centres: Array,
    radius: float,
    reach: float,
    slack: float,
    sight: tuple[float, float] | None = None,
) -> Scene:
    """Index the capsule tables of the walls and of each body, inside a border.

    For a fan of rays, `sight` is how far they reach, and how far off centre they start.
    """
    width, height = size
    walls = np.concatenate([border_capsules(width, height), walls])
    walls[:, ID] = np.arange(len(walls))

    # Small cells hold fewer walls each, but list every wall more often.
    side = reach * (0.5 if len(walls) < _MANY_WALLS else 1)
    tables = [walls, *bodies]
    sizes = np.array([len(table) for table in tables])
    starts = np.concatenate([[0], np.cumsum(-(-sizes // WIDTH))])
    near = build_grid(size, walls, side, reach, math.inf, starts[-1])
    slots = np.repeat(starts[:-1] * WIDTH - (np.cumsum(sizes) - sizes), sizes)
    slots += np.arange(len(slots))
    near.blocks[slots // WIDTH, :, slots % WIDTH] = np.concatenate(tables)
    side = (sight[0] if sight else 0) * (0.25 if len(walls) < 4 * _MANY_WALLS else 1)

    records = np.zeros(len(bodies), BODY)
    if bodies:
        records["x"], records["y"] = np.transpose(centres)
        records["first"], records["last"] = starts[1:-1], starts[2:]
        records["capsules"] = sizes[1:]
        _measure_boxes(np.concatenate(bodies), records)
    return Scene(
        width=float(width),
        height=float(height),
        per_width=1 / float(width),
        per_height=1 / float(height),
        radius=float(radius),
        reach=float(reach),
        slack=float(slack),
        rounding=1e-6 * max(width, height, reach),
        cells_per_unit=near.cells_per_unit,
        columns=near.columns,
        wall_blocks=int(starts[1]),
        walls=len(walls),
        cell_starts=near.cell_starts,
        blocks=near.blocks,
        bodies=records,
        floor=whole_arena(width, height),
        sight=build_grid(size, walls, side, *sight, 0) if sight else near,
    )


def build_variants(scene: Scene, envs: int) -> Variants:
    """Rows for the original world and for each env. Rows that stay unused cost no memory."""
    bodies = len(scene.bodies)
    indexes, slabs = (0, _SHARED_SLABS) if scene.slack or not bodies else (envs, _OWN_SLABS)
    variants = Variants(
        np.zeros((FIRST_ENV + envs, bodies, 2), np.float32),
        np.zeros((FIRST_ENV + indexes, 2, slabs, FIRST_WORD + -(-bodies // 64)), np.int64),
    )
    _index_home(scene, variants)
    return variants


def new_shapes(variants: Variants, capsules: int, memory: int) -> Shapes:
    rows = len(variants.offsets)
    blocks = new_blocks(rows, -(-capsules // WIDTH))
    return Shapes(blocks, np.zeros(rows, np.int64), np.zeros((rows, memory)))


def without_bodies(variants: Variants) -> Variants:
    """An original world in which queries find only the walls."""
    return Variants(variants.offsets[:1], np.zeros_like(variants.slabs[:1]))


def _measure_boxes(capsules: Array, bodies: Array) -> None:
    firsts = np.cumsum(bodies["capsules"]) - bodies["capsules"]
    corners, radii = capsules[:, [X, Y]], capsules[:, [RADIUS]]
    bodies["left"], bodies["bottom"] = np.minimum.reduceat(corners - radii, firsts).T
    bodies["right"], bodies["top"] = np.maximum.reduceat(corners + radii, firsts).T


@kernel
def _index_home(scene: Scene, variants: Variants) -> None:
    for body in range(len(scene.bodies)):
        toggle_body(scene, variants, int64(HOME), body)


@routine
def toggle_body(scene: Scene, variants: Variants, variant: int, body: int) -> None:
    """Enter a body in the slabs within reach of it, or take it out again."""
    if index_of(variants, variant) == variant:
        spans = _spans(scene, variants, variant, body)
        for axis in range(2):
            _toggle(variants, variant, axis, body, spans[axis][0], spans[axis][1])


@inline
def move_body(
    scene: Scene, variants: Variants, variant: int, body: int, dx: Offset, dy: Offset
) -> None:
    """Give a body a new offset. Only the slabs at either end of its spans change."""
    indexed = index_of(variants, variant) == variant
    before = _spans(scene, variants, variant, body) if indexed else ((0, 0), (0, 0))
    variants.offsets[variant, body, 0], variants.offsets[variant, body, 1] = dx, dy
    if indexed:
        after = _spans(scene, variants, variant, body)
        for axis in range(2):
            for end in range(2):
                old, new = before[axis][end], after[axis][end]
                _toggle(variants, variant, axis, body, min(old, new), max(old, new))


@inline
def _spans(scene: Scene, variants: Variants, variant: int, body: int) -> tuple[Span, Span]:
    """The slabs within reach of a body, along each axis."""
    dx, dy = variants.offsets[variant, body, 0], variants.offsets[variant, body, 1]
    box = body_box(scene.bodies[body], dx, dy, max(scene.reach, scene.sight.reach) + scene.slack)
    left, right = box.left * scene.per_width, box.right * scene.per_width
    bottom, top = box.bottom * scene.per_height, box.top * scene.per_height
    return (
        (slab_of(variants, left), slab_of(variants, right) + 1),
        (slab_of(variants, bottom), slab_of(variants, top) + 1),
    )


@inline
def _toggle(variants: Variants, variant: int, axis: int, body: int, first: int, last: int) -> None:
    word = FIRST_WORD + (body >> 6)
    for slab in range(first, last):
        row = variants.slabs[variant, axis, slab]
        row[word] ^= 1 << (body & 63)
        row[FROM_BACK] = max(row[FROM_BACK], len(row) - word)
        row[FROM_FRONT] = max(row[FROM_FRONT], word + 1)


@routine
def copy_variant(variants: Variants, source: int, variant: int) -> None:
    _copy_shapes(variants.shapes, source, variant)
    copy_array(variants.offsets[source], variants.offsets[variant])
    if index_of(variants, variant) == variant:
        copy_array(variants.slabs[index_of(variants, source)], variants.slabs[variant])


@inline
def index_of(variants: Variants, variant: int) -> int:
    """The row of bit sets that serves a world."""
    return variant if variant < len(variants.slabs) else HOME


@inline
def _copy_shapes(shapes: Shapes | None, source: int, target: int) -> None:
    if shapes is not None:
        shapes.counts[target], used = shapes.counts[source], -(-shapes.counts[source] // WIDTH)
        copy_array(shapes.blocks[source, :used], shapes.blocks[target])
        copy_array(shapes.memory[source], shapes.memory[target])


@inline
def slab_of(variants: Variants, share: float) -> int:
    """For a place that is given as a share of the arena's width or height."""
    slabs = variants.slabs.shape[2]
    return bin_of(share * slabs, slabs)
