"""The outlines of a scene's solids as one table, for the measures that walk along them."""

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav._native.vectors import WIDTH
from gym_robust_nav.geometry.capsules import LENGTH, RADIUS, UX, UY, X, Y
from gym_robust_nav.geometry.neighbours import WALL
from gym_robust_nav.geometry.scene import Scene

_FIELDS = {"x": X, "y": Y, "ux": UX, "uy": UY, "length": LENGTH, "radius": RADIUS}
_EDGE = np.dtype([*((name, "f8") for name in _FIELDS), ("body", "i8")])


def outlines(scene: Scene) -> Array:
    """Every capsule once, ring by ring, before any offset. `body` is its body's index, or WALL."""
    counts = np.array([scene.walls, *scene.bodies["capsules"]])
    firsts = np.array([0, *scene.bodies["first"]]) * WIDTH
    slots = np.arange(counts.sum()) + np.repeat(firsts - (np.cumsum(counts) - counts), counts)
    edges = np.empty(len(slots), _EDGE)
    for name, field in _FIELDS.items():
        edges[name] = scene.blocks[slots // WIDTH, field, slots % WIDTH]
    edges["body"] = np.repeat([WALL, *range(len(scene.bodies))], counts)
    return edges
