"""Finds the shortest path of a disc among solids, by A* over the tangents between corners.

The path is made of *legs*: an arc round one corner, then a tangent to another. Few legs matter, so
a leg's successors are queued only as the search nears their cost, and a leg is tested for
collisions only when its own turn comes.
"""

import math
from typing import NamedTuple

import numpy as np

from gym_robust_nav._native import Array, Record, inline, kernel, routine
from gym_robust_nav.geometry.neighbours import WALL, neighbour_list
from gym_robust_nav.geometry.paths.clearance import Space, is_arc_free, is_line_free
from gym_robust_nav.geometry.paths.corners import (
    SLACK,
    START,
    TARGET,
    corner_at,
    tangent,
    touch,
    turn_between,
)
from gym_robust_nav.geometry.paths.heap import Heap, new_heap, pop, push
from gym_robust_nav.geometry.scene import Scene, Variants

_LEG = np.dtype(
    [
        ("length", "f8"),  # of the whole path, to this leg's end
        ("heading", "f8"),  # of its tangent
        ("most_turn", "f8"),  # beyond this, another leg is the better way round its corner
        ("queued", "f8"),  # its successors up to this cost are; 0 until it is settled
        ("band", "f8"),  # the width of the next band of costs to queue
        ("corner", "i4"),  # where it ends
        ("side", "i4"),
        ("parent", "i4"),  # the leg before
        ("sibling", "i4"),  # the next settled leg that ends at the same corner and side
    ]
)
_NONE = -1
_BAND = 2.0  # the first, in robot radii
_LEG_WORK = 200  # a leg takes about as long as weighing this many tangents


class Search(NamedTuple):
    originals: Array  # [field, corner], before any offset
    bodies: Array  # [corner]
    places: Array  # [xy, corner], in the world being searched
    detours: Array  # [corner]: infinite once it is in use
    corners: Array  # those in use, in the order they were admitted
    due: Array  # 0 or 1 [corner in use]
    legs: Array  # _LEG
    heap: Heap  # of legs, by the least length of a path through them
    settled: Array  # [corner, side > 0]: the first of a list of legs
    found: Array
    work: int  # how many tangents it may weigh before it gives up


def new_search(scene: Scene, corners: Array, bodies: Array, work: int) -> Search:
    count = len(bodies)
    room = work // _LEG_WORK + 2 * count + 1  # pages that stay unused cost no memory
    scratch = np.empty((2, count)), np.empty(count), np.empty_like(corners), np.empty(count, "i8")
    legs, settled = np.empty(room, _LEG), np.empty((count, 2), np.int32)
    return Search(
        corners.copy(), bodies, *scratch, legs, new_heap(room), settled, neighbour_list(scene), work
    )


@kernel
def search_world(scene: Scene, variants: Variants, variant: int, search: Search) -> float:
    """The length from the start to the target, or NaN if that is too much work."""
    for j in range(len(search.bodies)):
        body = search.bodies[j]
        for axis in range(2):
            offset = 0.0 if body == WALL else variants.offsets[variant, body, axis]
            search.places[axis, j] = search.originals[axis, j] + offset
        search.detours[j] = _detour(search, j)
    space, first = Space(scene, variants, variant, search.found), search.legs[0]
    first.length, first.heading, first.corner, first.side = 0.0, 0.0, START, 1
    first.most_turn, first.queued, first.band = 2 * math.pi, 1e-9, _BAND * scene.radius
    search.heap.size[0] = work = 0
    legs, horizon, count = 1, 0.0, 0
    push(search.heap, 0.0, 0)
    while search.heap.size[0] and work + _LEG_WORK * legs < search.work:
        cost, index = pop(search.heap)
        leg = search.legs[index]
        if not leg.queued:
            leg.most_turn = _most_turn(space, search, leg)
            if leg.most_turn < 0 or not _is_free(space, search, leg):
                continue
            if leg.corner == TARGET:
                return float(leg.length)
            leg.band = _BAND * scene.radius
            leg.sibling = search.settled[leg.corner, int(leg.side > 0)]
            search.settled[leg.corner, int(leg.side > 0)] = index
        if cost + leg.band > horizon:
            horizon = cost + leg.band + scene.radius
            count = _admit(search, horizon, count)
            work += len(search.bodies)
        legs = _branch(search, index, cost + leg.band, count, legs)
        work += 2 * count
    return math.nan


