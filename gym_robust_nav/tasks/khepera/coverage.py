"""The share of the walls that a robot has run beside. Rocking on one spot covers almost none."""

import numpy as np

from gym_robust_nav._native import Array, Record, inline, kernel
from gym_robust_nav.geometry.neighbours import WALL
from gym_robust_nav.geometry.outlines import outlines
from gym_robust_nav.geometry.queries import on_floor, robot_fits
from gym_robust_nav.geometry.scene import Scene, Variants
from gym_robust_nav.sim.simulation import Simulation

_POSTS = 512  # They are spaced evenly along the outlines, so a large map costs no more.
_BESIDE = 50.0  # The gap between robot and post may be so wide: about what its sensors span.

_POST = np.dtype([("x", "f8"), ("y", "f8"), ("out_x", "f8"), ("out_y", "f8"), ("body", "i8")])


class WallCoverage:
    """Watches the episodes that a simulation has just begun."""

    every = 5  # So many steps lie between two looks.

    def __init__(self, simulation: Simulation) -> None:
        self._simulation, self._unseen = simulation, np.empty((simulation.size, _POSTS), bool)
        self._variants, self._maps = simulation.envs["variant"].copy(), []
        for index, scenario in enumerate(simulation.scenarios):
            envs = np.flatnonzero(simulation.envs["map"] == index)
            posts, places = _place_posts(scenario.scene), np.empty((4, _POSTS))
            variants, rows = np.unique(self._variants[envs], return_inverse=True)
            exposed = np.empty((len(variants), _POSTS), bool)
            _find_exposed(scenario.scene, scenario.variants, variants, posts, exposed)
            self._unseen[envs] = exposed[rows]
            self._maps.append((envs, posts, places, scenario.variants.offsets))
        self._reach = simulation.task.radius + _BESIDE
        self._totals = self._unseen.sum(axis=1)

    def watch(self, step: int) -> None:
        """Call it after each step, which it counts from 0."""
        if step % self.every == 0:
            simulation = self._simulation
            robots = self._variants, simulation.each("x"), simulation.each("y")
            for each in self._maps:
                _pass_by(*each, *robots, self._reach, self._unseen.view(np.uint8))

    def shares(self) -> Array:
        seen = self._totals - self._unseen.sum(axis=1)
        return np.asarray(seen / np.maximum(self._totals, 1))


def _place_posts(scene: Scene) -> Array:
    edges = outlines(scene)
    lengths = edges["length"] + 2 * np.pi * edges["radius"]  # one of the two is 0
    ends = np.cumsum(lengths)
    places = (np.arange(_POSTS) + 0.5) * (ends[-1] / _POSTS)
    index = np.searchsorted(ends, places)
    edges, share = edges[index], 1 - (ends[index] - places) / lengths[index]
    along = edges["ux"] + 1j * edges["uy"]
    outward = np.where(edges["radius"] > 0, np.exp(2j * np.pi * share), -1j * along)
    points = edges["x"] + 1j * edges["y"] + along * edges["length"] * share
    points += outward * edges["radius"]
    posts = np.empty(_POSTS, _POST)
    posts["x"], posts["y"], posts["body"] = points.real, points.imag, edges["body"]
    posts["out_x"], posts["out_y"] = outward.real, outward.imag
    return posts


@kernel
def _find_exposed(
    scene: Scene, variants: Variants, rows: Array, posts: Array, exposed: Array
) -> None:
    """A post counts only if the robot fits in front of it, on the floor."""
    away = 1.05 * scene.radius
    for i in range(len(rows)):
        for j in range(len(posts)):
            x, y = _position(variants.offsets, rows[i], posts[j])
            x, y = x + away * posts[j].out_x, y + away * posts[j].out_y
            exposed[i, j] = on_floor(scene, x, y) and robot_fits(scene, variants, rows[i], x, y)


@kernel
def _pass_by(
    envs: Array, posts: Array, places: Array, offsets: Array, variants: Array, xs: Array, ys: Array,
    reach: float, unseen: Array,
) -> None:  # fmt: skip
    """`places` is room for the posts of one variant, field by field, which LLVM can vectorise."""
    variant = -1
    for env in envs:
        if variants[env] != variant:
            variant = variants[env]
            for j in range(_POSTS):
                places[0, j], places[1, j] = _position(offsets, variant, posts[j])
                places[2, j], places[3, j] = posts[j].out_x, posts[j].out_y
        x, y, marks = xs[env], ys[env], unseen[env]
        for j in range(_POSTS):
            dx, dy = x - places[0, j], y - places[1, j]
            # The second test keeps the far side of a thin wall from counting.
            far, behind = dx * dx + dy * dy >= reach**2, dx * places[2, j] + dy * places[3, j] <= 0
            marks[j] &= far | behind


@inline
def _position(offsets: Array, variant: int, post: Record) -> tuple[float, float]:
    if post.body == WALL:
        return post.x, post.y
    return post.x + offsets[variant, post.body, 0], post.y + offsets[variant, post.body, 1]
