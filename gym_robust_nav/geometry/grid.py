"""Lists the walls that lie within reach of each cell of a grid."""

import math
from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav._native import Array, inline, kernel, uint64
from gym_robust_nav._native.vectors import WIDTH, full, smallest
from gym_robust_nav.geometry.boxes import capsule_box
from gym_robust_nav.geometry.capsules import (
    FIELDS,
    LENGTH,
    RADIUS,
    UX,
    UY,
    Capsule,
    X,
    Y,
    empty_blocks,
    in_frame,
    squared_distances,
)

_MAX_CELLS = 1 << 20


class Grid(NamedTuple):
    reach: float
    cells_per_unit: float
    columns: int
    cell_starts: Array  # uint32 [cell + 1]: the blocks of a cell lie between two entries
    blocks: Array  # float32 [block, field, slot]


def build_grid(
    size: tuple[float, float], walls: Array, side: float, reach: float, offset: float, spare: int
) -> Grid:
    """List the walls within reach of each cell, after `spare` empty blocks.

    Edges are left out if they face away from every point within `offset` of the cell.
    """
    side = max(side, math.sqrt(math.prod(size) / _MAX_CELLS), max(size) / _MAX_CELLS)
    columns, rows = (int(extent / side) + 2 for extent in size)
    counts = np.zeros(columns * rows, np.int64)
    layout = (float(side), columns, rows, float(reach), float(offset))
    _list_walls(walls, *layout, counts, empty_blocks(0))
    starts = spare + np.concatenate([[0], np.cumsum(-(-counts // WIDTH))])
    blocks = empty_blocks(starts[-1])
    _list_walls(walls, *layout, starts[:-1] * WIDTH, blocks)
    return Grid(float(reach), 1 / side, columns, starts.astype(np.uint32), blocks)


@kernel
def _list_walls(
    walls: Array,
    side: float,
    columns: int,
    rows: int,
    reach: float,
    offset: float,
    slots: Array,
    blocks: Array,
) -> None:
    """Give each wall the next slot of every cell near it. With no blocks, this only counts."""
    for i in range(len(walls)):
        wall = Capsule(
            walls[i, X], walls[i, Y], walls[i, UX], walls[i, UY], walls[i, LENGTH], walls[i, RADIUS]
        )
        box = capsule_box(wall, reach)
        limit = wall.radius + reach + 0.72 * side  # a little over half the cell's diagonal
        for row in range(bin_of(box.bottom / side, rows), bin_of(box.top / side, rows) + 1):
            for column in range(
                bin_of(box.left / side, columns), bin_of(box.right / side, columns) + 1
            ):
                x, y = full((column + 0.5) * side), full((row + 0.5) * side)
                behind = smallest(in_frame(wall, x - wall.x, y - wall.y)[1])
                hidden = wall.length > 0 and behind > 0.72 * side + offset
                if smallest(squared_distances(wall, x, y)) < limit * limit and not hidden:
                    slot = slots[row * columns + column]
                    slots[row * columns + column] += 1
                    for field in range(FIELDS if len(blocks) else 0):
                        blocks[slot // WIDTH, field, slot % WIDTH] = walls[i, field]


@inline
def cell_of(grid: Any, x: float, y: float) -> Any:
    """For a point in the arena, in a `Grid` or in a scene's own."""
    return uint64(int(y * grid.cells_per_unit) * grid.columns + int(x * grid.cells_per_unit))


@inline
def bin_of(position: float, bins: int) -> int:
    return min(max(int(position), 0), bins - 1)
