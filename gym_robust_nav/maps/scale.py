"""Chooses a map's scale: its real size, or the one at which a robot fits its corridors."""

import math
from collections.abc import Iterator
from typing import Protocol

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.maps.base import BaseMap
from gym_robust_nav.maps.frame import Frame
from gym_robust_nav.maps.raster import bounding_box
from gym_robust_nav.maps.regions import floor_label

CORRIDOR = 5.0  # in robot radii: room for a Khepera to follow either wall without touching
_REACHED = 0.9  # of the floor. The rest is nooks, and the ragged edges of a scan.
_CORRIDORS_ACROSS = 12  # at least, or an empty room would be taken for a corridor
_SAMPLES = 1_000  # cells along a map of shapes, when measuring its corridors


class Robot(Protocol):
    """What a map needs to know of its task. A `Task` is one."""

    @property
    def radius(self) -> float: ...

    @property
    def reach(self) -> float: ...

    @property
    def metres_per_unit(self) -> float | None: ...


def true_scale(frame: Frame | None, robot: Robot) -> float | None:
    """The robot's units in one of the map's, if both have a real size."""
    if frame is None or robot.metres_per_unit is None:
        return None
    return float(f"{frame.metres_per_unit / robot.metres_per_unit:.12g}")


def fitting_scale(corridor: float, radius: float) -> float:
    """The factor that makes a corridor wide enough for a robot, rounded up to two digits."""
    exact = CORRIDOR * radius / corridor
    digits = 1 - math.floor(math.log10(exact))
    return round(math.ceil(exact * 10.0**digits - 1e-9) / 10.0**digits, digits)


def floor_cells(blocked: Array, frame: Frame | None) -> Array:
    """The floor of a grid for a robot of no size. A unit of the frame is a cell."""
    from scipy import ndimage

    labels, label = ndimage.label(~blocked)[0], 0
    if frame:
        x, y = np.floor(frame.to_map((0, 0)) + 1e-6).astype(int).tolist()
        if 0 < y < len(labels) - 1 and 0 < x < labels.shape[1] - 1:
            label = labels[y, x]
    return np.asarray(labels == (label or floor_label(labels)))


def corridor_of(arena: BaseMap) -> float:
    """The width of the corridors among a map's shapes, whatever the margin round them."""
    cell = max(arena.size) / _SAMPLES
    blocked = arena.occupancy(cell)
    left, bottom, right, top = bounding_box(blocked)
    among = blocked[bottom:top, left:right]
    return cell * corridor_width(floor_cells(blocked if among.all() else among, None))


def corridor_width(floor: Array) -> int:
    """In cells: the side of the largest square that can slide over most of a connected floor."""
    left, bottom, right, top = bounding_box(floor)
    floor = floor[bottom:top, left:right]
    area = np.count_nonzero(floor)
    for side in _sides_from(min(max(floor.shape) // _CORRIDORS_ACROSS, *floor.shape)):
        # Large squares slide on a coarser grid, which is quicker and errs towards more room.
        block = max(side // 4, 1)
        coarse, span = _all_in_blocks(floor, block), side // block
        swept = _spread(largest_region(_shrunk(coarse, span)), span)
        if np.count_nonzero(swept) * block**2 >= _REACHED * area:
            return span * block
    return 1


def _sides_from(side: int) -> Iterator[int]:
    while side > 1:
        yield side
        side = side * 4 // 5


def _all_in_blocks(cells: Array, block: int) -> Array:
    for _ in "yx":
        whole = len(cells) // block
        cells = np.transpose(cells[: whole * block].reshape(whole, block, -1).all(axis=1))
    return cells


def _shrunk(cells: Array, span: int) -> Array:
    """True at the lower left of each square that holds only true cells."""
    for _ in range(span - 1):
        cells = cells[1:] & cells[:-1]
        cells = cells[:, 1:] & cells[:, :-1]
    return cells


def _spread(corners: Array, span: int) -> Array:
    """The cells under the squares that have these corners."""
    return ~_shrunk(~np.pad(corners, span - 1), span)


def largest_region(cells: Array) -> Array:
    from scipy import ndimage

    labels, count = ndimage.label(cells)
    if count < 2:
        return cells
    return np.asarray(labels == np.bincount(labels[cells]).argmax())