@inline
def _detour(search: Search, j: int) -> float:
    """No path that touches a corner's circle is shorter than this."""
    places, length = search.places, -2 * corner_at(search.originals, j).radius
    for end in START, TARGET:
        dx, dy = places[0, j] - search.originals[0, end], places[1, j] - search.originals[1, end]
        length += math.sqrt(dx * dx + dy * dy)
    return length if j > TARGET else 0.0


@routine
def _admit(search: Search, horizon: float, count: int) -> int:
    """Add to the `count` corners in use those that a path of this length could touch."""
    for j in range(len(search.detours)):
        if search.detours[j] <= horizon:
            for field in range(len(search.originals)):
                search.corners[field, count] = search.originals[field, j]
            for axis in range(2):
                search.corners[axis, count] = search.places[axis, j]
                search.settled[count, axis] = _NONE
            search.detours[j] = math.inf
            count += 1
    return count


@routine
def _branch(search: Search, index: int, limit: float, count: int, legs: int) -> int:
    """Queue a leg's further successors up to a cost, and the leg again for the rest."""
    leg, more = search.legs[index], count < len(search.bodies)
    here = corner_at(search.corners, leg.corner)
    for side in range(1, -2, -2):
        more |= _weigh(search.corners, leg, side, limit, search.due[:count])
        for j in range(TARGET + (side < 0), count):
            if search.due[np.uint64(j)]:
                way = tangent(here, leg.side, corner_at(search.corners, j), side)
                heading = math.atan2(way.sin, way.cos)
                turn = turn_between(leg.side, leg.heading, heading)
                if turn <= leg.most_turn + SLACK:
                    new = search.legs[legs]
                    new.length, new.queued = leg.length + here.radius * turn + way.length, 0.0
                    new.heading, new.corner, new.side, new.parent = heading, j, side, index
                    to_go = _to_go(search.corners, j, side, way.cos, way.sin)
                    push(search.heap, new.length + to_go, legs)
                    legs += 1
    leg.queued, leg.band = limit, 3 * leg.band
    if more:
        push(search.heap, limit, index)
    return legs


@routine
def _weigh(corners: Array, leg: Record, side: int, limit: float, due: Array) -> bool:
    """Mark the corners that a path within the limit could go to next. Are there dearer ones?"""
    here, leaving, length = corner_at(corners, leg.corner), leg.side, leg.length
    cos, sin = math.cos(leg.heading), math.sin(leg.heading)
    # A polygon's corner turns a path by less than 180 degrees.
    least_sine = -4 * SLACK if here.back_x or here.back_y else -2.0
    queued, dearer = leg.queued, 0
    for j in range(len(due)):
        way = tangent(here, leaving, corner_at(corners, j), side)
        sine = leaving * (way.sin * cos - way.cos * sin)  # of the turn, and so less than it
        cost = length + here.radius * sine + way.length + _to_go(corners, j, side, way.cos, way.sin)
        possible = way.possible & (sine >= least_sine)
        due[j] = possible & (cost > queued) & (cost <= limit)
        dearer |= possible & (cost > limit)
    return dearer != 0


@inline
def _to_go(corners: Array, index: int, side: int, cos: float, sin: float) -> float:
    target = corner_at(corners, TARGET)
    x, y = touch(corner_at(corners, index), side, cos, sin)
    return math.sqrt((target.x - x) ** 2 + (target.y - y) ** 2)


@inline
def _most_turn(space: Space, search: Search, leg: Record) -> float:
    """How far round its corner a leg stays the shortest way there. Negative if it is beaten."""
    corner, most = corner_at(search.corners, leg.corner), 2 * math.pi
    index = search.settled[leg.corner, int(leg.side > 0)]
    while index != _NONE:
        rival = search.legs[index]
        turn = turn_between(leg.side, rival.heading, leg.heading)
        is_shorter = rival.length + corner.radius * (turn - SLACK) <= leg.length
        if is_shorter and is_arc_free(space, corner, leg.side, rival.heading, turn):
            return -1.0
        turn = turn_between(leg.side, leg.heading, rival.heading)
        if rival.length <= leg.length + corner.radius * turn:
            most = min(most, turn)
        index = rival.sibling
    return most


@inline
def _is_free(space: Space, search: Search, leg: Record) -> bool:
    parent, cos, sin = search.legs[leg.parent], math.cos(leg.heading), math.sin(leg.heading)
    here, there = corner_at(search.corners, parent.corner), corner_at(search.corners, leg.corner)
    start, end = touch(here, parent.side, cos, sin), touch(there, leg.side, cos, sin)
    if not is_line_free(space, start, end):
        return False
    turn = turn_between(parent.side, parent.heading, leg.heading)
    return is_arc_free(space, here, parent.side, parent.heading, turn)
