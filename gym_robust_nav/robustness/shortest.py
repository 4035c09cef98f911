"""The length of the shortest way to the target, in each episode's own world."""

import math

import numpy as np

from gym_robust_nav.envs.simulation import Simulation
from gym_robust_nav.jit import Array
from gym_robust_nav.robustness.outlines import outlines
from gym_robust_nav.robustness.tangents import CORNER, new_search, search_worlds
from gym_robust_nav.sim.navigation import ARRIVAL
from gym_robust_nav.sim.neighbours import WALL
from gym_robust_nav.sim.scene import HOME, Scene
from gym_robust_nav.threads import run_jobs

# How many tangents a search may weigh. All episodes share the original world, so it may cost more.
_VARIANT_WORK = 10_000_000
_ORIGINAL_WORK = 1_000_000_000
_JOB = 16  # worlds a call: few, so that Ctrl-C is heard


class ShortestPaths:
    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        start, scene = simulation.stage.course.start, simulation.state.scene
        ends = np.zeros(2, CORNER)  # corners of no size
        ends["x"], ends["y"] = (start.x, start.target_x), (start.y, start.target_y)
        ends["body"] = WALL
        self._corners = np.concatenate([ends, _corners(scene)], dtype=CORNER)
        self._original: Array | None = None

    def measure(self, threads: int) -> Array:
        """For each lane's world as it stands, up to the point of arrival. NaN past the limit."""
        worlds = self._simulation.state.lanes["world"].copy()
        if (worlds != HOME).any():
            return self._search(worlds, _VARIANT_WORK, min(threads, len(worlds)))
        if self._original is None:
            self._original = self._search(worlds[:1], _ORIGINAL_WORK, 1)
        return self._original.repeat(len(worlds))

    def _search(self, worlds: Array, work: int, threads: int) -> Array:
        state, lengths = self._simulation.state, np.empty(len(worlds))
        searches = [new_search(state.scene, self._corners, work) for _ in range(threads)]

        def search_some(thread: int, job: int) -> None:
            some = slice(job * _JOB, (job + 1) * _JOB)
            search_worlds(state.scene, state.worlds, worlds[some], searches[thread], lengths[some])

        run_jobs(threads, math.ceil(len(worlds) / _JOB), search_some)
        return lengths - ARRIVAL


def _corners(scene: Scene) -> Array:
    """The discs, and the corners of polygons that point into free space."""
    edges = outlines(scene)
    starts, along = edges["x"] + 1j * edges["y"], edges["ux"] + 1j * edges["uy"]
    ends = starts + along * edges["length"]
    rounding = 1e-6 * max(scene.width, scene.height)  # of float32

    before = np.arange(len(edges)) - 1
    joined = (abs(ends[before] - starts) < rounding) & (edges["body"][before] == edges["body"])
    firsts = np.flatnonzero(~joined | (before < 0))
    before[firsts] = np.append(firsts[1:], len(edges)) - 1  # a ring's last edge
    is_corner = (abs(ends[before] - starts) < rounding) & (edges["length"] > 0)
    back, ahead = -along[before] * is_corner, along * is_corner

    corners = np.empty(len(edges), CORNER)
    for name in "x", "y", "body":
        corners[name] = edges[name]
    corners["radius"] = edges["radius"] + scene.radius
    corners["back_x"], corners["back_y"] = back.real, back.imag
    corners["ahead_x"], corners["ahead_y"] = ahead.real, ahead.imag
    turns_left = (ahead / along[before]).imag > 0  # and the solid is on the left
    return np.asarray(corners[turns_left | ~is_corner])
