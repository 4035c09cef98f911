"""Awkward random maps: concave shapes, holes, C shapes and discs, free to overlap."""

import numpy as np

from gym_robust_nav.maps import Disc, Map, Polygon
from tests.oracles.geometry import Solids


def _around(centre, radii, angles):
    return np.add(centre, np.transpose([radii * np.cos(angles), radii * np.sin(angles)]))


def star(rng, centre, size):
    corners = rng.integers(4, 20)
    angles = (np.arange(corners) + rng.uniform(0, 0.8, corners)) * (2 * np.pi / corners)
    return Polygon(_around(centre, size * rng.uniform(0.3, 1, corners), angles))


def ring(rng, centre, size):
    angles = np.linspace(0, 2 * np.pi, rng.integers(5, 12), endpoint=False) + rng.uniform(0, 7)
    hole = np.roll(_around(centre, size * rng.uniform(0.6, 0.95), angles), rng.integers(12), axis=0)
    return Polygon(_around(centre, size, angles), [hole])


def letter_c(rng, centre, size, opening=None):
    opening = opening or rng.uniform(0.1, 1.5)  # in radians
    angles = np.linspace(opening, 2 * np.pi, 10) + rng.uniform(0, 7)
    return Polygon([*_around(centre, size, angles), *_around(centre, 0.8 * size, angles[::-1])])


def bar(rng, centre, size):
    angles = np.array([0, 0.05, np.pi, np.pi + 0.05]) + rng.uniform(0, 7)
    return Polygon(_around(centre, 1.5 * size, angles))


def disc(rng, centre, size):
    return Disc(centre, size * rng.uniform(0.1, 0.7))


def random_map(rng, radius, walls, obstacles, side=40, largest=4):
    """`side` and `largest` are in robot radii."""
    size = np.array([1.25, 0.8]) * side * radius
    makers = (star, letter_c, bar, disc, ring)  # only walls may have holes
    shapes = [
        makers[rng.integers(5 if i < walls else 4)](
            rng, rng.uniform(0.05, 0.95, 2) * size, rng.uniform(0.25, 1) * largest * radius
        )
        for i in range(walls + obstacles)
    ]
    return Map(tuple(size.tolist()), shapes[:walls], shapes[walls:])


def free_place(rng, world, radius, most=np.inf):
    """A point where a robot fits, with a gap of at most `most`."""
    solids = Solids(world)
    while True:
        x, y = (rng.uniform(0, 1, 2) * world.size).tolist()
        if 0.2 < solids.distance(x, y) - radius < most:
            return x, y


def free_trip(rng, world, radius):
    """A start and a target, apart, where a robot fits."""
    while True:
        start, target = free_place(rng, world, radius), free_place(rng, world, radius)
        if np.hypot(*np.subtract(start, target)) > 2 * radius:
            return start, target


def open_trip(rng, world, radius):
    """Like `free_trip`, with a way between them."""
    solids = Solids(world)
    while not solids.joined(*(trip := free_trip(rng, world, radius)), radius):
        pass
    return trip
