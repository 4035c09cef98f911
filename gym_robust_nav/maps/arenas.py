"""The built-in maps."""

import functools
from collections.abc import Callable

import numpy as np

from gym_robust_nav.maps.map import Map
from gym_robust_nav.maps.shapes import Disc, Polygon, Shape

_SIZE = (1000.0, 1000.0)
_START = (500.0, 57.0, 0.0)
_rectangle = Polygon.rectangle


def field(radius: float, size: tuple[float, float] | None = None) -> Map:
    """The navigation paper's arena before its clutter, in proportion to a robot of any radius."""
    width, height = Map((120 * radius, 80 * radius) if size is None else size).size
    margin = min(8 * radius, width / 4, height / 4)
    return Map(
        (width, height), start=(margin, margin, 0.0), target=(width - margin, height - margin)
    )


def box() -> Map:
    return Map(_SIZE, start=_START)


def blocks() -> Map:
    walls = [
        _rectangle(250, 0, 300, 350),
        _rectangle(650, 650, 1000, 700),
        _rectangle(0, 700, 250, 760),
    ]
    return Map(_SIZE, walls, [_rectangle(450, 400, 550, 550)], start=_START)


def maze() -> Map:
    walls = [
        _rectangle(0, 235, 740, 265),
        _rectangle(260, 485, 1000, 515),
        _rectangle(260, 515, 290, 760),
        _rectangle(500, 735, 530, 1000),
        _rectangle(740, 515, 770, 760),
    ]
    return Map(_SIZE, walls, start=_START, target=(885.0, 640.0))


def garden() -> Map:
    """A wavy outer wall, a round bed, and four loose obstacles."""
    angles = np.linspace(0, 2 * np.pi, 96, endpoint=False)
    radii = 455 + 35 * np.sin(3 * angles)
    hedge = 500 + radii[:, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    walls: list[Shape] = [
        Polygon(_rectangle(0, 0, *_SIZE).points, [hedge.round(2)]),
        Disc((500, 520), 90),
    ]
    obstacles: list[Shape] = [
        Disc((730, 640), 40),
        Disc((500, 250), 35),
        Polygon([(225, 610), (305, 620), (260, 690)]),
        _rectangle(690, 390, 740, 440),
    ]
    return Map(_SIZE, walls, obstacles, start=(500.0, 70.0, 0.0))


ARENAS: dict[str, Callable[[], Map]] = {
    arena.__name__: functools.cache(arena) for arena in (blocks, box, maze, garden)
}
