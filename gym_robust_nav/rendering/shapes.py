"""Draws the shapes that a task's own functions add to a world."""

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.geometry.capsules import FIELDS, LENGTH, RADIUS, UX, UY, X, Y
from gym_robust_nav.geometry.world import World
from gym_robust_nav.maps.canvas import Canvas
from gym_robust_nav.maps.picture import OBSTACLE, OBSTACLE_EDGE, WALL


def shapes_of(world: World) -> Array:
    """A table [capsule, field]."""
    if (shapes := world.variants.shapes) is None:
        return np.zeros((0, FIELDS), np.float32)
    table = shapes.blocks[world.variant].swapaxes(1, 2).reshape(-1, FIELDS)
    return np.asarray(table[: shapes.counts[world.variant]])


def draw_shapes(canvas: Canvas, table: Array) -> None:
    """Discs look like obstacles, and edges like walls. Edges that close a ring are filled."""
    pixel, ring = canvas.view.pixel, list[Array]()
    starts = table[:, [X, Y]].astype(float)
    ends = starts + table[:, [UX, UY]] * table[:, [LENGTH]]
    for start, end, (length, radius) in zip(starts, ends, table[:, [LENGTH, RADIUS]], strict=True):
        if length == 0:
            canvas.disc(start, radius, OBSTACLE)
            canvas.circle(start, radius, OBSTACLE_EDGE, 0.7)
        else:
            canvas.line([start, end], WALL, 1)
            is_next = bool(ring) and np.abs(start - ring[-1]).max() < pixel / 10
            ring = [*ring, end] if is_next else [start, end]
            if np.abs(end - ring[0]).max() < pixel / 10 and _is_anticlockwise(np.array(ring)):
                canvas.polygon(ring, WALL)


def _is_anticlockwise(ring: Array) -> bool:
    """The solid lies on the left of an edge, so a clockwise ring is a room."""
    return bool(ring[:-1, 0] @ ring[1:, 1] > ring[1:, 0] @ ring[:-1, 1])
