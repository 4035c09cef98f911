"""The share of the walls that a robot has run beside. Rocking on one spot covers almost none."""

import numpy as np

from gym_robust_nav._native import Array, Record, inline, kernel
from gym_robust_nav.geometry.neighbours import WALL
from gym_robust_nav.geometry.outlines import outlines
from gym_robust_nav.geometry.queries import robot_fits
from gym_robust_nav.geometry.scene import Scene, Worlds
from gym_robust_nav.sim.simd.squads import member_at
from gym_robust_nav.sim.simulation import Simulation

_POSTS = 512  # spaced evenly along all the outlines, so the cost does not grow with the map
_EVERY = 5  # steps between looks
_BESIDE = 50.0  # the widest gap between robot and post: about what its sensors can span

_POST = np.dtype([("x", "f8"), ("y", "f8"), ("out_x", "f8"), ("out_y", "f8"), ("body", "i8")])


class WallCoverage:
    """Watches the episodes that a simulation has just begun."""

    def __init__(self, simulation: Simulation) -> None:
        self._state = state = simulation.state
        self._posts = _place_posts(state.scene)
        worlds, lanes = np.unique(state.lanes["world"], return_inverse=True)
        exposed = np.empty((len(worlds), _POSTS), bool)
        _find_exposed(state.scene, state.worlds, worlds, self._posts, exposed)
        self._unseen = exposed[lanes]
        self._totals = self._unseen.sum(axis=1)

    def watch(self, step: int) -> None:
        if step % _EVERY == 0:
            state = self._state
            _pass_by(state.worlds, state.robots, self._posts, state.scene.radius, self._unseen)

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
def _find_exposed(scene: Scene, worlds: Worlds, rows: Array, posts: Array, exposed: Array) -> None:
    """A post counts only if the robot fits in front of it."""
    away = 1.05 * scene.radius
    for i in range(len(rows)):
        for j in range(len(posts)):
            x, y = _position(worlds, rows[i], posts[j])
            x, y = x + away * posts[j].out_x, y + away * posts[j].out_y
            exposed[i, j] = robot_fits(scene, worlds, rows[i], x, y)


@kernel
def _pass_by(worlds: Worlds, robots: Array, posts: Array, radius: float, unseen: Array) -> None:
    for lane in range(len(unseen)):
        robot = member_at(robots, lane)
        for j in range(len(posts)):
            post = posts[j]
            x, y = _position(worlds, robot.world, post)
            dx, dy = robot.x - x, robot.y - y
            # The second test keeps the far side of a thin wall from counting.
            if (
                dx * dx + dy * dy < (radius + _BESIDE) ** 2
                and dx * post.out_x + dy * post.out_y > 0
            ):
                unseen[lane, j] = False


@inline
def _position(worlds: Worlds, world: int, post: Record) -> tuple[float, float]:
    if post.body == WALL:
        return post.x, post.y
    offsets = worlds.offsets
    return post.x + offsets[world, post.body, 0], post.y + offsets[world, post.body, 1]
