"""The pieces of a generated layout. `geometry.clutter` finds their places."""

import math

import numpy as np

from gym_robust_nav.maps.map import Map
from gym_robust_nav.maps.shapes import Disc, Polygon, Shape

MAX_PIECES = 4_096
_PIECE_AREA = 16  # in squared robot radii: the paper's 400 cells for a radius of 5
_SIZES = (1.0, 0.85, 1.15, 0.95, 1.05)  # shares of that area

# Outlines of area 1 about their centroids; None is a disc.
_APEX = 2 / 27**0.25
_TRIANGLE = _APEX * np.array([(0, 1), (-(0.75**0.5), -0.5), (0.75**0.5, -0.5)])
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
_RECTANGLE = _SQUARE * (1.3, 1 / 1.3)
_DIAMOND = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)]) / math.sqrt(2)
_OUTLINES = (_TRIANGLE, _RECTANGLE, _SQUARE, _DIAMOND, None)
_QUARTER_TURN = np.array([(0, 1), (-1, 0)])


def clutter_pieces(arena: Map, coverage: float, radius: float) -> list[Shape]:
    """Shapes at the origin that together cover a share of an arena's floor."""
    if coverage == 0:
        return []
    solid = sum(shape.area for shape in (*arena.walls, *arena.obstacles))
    area = _PIECE_AREA * radius**2
    count = round(coverage * (arena.size[0] * arena.size[1] - solid) / area)
    if not 1 <= count <= MAX_PIECES:
        raise ValueError(
            f"coverage={coverage} takes {count:,} obstacles in this arena; it must take from 1 to "
            f"{MAX_PIECES:,}"
        )
    pieces = [_piece(i * len(_OUTLINES) // count, i, area) for i in range(count)]
    return sorted(pieces, key=lambda piece: -round(piece.area / area, 3))  # large ones first


def _piece(kind: int, number: int, area: float) -> Shape:
    side = math.sqrt(area * _SIZES[number % len(_SIZES)])
    outline = _OUTLINES[kind]
    if outline is None:
        return Disc((0, 0), side / math.sqrt(math.pi))
    return Polygon(side * outline @ np.linalg.matrix_power(_QUARTER_TURN, number % 4))
