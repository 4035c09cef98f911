"""Reads the shapes that a task's `generate` has added to a world."""

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.geometry.capsules import FIELDS, LENGTH, RADIUS, X, Y
from gym_robust_nav.geometry.world import MOVES, World
from gym_robust_nav.maps.shapes import Disc, Polygon, Shape


def added_capsules(world: World) -> tuple[Array, Array]:
    """Copies of the tables [capsule, field] of the fixed ones, and of those that move."""
    table = np.zeros((0, FIELDS), np.float32)
    if (shapes := world.variants.shapes) is not None:
        table = shapes.blocks[world.variant].swapaxes(1, 2).reshape(-1, FIELDS)
        table = table[: shapes.counts[world.variant]]
    return table[table[:, MOVES] == 0], table[table[:, MOVES] > 0]


def as_shapes(table: Array) -> list[Shape]:
    """A disc is one capsule, and a box is four."""
    is_disc, corners = table[:, LENGTH] == 0, table[:, [X, Y]].astype(float)
    boxes = [Polygon.unchecked([ring]) for ring in corners[~is_disc].reshape(-1, 4, 2)]
    return [*boxes, *map(Disc, corners[is_disc], table[is_disc, RADIUS])]
