"""Chooses starts and targets that a robot can travel between."""

import math
from typing import NamedTuple

import numpy as np

from gym_robust_nav._native import Array, kernel
from gym_robust_nav.geometry.queries import (
    mark_floor,
    measure_gaps,
    on_floor,
    random_place,
    robot_fits,
)
from gym_robust_nav.geometry.scene import HOME, Floor, Scene, Variants, build_variants
from gym_robust_nav.maps.map import Map

Point = tuple[float, float]

# In robot radii.
_SPACING = 0.5  # of the lattice
_WINDOW = 720  # the lattice covers no more of a map than this, each way
_LONGEST_WAY = 400  # to a chosen target, with diagonals as long as sides: well within an episode
_ELBOW_ROOM = 3.0


class _Region(NamedTuple):
    points: Array  # [row, column, xy]: a lattice
    gaps: Array  # [row, column]: round a robot at each point
    members: Array  # bool [row, column]


def open_places(scene: Scene, variants: Variants, variant: int, near: Array | None = None) -> Array:
    """Points [n, xy] of a lattice, all free and all joined by straight moves between neighbours.

    They fill the largest such region of the floor, or the one that can be reached from the point
    `near`. In a map far larger than a robot can cross in an episode, they lie in one part of it.
    """
    region = _region(scene, variants, variant, near)
    return np.asarray(region.points[region.members])


def choose_ends(
    arena: Map, radius: float, floor: Floor, start: Point | None, target: Point | None
) -> tuple[Point, Point]:
    """Those that are None, chosen in the open, far apart, and with a way between them."""
    scene = arena.scene(radius, (1 + _ELBOW_ROOM) * radius, floor=floor)
    known = start or target
    points, gaps, members = _region(
        scene, build_variants(scene, 0), HOME, known and np.array(known)
    )
    roomy = members & (gaps >= np.median(gaps[members]) - radius / 500)
    first = known or _point(points[roomy][points[roomy].sum(axis=1).argmin()])

    distances = np.linalg.norm(points - first, axis=2)
    reached = np.pad(members, 1).astype(np.int32) - 2  # -2 is closed, and -1 not yet reached
    row, column = np.unravel_index(np.where(members, distances, np.inf).argmin(), members.shape)
    queue = np.empty(np.count_nonzero(members), np.int64)
    queue[0] = np.ravel_multi_index((row + 1, column + 1), reached.shape)
    _count_steps(reached.ravel(), reached.shape[1], queue)
    in_range = members & (reached[1:-1, 1:-1] <= _LONGEST_WAY / _SPACING)
    scores = np.where(in_range, distances * np.where(roomy, 1, 0.5), -1)
    second = _point(points.reshape(-1, 2)[scores.argmax()])
    return (second, first) if target else (first, second)


def _region(scene: Scene, variants: Variants, variant: int, near: Array | None) -> _Region:
    from scipy import ndimage

    lattice = _lattice(scene, variants, variant, near)
    points = lattice.reshape(-1, 2)
    gaps = np.empty(lattice.shape[:2])
    measure_gaps(scene, variants, variant, points, gaps.ravel())
    if near is None or on_floor(scene, *near):
        is_floor = np.empty(gaps.shape, bool)
        mark_floor(scene, points, is_floor.ravel())
        gaps[~is_floor] = -scene.radius
    # With this gap at two neighbours, the robot fits all along the line between them.
    labels, count = ndimage.label(gaps >= scene.radius * (math.hypot(1, _SPACING / 2) - 1))
    free = np.flatnonzero(labels)
    owners = labels.ravel()[free]
    samples = np.zeros(count + 1, np.int64)
    samples[owners] = free
    if near is not None and count:
        order = [owners[np.square(points[free] - near).sum(axis=1).argmin()]]
    else:
        order = np.argsort(-np.bincount(owners), kind="stable")[:count].tolist()
    for label in order:
        if robot_fits(scene, variants, variant, *points[samples[label]]):  # not inside a solid
            return _Region(lattice, gaps, labels == label)
    raise ValueError(f"the map has no room for a robot {2 * scene.radius:g} across to move in")


def _lattice(scene: Scene, variants: Variants, variant: int, near: Array | None) -> Array:
    size, spacing = np.array([scene.width, scene.height]), _SPACING * scene.radius
    window = np.minimum(size, _WINDOW * scene.radius)
    if near is None and (window < size).any():
        near = np.nan_to_num(random_place(scene, variants, variant, np.uint64(0)))
    low = np.zeros(2) if near is None else np.clip(near - window / 2, 0, size - window)
    first, last = np.floor(low / spacing), np.ceil((low + window) / spacing)
    xs, ys = ((np.arange(a, b) + 0.5) * spacing for a, b in zip(first, last, strict=True))
    return np.stack(np.meshgrid(xs, ys), axis=-1)


def _point(values: Array) -> Point:
    return float(values[0]), float(values[1])


@kernel
def _count_steps(steps: Array, columns: int, queue: Array) -> None:
    """Breadth first from `queue[0]`, through the cells of a flattened grid that hold -1."""
    steps[queue[0]] = 0
    done, queued = 0, 1
    while done < queued:
        cell = queue[done]
        done += 1
        for middle in cell - columns, cell, cell + columns:
            for neighbour in range(middle - 1, middle + 2):
                if steps[neighbour] == -1:
                    steps[neighbour] = steps[cell] + 1
                    queue[queued] = neighbour
                    queued += 1
