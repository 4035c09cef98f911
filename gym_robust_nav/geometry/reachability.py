"""Decides exactly whether a robot can get from a start to a target.

The way is closed if and only if a loop of linked solids parts the two: see `links`. The walls are
joined once, and each episode adds the bodies.

Larger solids can only close ways. So a *rough* search, which links bodies by their boxes, comes
first: it is several times as quick, and in most worlds it finds no loop.
"""

import numpy as np

from gym_robust_nav._native import Array, inline, int64, kernel, routine, uint64
from gym_robust_nav._native.instructions import either
from gym_robust_nav._native.vectors import WIDTH
from gym_robust_nav.geometry.boxes import (
    Box,
    body_box,
    both,
    capsule_box,
    grown,
    half_diagonal,
    holds,
)
from gym_robust_nav.geometry.capsules import capsule_at
from gym_robust_nav.geometry.links import (
    LINK_AGAIN,
    Point,
    Reachability,
    corner,
    crosses,
    join,
    link,
    link_body,
    link_disc,
    root,
)
from gym_robust_nav.geometry.neighbours import list_bodies, list_walls, neighbour_list
from gym_robust_nav.geometry.queries import UNMOVED
from gym_robust_nav.geometry.scene import HOME, Scene, Variants


def new_search(scene: Scene, start: Point = (0.0, 0.0), target: Point = (0.0, 0.0)) -> Reachability:
    """Room for `are_connected`."""
    bodies = len(scene.bodies)
    marks, home_marks = 2 * np.arange(bodies + scene.walls), np.full(bodies, LINK_AGAIN)
    awake, parities = np.empty(bodies, np.int64), np.empty(len(scene.blocks), np.int64)
    room = awake, neighbour_list(scene), neighbour_list(scene), parities
    return Reachability(start, target, marks[bodies:].copy(), marks, home_marks, True, *room)


@routine
def are_connected(
    scene: Scene, variants: Variants, variant: int, room: Reachability, start: Point, target: Point
) -> bool:
    """`is_reachable` for any two places. It joins all the walls again, so it is slower."""
    search = Reachability(start, target, *room[2:])
    return _join_walls(scene, variants, search) and is_reachable(scene, variants, variant, search)


def plan_search(
    scene: Scene, variants: Variants, start: Point, target: Point
) -> Reachability | None:
    """Join the walls for `is_reachable`. Returns None if they alone close the way."""
    bodies, search = len(scene.bodies), new_search(scene, start, target)
    marks = search.parents.copy()
    if not _join_walls(scene, variants, search):
        return None
    roots, groups = np.unique(search.wall_marks >> 1, return_inverse=True)
    wall_marks = 2 * (bodies + groups) + (search.wall_marks & 1)
    return search._replace(wall_marks=wall_marks, parents=marks[: bodies + len(roots)].copy())


def note_links(scene: Scene, variants: Variants, search: Reachability) -> None:
    """Once the original world is final and open, spare `is_reachable` the bodies that stay put.

    That holds for those that stand apart, or are linked to nothing but one group of walls.
    """
    bodies = len(scene.bodies)
    among_bodies = _roots(scene._replace(cell_starts=0 * scene.cell_starts), variants, search) >> 1
    marks = _roots(scene, variants, search)
    roots, wall_roots = marks[:bodies] >> 1, marks[bodies:] >> 1
    anchors = 2 * np.arange(len(marks))  # by root: its mark, as seen from its group of walls
    anchors[wall_roots] = 2 * np.arange(bodies, len(marks)) + (marks[bodies:] & 1)
    alone = np.bincount(among_bodies)[among_bodies[:bodies]] == 1
    simple = alone & (np.bincount(wall_roots, minlength=len(marks))[roots] <= 1)
    search.home_marks[:] = np.where(simple, anchors[roots] ^ (marks[:bodies] & 1), LINK_AGAIN)


def _roots(scene: Scene, variants: Variants, search: Reachability) -> Array:
    """The mark of each node's root, in the original world."""
    is_reachable(scene, variants, HOME, search._replace(rough_first=False))
    marks = search.parents.copy()
    for _ in range(len(marks).bit_length()):
        marks = marks[marks >> 1] ^ (marks & 1)
    return marks


