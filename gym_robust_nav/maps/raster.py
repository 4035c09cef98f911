"""Finds the cells of a grid that shapes cover."""

from collections.abc import Sequence

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.maps.shapes import Disc, Shape, edges

_CROSSINGS_AT_ONCE = 1 << 20
_SURVEY = 1_024  # cells along the map, when looking for its open part


def covered(
    shapes: Sequence[Shape], corner: tuple[float, float], cell: float, rows: int, columns: int
) -> Array:
    """Bools [y, x] from a lower left corner: true where a cell's centre lies inside a shape."""
    # Along each row, count +1 on entering a solid and -1 on leaving it.
    changes = np.zeros((rows, columns + 1), np.int32)

    def count(row: Array, x: Array, change: Array | int) -> None:
        np.add.at(changes.ravel(), row * (columns + 1) + _next_cell(x, columns), np.int32(change))

    a, b = ((ends - corner) / cell for ends in edges(shapes))
    from_row, to_row = _next_cell(a[:, 1], rows), _next_cell(b[:, 1], rows)
    spans, lowest = np.abs(to_row - from_row), np.minimum(from_row, to_row)
    batches = np.flatnonzero(np.diff(np.cumsum(spans) // _CROSSINGS_AT_ONCE))
    for batch in np.split(np.arange(len(spans)), batches):
        span = spans[batch]
        edge = np.repeat(batch, span)
        row = lowest[edge] + np.arange(len(edge)) - np.repeat(np.cumsum(span) - span, span)
        (x, y), (dx, dy) = a[edge].T, (b[edge] - a[edge]).T
        count(row, x + (row + 0.5 - y) * dx / dy, np.where(dy < 0, 1, -1))

    for disc in (shape for shape in shapes if isinstance(shape, Disc)):
        (x, y), radius = (disc.centre - corner) / cell, disc.radius / cell
        row = np.arange(*_next_cell(np.array([y - radius, y + radius]), rows))
        half_chord = np.sqrt(np.maximum(radius**2 - (row + 0.5 - y) ** 2, 0))
        count(row, x - half_chord, 1)
        count(row, x + half_chord, -1)
    return np.cumsum(changes, axis=1, out=changes)[:, :-1] > 0


def bounding_box(cells: Array) -> tuple[int, int, int, int]:
    """(left, bottom, right, top) of the true cells, or of the whole grid if there are none."""
    (left, right), (bottom, top) = (
        (int(used.argmax()), len(used) - int(used[::-1].argmax()))
        for used in map(np.asarray, (cells.any(axis=0), cells.any(axis=1)))
    )
    return left, bottom, right, top


def open_box(size: tuple[float, float], walls: Sequence[Shape]) -> tuple[Array, Array]:
    """The corners of the box round all that is not wall. Scanned maps have wide, solid margins."""
    cell = max(size) / _SURVEY
    columns, rows = (max(round(extent / cell), 1) for extent in size)
    box = np.array(bounding_box(~covered(walls, (0, 0), cell, rows, columns))) * cell
    return np.maximum(box[:2] - cell, 0), np.minimum(box[2:] + cell, size)


def _next_cell(position: Array, cells: int) -> Array:
    """The first cell whose centre is at or past a position."""
    return np.asarray(np.clip(np.ceil(position - 0.5), 0, cells), np.int64)
