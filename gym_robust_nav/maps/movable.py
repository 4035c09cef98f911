"""Tells furniture from the speckle of a scan, and from the pieces of wall between doors."""

import math

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.maps.tracing import Movable

# In corridor widths.
_SPECKLE = 0.25  # the longest
_DOOR = 1.25  # the widest


def movable_shapes(blocked: Array, corridor: int) -> Movable:
    """The test for a grid whose corridors are this many cells wide."""
    door = math.floor(_DOOR * corridor)

    def may_move(cells: Array, x: int, y: int) -> bool:
        return max(cells.shape) > _SPECKLE * corridor and not (
            _between_doors(blocked, cells, x, y, door)
            or _between_doors(blocked.T, cells.T, y, x, door)
        )

    return may_move


def _between_doors(blocked: Array, cells: Array, x: int, y: int, door: int) -> bool:
    """Whether one of a shape's rows goes on, beyond a door at either end, as more wall."""
    rows, columns = cells.shape
    lines = blocked[y : y + rows]
    before = lines[:, max(x - door - 1, 0) : x].any(axis=1)
    after = lines[:, x + columns : x + columns + door + 1].any(axis=1)
    return bool(np.any(cells[:, 0] & cells[:, -1] & before & after))
