"""Decides exactly whether a robot can get from a start to a target.

Two solids are *linked* when the robot does not fit between them. The way is closed if and only
if some loop of linked solids has the start on one side and the target on the other, which is
when it crosses the straight line between them an odd number of times. A union-find that tracks
the parity of crossings finds such a loop. The walls are joined once; each episode adds the bodies.

Larger solids can only close ways. So a *rough* search, which links bodies by their boxes, comes
first: it is several times as quick, and in most worlds it finds no loop.

A *mark* is `2 * node + parity`, and each node's parent is a mark.
"""

import math
from typing import NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, inline, int64, kernel, routine, uint64
from gym_robust_nav.sim.capsules import (
    ID,
    Capsule,
    block_at,
    capsule_at,
    closest_approach,
    in_frame,
)
from gym_robust_nav.sim.neighbours import (
    WALL,
    list_bodies,
    list_walls,
    neighbour,
    neighbour_list,
)
from gym_robust_nav.sim.queries import UNMOVED
from gym_robust_nav.sim.scene import HOME, Box, Scene, Worlds, body_box, capsule_box, holds
from gym_robust_nav.sim.simd.instructions import either
from gym_robust_nav.sim.simd.loops import set_bits
from gym_robust_nav.sim.simd.vectors import WIDTH, bits, pick

Point = tuple[float, float]
_LINK_AGAIN = -1


class Trip(NamedTuple):
    start: Point
    target: Point
    wall_marks: Array  # int64 [wall capsule]: the mark of its first end
    parents: Array  # int64 [node]: the bodies, then the groups of linked walls
    home_marks: Array  # int64 [body]: its parent while it is unmoved, or `_LINK_AGAIN`
    awake: Array  # room for a list of bodies
    found: Array  # room for a list of neighbours

    def for_another_thread(self) -> "Trip":
        parents, awake, found = map(np.empty_like, (self.parents, self.awake, self.found))
        return self._replace(parents=parents, awake=awake, found=found)


def plan_trip(scene: Scene, worlds: Worlds, start: Point, target: Point) -> Trip | None:
    """Join the walls for `is_open`. None if they alone close the way."""
    bodies = len(scene.bodies)
    marks = 2 * np.arange(bodies + scene.walls)
    home_marks = np.full(bodies, _LINK_AGAIN)
    room = np.empty(bodies, np.int64), neighbour_list(scene)
    trip = Trip(start, target, marks[bodies:].copy(), marks, home_marks, *room)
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
    trip.home_marks[:] = np.where(simple, anchors[roots] ^ (marks[:bodies] & 1), _LINK_AGAIN)


def _roots(scene: Scene, worlds: Worlds, trip: Trip) -> Array:
    """The mark of each node's root, in the original world."""
    search(scene, worlds, HOME, trip, False)
    marks = trip.parents.copy()
    for _ in range(len(marks).bit_length()):
        marks = marks[marks >> 1] ^ (marks & 1)
    return marks


def is_open(scene: Scene, worlds: Worlds, world: int, trip: Trip) -> bool:
    """Whether the robot can make the trip in this world. It must fit at both ends."""
    return search(scene, worlds, world, trip, True)


@kernel
def search(scene: Scene, worlds: Worlds, world: int, trip: Trip, rough_first: bool) -> bool:
    for rough in range(rough_first, -1, -1):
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
    around = _grown(box, 2 * scene.radius)
    count = list_walls(scene, _grown(box, scene.radius), trip.found)
    if rough and count and not _holds_an_end(trip, _grown(around, _half_diagonal(box))):
        if not _link_disc(scene, worlds, world, trip, body, box, count):
            return False
        count = 0
    # A body shaped like a C can close a loop by itself, but only round what its box holds.
    itself = _holds_an_end(trip, _grown(box, scene.radius))
    first, bodies = count, len(scene.bodies)
    for entry in range(first, list_bodies(scene, worlds, world, around, bodies, trip.found, first)):
        other = trip.found[entry, 1]
        if other >= body + itself and _is_awake(worlds, world, trip, other):  # each pair once
            continue
        if rough and not _holds_an_end(trip, _both(box, _box_of(scene, worlds, world, other))):
            # Within one box that holds neither end, all paths between two points cross alike.
            corners = _corner(scene, worlds, world, body), _corner(scene, worlds, world, other)
            if not _join(trip.parents, 2 * body ^ _crosses(trip, *corners), 2 * other):
                return False
        else:
            trip.found[count, 0], trip.found[count, 1] = trip.found[entry, 0], other
            count += 1
    return not count or _link_body(scene, worlds, world, trip, body, count)


