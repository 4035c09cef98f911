"""The circles that the robot's centre must go round, and the tangents between them.

A path passes a corner on one `side`: 1 if the corner is on its left, and -1 if on its right.
"""

import math
from typing import NamedTuple

import numpy as np

from gym_robust_nav._native import Array, inline
from gym_robust_nav.geometry.capsules import FAR, FIELDS, LENGTH, RADIUS, UX, UY, X, Y
from gym_robust_nav.geometry.neighbours import WALL
from gym_robust_nav.geometry.outlines import outlines
from gym_robust_nav.geometry.scene import Scene

START, TARGET = 0, 1  # the first two corners, which have no size
SLACK = 1e-6  # in radians, for tangents that run along an edge


class Corner(NamedTuple):
    x: float
    y: float
    radius: float
    # Unit vectors along its two edges, away from it. A disc's are 0.
    back_x: float
    back_y: float
    ahead_x: float
    ahead_y: float


class Tangent(NamedTuple):
    possible: bool
    length: float
    cos: float  # of its heading
    sin: float


def list_corners(scene: Scene) -> tuple[Array, Array]:
    """Discs and outward corners: the table [field, corner], and their bodies.

    The places of `START` and `TARGET` are left to be filled in.
    """
    edges = outlines(scene)
    points = edges["x"] + 1j * edges["y"]
    ends = points + (edges["ux"] + 1j * edges["uy"]) * edges["length"]
    rounding = 1e-6 * max(scene.width, scene.height)  # of float32

    index = np.arange(len(edges))
    before = index - 1
    joined = (abs(ends[before] - points) < rounding) & (edges["body"][before] == edges["body"])
    firsts = np.flatnonzero(~joined | (before < 0))
    before[firsts] = np.append(firsts[1:], len(edges)) - 1  # a ring's last edge
    after = np.argsort(before)
    # From the rounded points, so that the tangent between two neighbours lies along their edge.
    back, ahead = (np.sign(points[other] - points) for other in (before, after))
    sharp = (edges["length"] > 0) & (back != 0) & (ahead != 0)
    kept = ~sharp | ((back * ahead.conj()).imag > 0)  # a left turn, with the solid on the left
    back, ahead, radii = back * sharp, ahead * sharp, edges["radius"] + scene.radius

    fields = points.real, points.imag, radii, back.real, back.imag, ahead.real, ahead.imag
    table = np.zeros((len(fields), 2 + int(kept.sum())))
    table[:, 2:] = np.stack(fields)[:, kept]
    return table, np.concatenate([[WALL, WALL], edges["body"][kept]])


def with_shapes(
    table: Array, bodies: Array, blocks: Array, count: int, radius: float
) -> tuple[Array, Array]:
    """Those corners, and a disc at each end of the capsules that a task has put in a variant."""
    capsules = blocks.swapaxes(1, 2).reshape(-1, FIELDS)[:count]
    capsules = capsules[capsules[:, X] < FAR / 2].astype(float)
    ends = np.tile(capsules[:, [X, Y, RADIUS]], (2, 1))
    ends[len(capsules) :, :2] += capsules[:, [UX, UY]] * capsules[:, [LENGTH]]
    ends = ends[np.unique(ends.round(4), axis=0, return_index=True)[1]]
    discs = np.zeros((len(table), len(ends)))
    discs[:3] = (ends + np.array([0, 0, radius])).T
    return np.hstack([table, discs]), np.append(bodies, np.full(len(ends), WALL))


@inline
def corner_at(table: Array, index: int) -> Corner:
    i = np.uint64(index)
    return Corner(
        table[0, i], table[1, i], table[2, i], table[3, i], table[4, i], table[5, i], table[6, i]
    )


@inline
def tangent(here: Corner, leaving: int, there: Corner, reaching: int) -> Tangent:
    """From one side of a corner to one of another. It has no branches, so that loops vectorise."""
    dx, dy = there.x - here.x, there.y - here.y
    squared, shift = dx * dx + dy * dy, reaching * there.radius - leaving * here.radius
    length, inverse = math.sqrt(abs(squared - shift * shift)), 1 / squared
    cos, sin = (dx * length + dy * shift) * inverse, (dy * length - dx * shift) * inverse
    clear = _clears(here, leaving, cos, sin) & _clears(there, reaching, cos, sin)
    return Tangent(clear & (squared > shift * shift), length, cos, sin)


@inline
def touch(corner: Corner, side: int, cos: float, sin: float) -> tuple[float, float]:
    """Where a path with this heading touches a corner's circle."""
    return corner.x + side * corner.radius * sin, corner.y - side * corner.radius * cos


@inline
def turn_between(side: int, heading: float, later: float) -> float:
    """The angle that a path turns round a corner, from 0 to a full turn."""
    turn = side * (later - heading)
    turn += 2 * math.pi * (int(turn < -4 * SLACK) - int(turn >= 2 * math.pi - 4 * SLACK))
    return max(turn, 0.0)


@inline
def _clears(corner: Corner, side: int, cos: float, sin: float) -> bool:
    """Whether the corner's two edges lead away from a path that touches it with this heading."""
    back = corner.back_y * cos - corner.back_x * sin
    ahead = corner.ahead_y * cos - corner.ahead_x * sin
    return (side * back >= -SLACK) & (side * ahead >= -SLACK)
