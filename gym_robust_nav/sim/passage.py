"""Decides exactly whether a robot can get from a start to a target.

The way is closed if and only if a loop of linked solids parts the two: see `links`. The walls are
joined once, and each episode adds the bodies.

Larger solids can only close ways. So a *rough* search, which links bodies by their boxes, comes
first: it is several times as quick, and in most worlds it finds no loop.
"""

import numpy as np

from gym_robust_nav.jit import Array, inline, int64, kernel, uint64
from gym_robust_nav.sim.boxes import Box, body_box, both, capsule_box, grown, half_diagonal, holds
from gym_robust_nav.sim.capsules import capsule_at
from gym_robust_nav.sim.links import (
    LINK_AGAIN,
    Point,
    Trip,
    corner,
    crosses,
    join,
    link,
    link_body,
    link_disc,
    root,
)
from gym_robust_nav.sim.neighbours import list_bodies, list_walls, neighbour_list
from gym_robust_nav.sim.queries import UNMOVED
from gym_robust_nav.sim.scene import HOME, Scene, Worlds
from gym_robust_nav.sim.simd.instructions import either
from gym_robust_nav.sim.simd.vectors import WIDTH


def plan_trip(scene: Scene, worlds: Worlds, start: Point, target: Point) -> Trip | None:
    """Join the walls for `is_open`. None if they alone close the way."""
    bodies = len(scene.bodies)
    marks = 2 * np.arange(bodies + scene.walls)
    home_marks = np.full(bodies, LINK_AGAIN)
    awake, parities = np.empty(bodies, np.int64), np.empty(len(scene.blocks), np.int64)
    room = awake, neighbour_list(scene), neighbour_list(scene), parities
    trip = Trip(start, target, marks[bodies:].copy(), marks, home_marks, True, *room)
    if not _join_walls(scene, worlds, trip):
        return None
    roots, groups = np.unique(trip.wall_marks >> 1, return_inverse=True)
    wall_marks = 2 * (bodies + groups) + (trip.wall_marks & 1)
    return trip._replace(wall_marks=wall_marks, parents=marks[: bodies + len(roots)].copy())


def note_links(scene: Scene, worlds: Worlds, trip: Trip) -> None:
    """Once the original world is final and open, spare `is_open` the bodies that stay put.

    That holds for those that stand apart, or are linked to nothing but one group of walls.
    """
    bodies = len(scene.bodies)
    among_bodies = _roots(scene._replace(cell_starts=0 * scene.cell_starts), worlds, trip) >> 1
    marks = _roots(scene, worlds, trip)
    roots, wall_roots = marks[:bodies] >> 1, marks[bodies:] >> 1
    anchors = 2 * np.arange(len(marks))  # by root: its mark, as seen from its group of walls
    anchors[wall_roots] = 2 * np.arange(bodies, len(marks)) + (marks[bodies:] & 1)
    alone = np.bincount(among_bodies)[among_bodies[:bodies]] == 1
    simple = alone & (np.bincount(wall_roots, minlength=len(marks))[roots] <= 1)
    trip.home_marks[:] = np.where(simple, anchors[roots] ^ (marks[:bodies] & 1), LINK_AGAIN)


def _roots(scene: Scene, worlds: Worlds, trip: Trip) -> Array:
    """The mark of each node's root, in the original world."""
    is_open(scene, worlds, HOME, trip._replace(rough_first=False))
    marks = trip.parents.copy()
    for _ in range(len(marks).bit_length()):
        marks = marks[marks >> 1] ^ (marks & 1)
    return marks


@kernel
def is_open(scene: Scene, worlds: Worlds, world: int, trip: Trip) -> bool:
    """Whether the robot can make the trip in this world. It must fit at both ends."""
    for rough in range(trip.rough_first, -1, -1):
        for i in range(_begin_search(worlds, world, trip)):
            if not _link_neighbours(scene, worlds, world, trip, trip.awake[i], rough > 0):
                break
        else:
            return True
    return False


@inline
def _begin_search(worlds: Worlds, world: int, trip: Trip) -> int:
    """Returns how many bodies are awake."""
    count = 0
    for body in range(len(trip.awake)):
        awake = _is_awake(worlds, world, trip, body)
        trip.parents[body] = either(awake, 2 * body, trip.home_marks[body])
        trip.awake[uint64(count)] = body
        count += awake
    for group in range(len(trip.awake), len(trip.parents)):
        trip.parents[group] = 2 * group
    return count


@inline
def _link_neighbours(
    scene: Scene, worlds: Worlds, world: int, trip: Trip, body: int, rough: bool
) -> bool:
    """Returns False if that closes the way."""
    box = _box_of(scene, worlds, world, body)
    around = grown(box, 2 * scene.radius)
    count = list_walls(scene, grown(box, scene.radius), trip.found)
    if rough and count and not _holds_an_end(trip, grown(around, half_diagonal(box))):
        if not link_disc(scene, worlds, world, trip, body, box, count):
            return False
        count = 0
    # A body shaped like a C can close a loop by itself, but only round what its box holds.
    itself = _holds_an_end(trip, grown(box, scene.radius))
    first, bodies = count, len(scene.bodies)
    for entry in range(first, list_bodies(scene, worlds, world, around, bodies, trip.found, first)):
        other = trip.found[entry, 1]
        if other >= body + itself and _is_awake(worlds, world, trip, other):  # each pair once
            continue
        if rough and not _holds_an_end(trip, both(box, _box_of(scene, worlds, world, other))):
            # Within one box that holds neither end, all paths between two points cross alike.
            corners = corner(scene, worlds, world, body), corner(scene, worlds, world, other)
            if not join(trip.parents, 2 * body ^ crosses(trip, *corners), 2 * other):
                return False
        else:
            trip.found[count, 0], trip.found[count, 1] = trip.found[entry, 0], other
            count += 1
    return not count or link_body(scene, worlds, world, trip, body, count)


@inline
def _box_of(scene: Scene, worlds: Worlds, world: int, body: int) -> Box:
    offsets, row, i = worlds.offsets, uint64(world), uint64(body)
    return body_box(scene.bodies[i], offsets[row, i, 0], offsets[row, i, 1], 0.0)


@inline
def _holds_an_end(trip: Trip, box: Box) -> bool:
    return holds(box, *trip.start) | holds(box, *trip.target)


@inline
def _is_awake(worlds: Worlds, world: int, trip: Trip, body: int) -> bool:
    """Whether a body's links must be looked for. Others are found from the bodies that are."""
    offsets = worlds.offsets
    return bool(
        (trip.home_marks[body] == LINK_AGAIN)
        | (offsets[world, body, 0] != offsets[HOME, body, 0])
        | (offsets[world, body, 1] != offsets[HOME, body, 1])
    )


@kernel
def _join_walls(scene: Scene, worlds: Worlds, trip: Trip) -> bool:
    for wall in range(scene.walls):
        own = capsule_at(scene.blocks, wall // WIDTH, wall % WIDTH, UNMOVED, UNMOVED)
        count = list_walls(scene, capsule_box(own, scene.radius), trip.found)
        if not link(
            scene, worlds, int64(HOME), trip, own, trip.wall_marks[wall], trip.found, count
        ):
            return False
    for wall in range(scene.walls):
        trip.wall_marks[wall] = root(trip.parents, trip.wall_marks[wall])
    return True
