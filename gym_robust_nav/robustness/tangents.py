"""Finds the shortest path of a disc among solids, by A* over tangents.

The disc's centre keeps out of a circle round each corner, so its shortest path is made of *legs*:
an arc of one circle, then a straight tangent to another. A leg is tested for collisions only when
its turn comes, and most never get one. `side` is 1 for a corner on the left, and -1 on the right.
"""

import math
from typing import NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, Record, inline, kernel, routine
from gym_robust_nav.robustness.clearance import Space, is_arc_free, is_line_free, touch
from gym_robust_nav.sim.neighbours import WALL, neighbour_list
from gym_robust_nav.sim.scene import Scene, Worlds

# `back` and `ahead` point along the corner's two edges, away from it. A disc's are 0.
_CORNER_FIELDS = "x", "y", "radius", "back_x", "back_y", "ahead_x", "ahead_y"
CORNER = np.dtype([*((name, "f8") for name in _CORNER_FIELDS), ("body", "i8")])
_LEG = np.dtype(
    [
        ("length", "f8"),  # of the whole path, to this leg's end
        ("heading", "f8"),  # of its tangent
        ("corner", "i4"),  # where it ends
        ("side", "i4"),
        ("parent", "i4"),  # the leg before
        ("sibling", "i4"),  # the next settled leg that ends at the same corner and side
    ]
)
_START, _TARGET = 0, 1  # among the corners
_NONE = -1
_SLACK = 1e-4  # in radians, for tangents that run along an edge
_LEG_WORK = 100  # a leg costs about as much time as this many tangents that are turned down


class Search(NamedTuple):
    originals: Array  # CORNER, before any offset
    corners: Array  # CORNER, in the world being searched
    legs: Array  # _LEG
    keys: Array  # a binary heap of the least length of a path through each waiting leg
    waiting: Array  # and those legs
    settled: Array  # [corner, side > 0]: the first of a list of legs
    found: Array
    work: int  # the limit


def new_search(scene: Scene, corners: Array, work: int) -> Search:
    room = work // _LEG_WORK + 2 * len(corners) + 1  # pages that stay unused cost no memory
    heap = np.empty(room), np.empty(room, np.int32)
    settled = np.empty((len(corners), 2), np.int32)
    legs = np.empty(room, _LEG)
    return Search(corners, corners.copy(), legs, *heap, settled, neighbour_list(scene), work)


@kernel
def search_worlds(
    scene: Scene, worlds: Worlds, rows: Array, search: Search, lengths: Array
) -> None:
    for i in range(len(rows)):
        for j in range(len(search.corners)):
            original, corner = search.originals[j], search.corners[j]
            if original.body != WALL:
                corner.x = original.x + worlds.offsets[rows[i], original.body, 0]
                corner.y = original.y + worlds.offsets[rows[i], original.body, 1]
            search.settled[j, 0] = search.settled[j, 1] = _NONE
        lengths[i] = _shortest(Space(scene, worlds, rows[i], search.found), search)


@routine
def _shortest(space: Space, search: Search) -> float:
    first = search.legs[0]
    first.length, first.heading, first.corner, first.side = 0.0, 0.0, _START, 1
    legs, waiting = _branch(search, np.int64(0), 2 * math.pi, np.int64(1), np.int64(0))
    work = 0
    while waiting:
        index = _pop(search, waiting)
        waiting -= 1
        leg = search.legs[index]
        turn = _turn_left_open(space, search, leg)
        if turn < 0 or not _is_free(space, search, leg):
            continue
        if leg.corner == _TARGET:
            return float(leg.length)
        work += 2 * len(search.corners)
        if work + _LEG_WORK * legs > search.work:
            break
        leg.sibling = search.settled[leg.corner, int(leg.side > 0)]
        search.settled[leg.corner, int(leg.side > 0)] = index
        legs, waiting = _branch(search, index, turn, legs, waiting)
    return math.nan


