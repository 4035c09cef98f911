"""Makes a map, in metres, of what a ground robot can run into in a Gazebo world."""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.maps.base import BaseMap
from gym_robust_nav.maps.formats.sdf import (
    SKIP_ADVICE,
    Collision,
    in_model,
    read_collisions,
    read_numbers,
)
from gym_robust_nav.maps.frame import Frame
from gym_robust_nav.maps.shapes import Disc, Polygon, Shape

SUFFIXES = ".world", ".sdf"
# In metres.
MARGIN = 10.0  # round a world that is open to the outside
_NEARBY = 1.0  # the part of the margin where robots may start
_LOW, _HIGH = 0.02, 0.4  # a robot drives over what is lower, and under what is higher
_CRACK = 0.02  # the widest gap in a wall that still counts as closed

_UPRIGHT = 1 - 1e-6  # the cosine of a tilt that is only rounding
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
_ANGLES = np.linspace(0, math.tau, 32, endpoint=False)
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)


def read_gazebo(
    path: Path, margin: float | None, skip: Collection[str], movable: bool, sight: float = 0.0
) -> BaseMap:
    """The border lies `margin` beyond the shapes.

    By default it lies behind the world's own outer walls or, if there are none, so far out that a
    robot that sees as far as `sight` can drive round the shapes without seeing it.
    """
    found = []
    for collision in read_collisions(path, skip):
        with in_model(collision.model):
            if shape := _footprint(collision):
                found.append((collision, shape))
    if not found:
        raise ValueError(f"the world has no collision shapes between {_LOW} and {_HIGH} m up")
    shapes = [shape for _, shape in found]
    if margin is None:
        margin = 0.0 if _is_walled_in(shapes) else max(MARGIN, 2 * sight)
    points = np.concatenate([_corners(shape) for shape in shapes])
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin

    # The parts of one model must stay together, so only a model of one shape may move.
    parts = Counter(collision.model.partition("::")[0] for collision, _ in found)
    walls, obstacles = list[Shape](), list[Shape]()
    for collision, shape in found:
        is_loose = not collision.is_static and parts[collision.model.partition("::")[0]] == 1
        (obstacles if movable and is_loose else walls).append(shape.moved(-low))
    frame, outskirts = Frame(1.0, (low[0], low[1], 0.0)), max(margin - _NEARBY, 0.0)
    return BaseMap(tuple(high - low), walls, obstacles, frame=frame, outskirts=outskirts)


def _footprint(collision: Collision) -> Shape | None:
    """The ground under the part of a solid that is at a robot's height."""
    geometry, scale = collision.geometry, collision.scale
    turn, centre = collision.pose[:3, :3], collision.pose[:3, 3]

    def lengths(tag: str, count: int = 1) -> Array:
        values = read_numbers(geometry, tag, None, count)
        if min(values.min(), scale.min()) <= 0:
            raise ValueError(f"the <{tag}> and scale of a {geometry.tag} must be above 0")
        return values

    if geometry.tag == "box":
        half = lengths("size", 3) * scale / 2
        return _prism_footprint(_SQUARE * half[:2], half[2], turn, centre)
    if geometry.tag == "cylinder":
        radius, half = lengths("radius")[0] * scale[:2].max(), lengths("length")[0] * scale[2] / 2
        shape = _prism_footprint(_CIRCLE * radius, half, turn, centre)
        return Disc(centre[:2], radius) if shape and abs(turn[2, 2]) > _UPRIGHT else shape
    if geometry.tag == "sphere":
        radius = lengths("radius")[0] * scale.max()
        rise = abs(centre[2] - np.clip(centre[2], _LOW, _HIGH))
        return Disc(centre[:2], math.sqrt(radius**2 - rise**2)) if rise < 0.999 * radius else None
    if geometry.tag == "plane":
        normal = turn @ read_numbers(geometry, "normal", "0 0 1", 3)
        if normal[2] > _UPRIGHT * np.linalg.norm(normal) and centre[2] <= _LOW:
            return None  # the ground
    elif geometry.tag == "empty":
        return None
    source = (geometry.findtext("uri") or "").strip()
    raise ValueError(
        f"its <{geometry.tag}>{source and f' {source!r}'} cannot be read, as only boxes, "
        f"cylinders, spheres and the ground can: replace it, or {SKIP_ADVICE}"
    )


def _prism_footprint(outline: Array, half: float, turn: Array, centre: Array) -> Polygon | None:
    """For a convex outline that reaches `half` each way along its own z axis."""
    ends = [np.column_stack([outline, np.full(len(outline), z)]) for z in (-half, half)]
    corners = np.concatenate(ends) @ turn.T + centre
    heights = corners[:, 2]
    if heights.max() <= _LOW or heights.min() >= _HIGH:
        return None
    if abs(turn[2, 2]) > _UPRIGHT:
        return Polygon(outline @ turn[:2, :2].T + centre[:2])

    import shapely

    points = [corners[(heights >= _LOW) & (heights <= _HIGH)]]
    for level in _LOW, _HIGH:  # where lines between corners cross it
        below, above = corners[heights < level, None], corners[heights > level]
        shares = (level - below[..., 2:]) / (above - below)[..., 2:]
        points.append((below + shares * (above - below)).reshape(-1, 3))
    hull = shapely.multipoints(np.concatenate(points)[:, :2]).convex_hull.simplify(1e-6)
    return Polygon(hull.exterior.coords) if hull.area > 1e-9 else None


def _is_walled_in(shapes: Sequence[Shape]) -> bool:
    """Whether the shapes close off most of the ground that they span."""
    import shapely

    outlines = [shapely.Polygon(_corners(shape)) for shape in shapes]
    solid = shapely.union_all(shapely.buffer(outlines, _CRACK / 2, join_style="mitre"))
    holes = itertools.chain.from_iterable(part.interiors for part in shapely.get_parts(solid))
    return bool(sum(shapely.Polygon(hole).area for hole in holes) > solid.convex_hull.area / 2)


def _corners(shape: Shape) -> Array:
    return shape.centre + shape.radius * _CIRCLE if isinstance(shape, Disc) else shape.points
