"""Turns a grid of blocked cells into a map: a polygon for each group of cells that share sides."""

import itertools
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.maps.base import MAX_WALLS, BaseMap
from gym_robust_nav.maps.raster import bounding_box
from gym_robust_nav.maps.shapes import MAX_CORNERS, Polygon

MAX_MOVABLE = 4_096
_SMALL = 1 / 8  # of the floor's shorter side
_STOUT = 1 / 6  # of the square on a shape's longer side: what fills less is a piece of wall

# Whether the shape with these cells [y, x] and this lower left corner (x, y) may move.
Movable = Callable[[Array, int, int], bool]

_CORNER = np.dtype(
    [
        ("x", "i4"),
        ("y", "i4"),
        ("east", "?"),  # its two edges run east or west, and north or south
        ("north", "?"),
        ("convex", "?"),  # whether the cell between those edges is the blocked one
    ]
)


def trace(blocked: Array, scale: float, movable: Movable | None) -> BaseMap:
    """Small, stout shapes that touch nothing and have no holes become obstacles, if `movable`
    agrees."""
    from scipy import ndimage

    solid = np.pad(blocked, 1)  # the cells round the point (x, y) are now [y : y + 2, x : x + 2]
    turns, pinches = _turning_points(solid)
    groups, count = ndimage.label(solid)
    if count > MAX_WALLS:
        raise ValueError(f"the map has {count:,} separate shapes; the limit is {MAX_WALLS:,}")
    corners, touching = _corners(solid, groups, turns, pinches)
    points = np.stack([corners["x"], corners["y"]], axis=1)

    order, starts = _walk(_successors(corners))
    points, firsts = points[order], corners[order[starts]]
    # A ring begins at a lowest corner: the solid lies above an outline there, and below a hole.
    owners = groups[firsts["y"] + firsts["convex"], firsts["x"] + 1].tolist()
    rings = defaultdict(list)
    for owner, ring in zip(owners, np.split(points * scale, starts[1:]), strict=False):
        rings[owner].append(ring)
    shapes = {owner: Polygon.unchecked(outlines) for owner, outlines in rings.items()}

    loose: set[int] = set()
    if movable and shapes:
        small = [owners[ring] for ring in _small_rings(blocked, points, starts)]
        alone = [owner for owner in small if not shapes[owner].holes and owner not in touching]
        boxes = ndimage.find_objects(groups)

        def may_move(owner: int) -> bool:
            rows, columns = boxes[owner - 1]
            return movable(groups[rows, columns] == owner, columns.start - 1, rows.start - 1)

        loose = set(itertools.islice(filter(may_move, alone), MAX_MOVABLE))
    return BaseMap(
        (blocked.shape[1] * scale, blocked.shape[0] * scale),
        [shape for owner, shape in shapes.items() if owner not in loose],
        [shape for owner, shape in shapes.items() if owner in loose],
    )


def _small_rings(blocked: Array, points: Array, starts: Array) -> list[int]:
    """The rings that are small, stout and clear of the border, largest first."""
    left, bottom, right, top = bounding_box(~blocked)
    low, high = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
    lengths = (high - low).max(axis=1)
    # Outlines begin with a level edge, and edges alternate: sum each one's run times its height.
    strips = (points[::2, 0] - points[1::2, 0]) * points[::2, 1].astype(np.int64)
    areas = np.add.reduceat(strips, starts // 2)
    fits = lengths <= max(2, _SMALL * min(right - left, top - bottom))
    fits &= areas >= _STOUT * lengths**2.0
    fits &= (low > 0).all(axis=1) & (high < blocked.shape[::-1]).all(axis=1)
    return [ring for ring in np.argsort(-areas, kind="stable").tolist() if fits[ring]]


def _turning_points(solid: Array) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
    """The points (y, x) where one outline turns, and those where cells touch only diagonally."""
    differs = solid[:, :-1] ^ solid[:, 1:]
    turns = differs[:-1] ^ differs[1:]
    pinches = differs[:-1] & differs[1:] & (solid[:-1, 1:] ^ solid[1:, 1:])
    if (count := np.count_nonzero(turns) + 2 * np.count_nonzero(pinches)) > MAX_CORNERS:
        raise ValueError(f"the map has {count:,} corners; the limit is {MAX_CORNERS:,}")
    return np.nonzero(turns), np.nonzero(pinches)


def _corners(
    solid: Array, groups: Array, turns: tuple[Array, ...], pinches: tuple[Array, ...]
) -> tuple[Array, set[int]]:
    """Every corner, row by row, and the groups that touch another diagonally."""
    parts = []
    y, x = turns
    around = np.array([solid[y + north, x + east] for north in (0, 1) for east in (0, 1)])
    convex = around.sum(axis=0) == 1
    north, east = np.divmod((around == convex).argmax(axis=0), 2)
    parts.append((x, y, east, north, convex))

    # A pinch is two corners. They go round the blocked cells if those are in different groups,
    # and else round the free ones: either way, no ring touches itself.
    y, x = pinches
    below = np.maximum(groups[y, x], groups[y, x + 1])
    above = np.maximum(groups[y + 1, x], groups[y + 1, x + 1])
    apart = below != above
    east = solid[y + 1, x + 1] == apart
    parts += [(x, y, east, np.ones_like(east), apart), (x, y, ~east, np.zeros_like(east), apart)]

    corners = np.rec.fromarrays(
        [np.concatenate(part) for part in zip(*parts, strict=True)], _CORNER
    )
    by_row = np.lexsort((corners["east"], corners["x"], corners["y"]))
    return np.asarray(corners[by_row]), {*below[apart].tolist(), *above[apart].tolist()}


def _successors(corners: Array) -> Array:
    """The corner that follows each, with the solid on the left. Edges pair corners off in order."""
    along_row = np.arange(len(corners)) ^ 1
    by_column = np.lexsort((corners["north"], corners["y"], corners["x"]))
    along_column = np.empty_like(by_column)
    along_column[by_column] = by_column[along_row]
    leaves_level = (corners["east"] == corners["north"]) == corners["convex"]
    return np.where(leaves_level, along_row, along_column)


def _walk(successors: Array) -> tuple[Array, Array]:
    """The corners ring by ring, and where each ring starts among them."""
    following, order, starts = successors.tolist(), list[int](), []
    for corner in range(len(following)):
        if following[corner] >= 0:
            starts.append(len(order))
        while (after := following[corner]) >= 0:
            order.append(corner)
            following[corner], corner = -1, after
    return np.array(order, np.int64), np.array(starts, np.int64)