@inline
def _link_disc(
    scene: Scene, worlds: Worlds, world: int, trip: Trip, body: int, box: Box, count: int
) -> bool:
    """Link a body as if it were the disc round its box."""
    x, y = np.float32((box.left + box.right) / 2), np.float32((box.bottom + box.top) / 2)
    zero, radius = np.float32(0), np.float32(_half_diagonal(box) + scene.rounding)
    disc = Capsule(x, y, np.float32(1), zero, zero, radius)
    mark = 2 * body ^ _crosses(trip, _corner(scene, worlds, world, body), _point_on(disc, 0.0))
    return _link(scene, worlds, world, trip, disc, mark, count)


@inline
def _box_of(scene: Scene, worlds: Worlds, world: int, body: int) -> Box:
    offsets, row, i = worlds.offsets, uint64(world), uint64(body)
    return body_box(scene.bodies[i], offsets[row, i, 0], offsets[row, i, 1], 0.0)


@inline
def _corner(scene: Scene, worlds: Worlds, world: int, body: int) -> Point:
    offsets, row, i = worlds.offsets, uint64(world), uint64(body)
    first = capsule_at(
        scene.blocks, scene.bodies[i].first, 0, offsets[row, i, 0], offsets[row, i, 1]
    )
    return _point_on(first, 0.0)


@inline
def _grown(box: Box, margin: float) -> Box:
    return Box(box.left - margin, box.bottom - margin, box.right + margin, box.top + margin)


@inline
def _both(a: Box, b: Box) -> Box:
    return Box(
        min(a.left, b.left), min(a.bottom, b.bottom), max(a.right, b.right), max(a.top, b.top)
    )


@inline
def _half_diagonal(box: Box) -> float:
    width, height = box.right - box.left, box.top - box.bottom
    return math.sqrt(width * width + height * height) / 2


@inline
def _holds_an_end(trip: Trip, box: Box) -> bool:
    return holds(box, *trip.start) | holds(box, *trip.target)


@inline
def _is_awake(worlds: Worlds, world: int, trip: Trip, body: int) -> bool:
    """Whether a body's links must be looked for. Others are found from the bodies that are."""
    offsets = worlds.offsets
    return bool(
        (trip.home_marks[body] == _LINK_AGAIN)
        | (offsets[world, body, 0] != offsets[HOME, body, 0])
        | (offsets[world, body, 1] != offsets[HOME, body, 1])
    )