@routine
def _branch(search: Search, index: int, most: float, legs: int, waiting: int) -> tuple[int, int]:
    """Queue the legs that can follow one, after a turn of at most `most`."""
    leg, target = search.legs[index], search.corners[_TARGET]
    here = search.corners[leg.corner]
    offset = leg.side * here.radius  # from the path to the corner, leftward
    cos, sin = math.cos(leg.heading), math.sin(leg.heading)
    is_corner = here.back_x != 0 or here.back_y != 0  # so the turn is under 180 degrees
    for j in range(_TARGET, len(search.corners)):
        there = search.corners[j]
        dx, dy = there.x - here.x, there.y - here.y
        inward = leg.side * (dy * cos - dx * sin) + here.radius + there.radius
        if is_corner and inward < -_SLACK * (abs(dx) + abs(dy)):
            continue
        squared = dx * dx + dy * dy
        for side in range(1, 0 if j == _TARGET else -2, -2):
            shift = side * there.radius - offset
            if squared <= shift * shift:
                continue
            straight = math.sqrt(squared - shift * shift)
            ux, uy = dx * straight + dy * shift, dy * straight - dx * shift  # times `squared`
            slack = _SLACK * squared
            if not (_grazes(here, leg.side, ux, uy, slack) & _grazes(there, side, ux, uy, slack)):
                continue
            heading = math.atan2(uy, ux)
            turn = _turn(leg.side, leg.heading, heading)
            if turn > most + _SLACK:
                continue
            new = search.legs[legs]
            new.length = leg.length + here.radius * turn + straight
            new.heading, new.corner, new.side, new.parent = heading, j, side, index
            x, y = touch(there, side, ux / squared, uy / squared)
            to_go = math.sqrt((target.x - x) ** 2 + (target.y - y) ** 2)
            _push(search, waiting, new.length + to_go, legs)
            legs, waiting = legs + 1, waiting + 1
    return legs, waiting


@inline
def _turn_left_open(space: Space, search: Search, leg: Record) -> float:
    """How far round its corner a leg stays the shortest way there. Negative if it is beaten."""
    corner, most = search.corners[leg.corner], 2 * math.pi
    index = search.settled[leg.corner, int(leg.side > 0)]
    while index != _NONE:
        rival = search.legs[index]
        turn = _turn(leg.side, rival.heading, leg.heading)
        is_shorter = rival.length + corner.radius * (turn - _SLACK) <= leg.length
        if is_shorter and is_arc_free(space, corner, leg.side, rival.heading, turn):
            return -1.0
        turn = _turn(leg.side, leg.heading, rival.heading)
        if rival.length <= leg.length + corner.radius * turn:
            most = min(most, turn)
        index = rival.sibling
    return most


@inline
def _is_free(space: Space, search: Search, leg: Record) -> bool:
    parent = search.legs[leg.parent]
    here, cos, sin = search.corners[parent.corner], math.cos(leg.heading), math.sin(leg.heading)
    start = touch(here, parent.side, cos, sin)
    end = touch(search.corners[leg.corner], leg.side, cos, sin)
    turn = _turn(parent.side, parent.heading, leg.heading)
    return is_line_free(space, start, end) and is_arc_free(
        space, here, parent.side, parent.heading, turn
    )


@inline
def _grazes(corner: Record, side: int, ux: float, uy: float, slack: float) -> bool:
    """Whether a path in this direction can touch a corner's circle and clear its two edges."""
    back, ahead = corner.back_y * ux - corner.back_x * uy, corner.ahead_y * ux - corner.ahead_x * uy
    return bool((side * back >= -slack) & (side * ahead >= -slack))


@inline
def _turn(side: int, heading: float, later: float) -> float:
    turn = side * (later - heading)
    turn += 2 * math.pi * (int(turn < -_SLACK) - int(turn >= 2 * math.pi - _SLACK))
    return max(turn, 0.0)


@inline
def _push(search: Search, at: int, key: float, leg: int) -> None:
    while at and search.keys[(at - 1) >> 1] > key:
        above = (at - 1) >> 1
        search.keys[at], search.waiting[at] = search.keys[above], search.waiting[above]
        at = above
    search.keys[at], search.waiting[at] = key, leg


@inline
def _pop(search: Search, size: int) -> int:
    best, last, at = np.int64(search.waiting[0]), size - 1, 0
    while 2 * at + 1 < last:  # the hole sinks to the bottom, and the last entry rises from there
        below = 2 * at + 1
        below += search.keys[below + 1] < search.keys[below] and below + 1 < last
        search.keys[at], search.waiting[at] = search.keys[below], search.waiting[below]
        at = below
    _push(search, at, search.keys[last], search.waiting[last])
    return int(best)
