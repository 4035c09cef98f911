"""Chooses starts and targets that a robot can travel between."""

import math

import numpy as np

from gym_robust_nav.jit import Array
from gym_robust_nav.sim.queries import measure_gaps, robot_fits
from gym_robust_nav.sim.scene import Scene, Worlds

_MAX_POINTS = 4_000_000


def open_places(scene: Scene, worlds: Worlds, world: int, near: Array | None = None) -> Array:
    """Points [n, xy] of a lattice, all free and all joined by straight moves between neighbours.

    They fill the largest such region, or the one that can be reached from the point `near`.
    """
    from scipy import ndimage

    spacing = max(scene.radius / 2, math.sqrt(scene.width * scene.height / _MAX_POINTS))
    xs, ys = (np.arange(spacing / 2, extent, spacing) for extent in (scene.width, scene.height))
    lattice = np.stack(np.meshgrid(xs, ys), axis=-1)
    points = lattice.reshape(-1, 2)
    gaps = np.empty(len(points))
    measure_gaps(scene, worlds, world, points, gaps)
    # With this gap at two neighbours, the robot fits all along the line between them.
    needed = min(math.hypot(scene.radius, spacing / 2), scene.reach - 1e-2) - scene.radius
    labels = ndimage.label((gaps >= needed).reshape(lattice.shape[:2]))[0].ravel()
    regions, firsts, sizes = np.unique(labels, return_index=True, return_counts=True)
    order = np.argsort(-sizes, kind="stable")
    if near is not None and labels.any():
        closest = np.argmin(np.where(labels > 0, np.square(points - near).sum(axis=1), np.inf))
        order = np.flatnonzero(regions == labels[closest])
    for i in order:
        if regions[i] and robot_fits(
            scene, worlds, world, *points[firsts[i]]
        ):  # not inside a solid
            return np.asarray(points[labels == regions[i]])
    raise ValueError(f"the map has no room for a robot {2 * scene.radius:g} across")


def farthest(places: Array, point: Array) -> Array:
    return np.asarray(places[np.argmax(np.square(places - point).sum(axis=1))])