@kernel
def _join_walls(scene: Scene, worlds: Worlds, trip: Trip) -> bool:
    for wall in range(scene.walls):
        own = capsule_at(scene.blocks, wall // WIDTH, wall % WIDTH, UNMOVED, UNMOVED)
        count = list_walls(scene, capsule_box(own, scene.radius), trip.found)
        if not _link(scene, worlds, int64(HOME), trip, own, trip.wall_marks[wall], count):
            return False
    for wall in range(scene.walls):
        trip.wall_marks[wall] = _root(trip.parents, trip.wall_marks[wall])
    return True


@routine
def _link_body(scene: Scene, worlds: Worlds, world: int, trip: Trip, body: int, count: int) -> bool:
    shape = scene.bodies[body]
    dx, dy = worlds.offsets[world, body, 0], worlds.offsets[world, body, 1]
    for i in range(shape.capsules):
        own = capsule_at(scene.blocks, shape.first + i // WIDTH, i % WIDTH, dx, dy)
        if not _link(
            scene, worlds, world, trip, own, _body_mark(scene, trip, body, i, dx, dy), count
        ):
            return False
    return True


@routine
def _link(
    scene: Scene, worlds: Worlds, world: int, trip: Trip, own: Capsule, mark: int, count: int
) -> bool:
    """Join a capsule to those of the listed neighbours that it is linked to, unless that closes
    the way."""
    for entry in range(count):
        block, body, dx, dy = neighbour(worlds, world, trip.found, entry)
        gaps, places = closest_approach(own, block_at(scene.blocks, block, dx, dy))
        for slot in set_bits(bits(gaps < 2 * scene.radius)):
            if body == WALL:
                other_mark = trip.wall_marks[int(scene.blocks[block, ID, slot])]
            else:
                index = (block - scene.bodies[body].first) * WIDTH + slot
                other_mark = _body_mark(scene, trip, body, index, dx, dy)
            other = capsule_at(scene.blocks, block, slot, dx, dy)
            here = mark ^ _bridge_parity(trip, own, pick(places, slot), other)
            if not _join(trip.parents, here, other_mark):
                return False
    return True


@inline
def _bridge_parity(trip: Trip, own: Capsule, along: float, other: Capsule) -> int:
    """Crossings from one capsule's first end, over the gap at `along`, to the other's."""
    near = _point_on(own, along)
    across, _ = in_frame(other, near[0] - other.x, near[1] - other.y)
    far = _point_on(other, min(max(across, 0.0), other.length))
    return (
        _crosses(trip, _point_on(own, 0.0), near)
        ^ _crosses(trip, near, far)
        ^ _crosses(trip, far, _point_on(other, 0.0))
    )


@routine
def _body_mark(
    scene: Scene, trip: Trip, body: int, index: int, dx: np.float32, dy: np.float32
) -> int:
    """The mark of the first end of a body's capsule, found by walking round its outline."""
    first, mark = scene.bodies[body].first, 2 * body
    corner = _point_on(capsule_at(scene.blocks, first, 0, dx, dy), 0.0)
    for i in range(1, index + 1):
        following = _point_on(capsule_at(scene.blocks, first + i // WIDTH, i % WIDTH, dx, dy), 0.0)
        mark ^= _crosses(trip, corner, following)
        corner = following
    return mark


@inline
def _point_on(capsule: Capsule, along: float) -> Point:
    along = np.float64(along)
    return capsule.x + capsule.ux * along, capsule.y + capsule.uy * along


@inline
def _crosses(trip: Trip, a: Point, b: Point) -> int:
    apart = _is_left(trip.start, trip.target, a) ^ _is_left(trip.start, trip.target, b)
    return int(apart & (_is_left(a, b, trip.start) ^ _is_left(a, b, trip.target)))


@inline
def _is_left(a: Point, b: Point, point: Point) -> bool:
    return (b[0] - a[0]) * (point[1] - a[1]) > (b[1] - a[1]) * (point[0] - a[0])


@inline
def _join(parents: Array, mark: int, other: int) -> bool:
    """Unless that makes a loop with an odd number of crossings."""
    here, there = _root(parents, mark), _root(parents, other)
    if here ^ there == 1:
        return False
    parents[max(here, there) >> 1] = min(here, there) ^ (max(here, there) & 1)
    return True


@inline
def _root(parents: Array, mark: int) -> int:
    while parents[mark >> 1] >> 1 != mark >> 1:
        parent = parents[mark >> 1]
        parents[mark >> 1] = parents[parent >> 1] ^ (parent & 1)  # halve the path
        mark = parents[mark >> 1] ^ (mark & 1)
    return mark
