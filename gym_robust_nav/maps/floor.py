"""Finds the floor: the one connected region of a map where random starts and targets lie.

A map often has others: the margin round a building, the inside of a hollow rock, a sealed room.
"""

import math
from typing import NamedTuple

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.geometry.queries import measure_gaps
from gym_robust_nav.geometry.scene import HOME, Floor, build_variants, whole_arena, without_bodies
from gym_robust_nav.maps.base import BaseMap
from gym_robust_nav.maps.raster import bounding_box, covered, open_box
from gym_robust_nav.maps.regions import floor_label

_FINEST, _COARSEST = 1 / 8, 1 / 2  # a cell's side in robot radii, where the next line allows it
_USUAL_CELLS, _MAX_CELLS = 500**2, 3_000**2
_CELLS_AT_ONCE = 1 << 18
_SPARSE = 1 / 16  # of the arena: in a floor with a smaller box, starts are drawn from that box


class _Grid(NamedTuple):
    left: float
    bottom: float
    cell: float
    xs: Array  # the centres of the columns
    ys: Array  # and of the rows


def find_floor(arena: BaseMap, radius: float) -> Floor:
    """The floor for a robot of this radius.

    It is the region of the map's start, or else of its target, or else of its frame's origin. If
    none of those is free, `floor_label` chooses.
    """
    if not (arena.walls or arena.obstacles or arena.outskirts):
        return whole_arena(*arena.size)
    from scipy import ndimage

    grid = _grid_over(arena, radius)
    # With this much room at two neighbouring centres, the robot can move from one to the other.
    room = max(math.hypot(radius, grid.cell / 2), 0.71 * grid.cell)
    between_walls, free = _free_cells(arena, grid, radius, room)
    labels, count = ndimage.label(free)
    if count == 0:
        return whole_arena(*arena.size)
    origin = arena.frame and tuple(arena.from_frame((0, 0)))
    known = (place for place in (arena.start, arena.target, origin) if place)
    found = (_label_near(labels, grid, place, max(radius, grid.cell)) for place in known)
    label = next(filter(None, found), 0) or floor_label(labels, math.ceil(room / grid.cell))
    cells = own = labels == label
    if arena.obstacles:  # they move, so the ground under them is floor too
        rooms = ndimage.label(between_walls)[0]
        cells = rooms == rooms.flat[own.argmax()]
    elsewhere = (between_walls & ~cells) | (free & ~own)
    # The robot also fits in parts of the cells round the free ones.
    cells = ndimage.maximum_filter(cells, 3) & ~ndimage.maximum_filter(elsewhere, 5) | own
    if arena.outskirts:
        (width, height), band = arena.size, arena.outskirts
        cells &= np.outer(
            (band < grid.ys) & (grid.ys < height - band),
            (band < grid.xs) & (grid.xs < width - band),
        )
    return _as_floor(arena, grid, cells, is_all=not (arena.outskirts or elsewhere.any()))


def _grid_over(arena: BaseMap, radius: float) -> _Grid:
    low, high = np.zeros(2), np.array(arena.size)
    if high.prod() > _MAX_CELLS * (_COARSEST * radius) ** 2:
        low, high = open_box(arena.size, arena.walls)
    extent = high - low
    cell = np.clip(math.sqrt(extent.prod() / _USUAL_CELLS), _FINEST * radius, _COARSEST * radius)
    cell = float(max(cell, math.sqrt(extent.prod() / _MAX_CELLS), extent.max() / _MAX_CELLS))
    xs, ys = (low[i] + (np.arange(math.ceil(extent[i] / cell)) + 0.5) * cell for i in range(2))
    return _Grid(float(low[0]), float(low[1]), cell, xs, ys)


def _free_cells(arena: BaseMap, grid: _Grid, radius: float, room: float) -> tuple[Array, Array]:
    """The cells whose centres are `room` away from the walls, and those that are from any solid."""
    scene = arena.scene(radius, 2 * room)
    variants, shape = build_variants(scene, 0), (len(grid.ys), len(grid.xs))
    bands = np.array_split(grid.ys, min(math.prod(shape) // _CELLS_AT_ONCE + 1, len(grid.ys)))
    free, found = np.ones(shape, bool), list[Array]()
    for solids, variant in (arena.walls, without_bodies(variants)), (arena.obstacles, variants):
        if solids or not found:
            roomy = []
            for ys in bands:
                points = np.stack(np.meshgrid(grid.xs, ys), axis=-1).reshape(-1, 2)
                gaps = np.empty(len(points))
                measure_gaps(scene, variant, HOME, points, gaps)
                roomy.append(gaps >= room - radius)
            buried = covered(solids, (grid.left, grid.bottom), grid.cell, *shape)
            free = free & np.concatenate(roomy).reshape(shape) & ~buried
        found.append(free)
    return found[0], found[1]


def _label_near(labels: Array, grid: _Grid, place: tuple[float, ...], reach: float) -> int:
    """The region of the nearest free cell within reach of a place, or 0."""
    dx, dy = grid.xs - place[0], grid.ys - place[1]
    rows, columns = np.abs(dy) < reach, np.abs(dx) < reach
    near, distances = labels[np.ix_(rows, columns)], np.hypot(dy[rows, None], dx[columns])
    usable = (near > 0) & (distances < reach)
    return int(near[usable][distances[usable].argmin()]) if usable.any() else 0


def _as_floor(arena: BaseMap, grid: _Grid, cells: Array, is_all: bool) -> Floor:
    """Draws range over the whole arena where they can, so that the floor only rejects some."""
    left, bottom, right, top = bounding_box(cells)
    width, height = (right - left) * grid.cell, (top - bottom) * grid.cell
    is_sparse = width * height < _SPARSE * math.prod(arena.size)
    if is_all and not is_sparse:
        return whole_arena(*arena.size)
    if not is_sparse and grid.left == grid.bottom == 0:
        return Floor(0.0, 0.0, *arena.size, grid.cell, cells)
    x, y = grid.left + left * grid.cell, grid.bottom + bottom * grid.cell
    return Floor(x, y, width, height, grid.cell, cells[bottom:top, left:right].copy())