@kernel
def is_reachable(scene: Scene, variants: Variants, variant: int, search: Reachability) -> bool:
    """Whether the robot can make the journey in this world. It must fit at both ends."""
    for rough in range(search.rough_first, -1, -1):
        for i in range(_begin_search(variants, variant, search)):
            if not _link_neighbours(scene, variants, variant, search, search.awake[i], rough > 0):
                break
        else:
            return True
    return False


@inline
def _begin_search(variants: Variants, variant: int, search: Reachability) -> int:
    """Returns how many bodies are awake."""
    count = 0
    for body in range(len(search.awake)):
        awake = _is_awake(variants, variant, search, body)
        search.parents[body] = either(awake, 2 * body, search.home_marks[body])
        search.awake[uint64(count)] = body
        count += awake
    for group in range(len(search.awake), len(search.parents)):
        search.parents[group] = 2 * group
    return count


@inline
def _link_neighbours(
    scene: Scene, variants: Variants, variant: int, search: Reachability, body: int, rough: bool
) -> bool:
    """Returns False if that closes the way."""
    box = _box_of(scene, variants, variant, body)
    around = grown(box, 2 * scene.radius)
    count = list_walls(scene, grown(box, scene.radius), search.found)
    if rough and count and not _holds_an_end(search, grown(around, half_diagonal(box))):
        if not link_disc(scene, variants, variant, search, body, box, count):
            return False
        count = 0
    # A body shaped like a C can close a loop by itself, but only round what its box holds.
    itself = _holds_an_end(search, grown(box, scene.radius))
    first, bodies = count, len(scene.bodies)
    for entry in range(
        first, list_bodies(scene, variants, variant, around, bodies, search.found, first)
    ):
        other = search.found[entry, 1]
        if other >= body + itself and _is_awake(variants, variant, search, other):  # each pair once
            continue
        if rough and not _holds_an_end(search, both(box, _box_of(scene, variants, variant, other))):
            # Within one box that holds neither end, all paths between two points cross alike.
            corners = (
                corner(scene, variants, variant, body),
                corner(scene, variants, variant, other),
            )
            if not join(search.parents, 2 * body ^ crosses(search, *corners), 2 * other):
                return False
        else:
            search.found[count, 0], search.found[count, 1] = search.found[entry, 0], other
            count += 1
    return not count or link_body(scene, variants, variant, search, body, count)


@inline
def _box_of(scene: Scene, variants: Variants, variant: int, body: int) -> Box:
    offsets, row, i = variants.offsets, uint64(variant), uint64(body)
    return body_box(scene.bodies[i], offsets[row, i, 0], offsets[row, i, 1], 0.0)


@inline
def _holds_an_end(search: Reachability, box: Box) -> bool:
    return holds(box, *search.start) | holds(box, *search.target)


@inline
def _is_awake(variants: Variants, variant: int, search: Reachability, body: int) -> bool:
    """Whether a body's links must be looked for. Others are found from the bodies that are."""
    offsets = variants.offsets
    return bool(
        (search.home_marks[body] == LINK_AGAIN)
        | (offsets[variant, body, 0] != offsets[HOME, body, 0])
        | (offsets[variant, body, 1] != offsets[HOME, body, 1])
    )


@kernel
def _join_walls(scene: Scene, variants: Variants, search: Reachability) -> bool:
    for wall in range(scene.walls):
        node = len(scene.bodies) + wall
        search.wall_marks[wall] = search.parents[node] = 2 * node
    for wall in range(scene.walls):
        own = capsule_at(scene.blocks, wall // WIDTH, wall % WIDTH, UNMOVED, UNMOVED)
        count = list_walls(scene, capsule_box(own, scene.radius), search.found)
        if not link(
            scene, variants, int64(HOME), search, own, search.wall_marks[wall], search.found, count
        ):
            return False
    for wall in range(scene.walls):
        search.wall_marks[wall] = root(search.parents, search.wall_marks[wall])
    return True
