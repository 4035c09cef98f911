"""The shortest way to the target in the world where an episode began, and metrics that use it."""

import copy
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.geometry.paths.corners import START, TARGET, list_corners
from gym_robust_nav.geometry.paths.tangents import new_search, search_world
from gym_robust_nav.geometry.scene import HOME
from gym_robust_nav.robustness.intervals import Bounds
from gym_robust_nav.robustness.metrics import SHARE, Batch, Metric
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.threads import run_threads

# A search may weigh so many tangents. One that serves all episodes may cost more.
VARIANT_WORK = 20_000_000
ORIGINAL_WORK = 1_000_000_000

Problem = list[float]  # It holds the variant, and the places of the start and the target.


class ShortestPaths:
    """For the episodes that a simulation has just begun.

    A rectangular robot counts as the widest disc inside it, so that it has no shorter way.
    """

    def __init__(self, simulation: Simulation) -> None:
        task, fields = simulation.task, ("variant", "x", "y", "target_x", "target_y")
        self._simulation, self._maps = simulation, simulation.each("map")
        self._problems = np.stack([simulation.each(field) for field in fields], axis=1)
        self._radius = min(task.body()[:2]) or task.radius
        self._variants = [scenario.variants for scenario in simulation.scenarios]
        if task.drift_every or task.animate:
            self._variants = copy.deepcopy(self._variants)
        self._lengths, self._searched = (
            np.full(simulation.size, np.nan),
            np.zeros(simulation.size, bool),
        )

    def watch(self, step: int) -> None:
        pass

    def lengths(self, needed: Array, threads: int = 1) -> Array:
        """Up to the point of arrival. It is NaN where not needed, and past the limit of work."""
        for index in np.unique(self._maps[needed & ~self._searched]).tolist():
            envs = np.flatnonzero(needed & ~self._searched & (self._maps == index))
            problems, rows = np.unique(self._problems[envs], axis=0, return_inverse=True)
            self._lengths[envs] = self._solve(index, problems.tolist(), threads)[rows]
        self._searched |= needed
        arrival = getattr(self._simulation.task, "target_radius", 0)
        return np.where(needed, self._lengths - arrival, np.nan)

    def _solve(self, index: int, problems: list[Problem], threads: int) -> Array:
        scenario = self._simulation.scenarios[index]
        ends = scenario.setup.search
        original = [HOME, *ends.start, *ends.target] if ends else None
        if problems == [original]:
            return self._search(index, problems, ORIGINAL_WORK, 1)
        if original and np.isnan(self._search(index, [original], VARIANT_WORK, 1)):
            return np.full(len(problems), np.nan)  # Its variants are as hard.
        return self._search(index, problems, VARIANT_WORK, threads)

    def _search(self, index: int, problems: list[Problem], limit: int, threads: int) -> Array:
        scene = self._simulation.scenarios[index].scene._replace(radius=float(self._radius))
        corners, variants = list_corners(scene), self._variants[index]
        waiting, lengths = deque(enumerate(problems)), np.empty(len(problems))

        def work(thread: int) -> None:
            search = new_search(scene, *corners, limit)
            try:
                with suppress(IndexError):  # None is waiting any more.
                    while True:
                        i, (variant, *ends) = waiting.popleft()
                        search.originals[:2, START], search.originals[:2, TARGET] = (
                            ends[:2],
                            ends[2:],
                        )
                        lengths[i] = search_world(scene, variants, int(variant), search)
            finally:
                waiting.clear()  # After an error or Ctrl-C, the other threads stop too.

        run_threads(min(threads, len(problems)), work)
        return lengths


def _shortest(batch: Batch) -> Any:
    if not batch.path_ratio:
        return np.full(batch.simulation.size, np.nan)
    return batch.watchers[ShortestPaths].lengths(batch.each("success"), batch.threads)


def _ratio_bounds(batch: Batch) -> Bounds:
    """No path is longer than one that goes as fast as the fastest did, up to the step limit."""
    speed = np.ceil((batch.each("path_length") / batch.each("steps")).max())
    return 0, speed * batch.step_limit / np.nanmin([np.inf, *_shortest(batch)])


def _weighted_success(batch: Batch) -> Array:
    shortest = _shortest(batch)
    return np.where(
        batch.each("success"), shortest / np.maximum(shortest, batch.each("path_length")), 0
    )


def _gave_up(outcomes: Mapping[str, Array]) -> str | None:
    if (
        "shortest_path" in outcomes
        and np.isnan(outcomes["shortest_path"][outcomes["success"] == 1]).any()
    ):
        return (
            "The search for the shortest path reached its limit in some worlds, and their "
            "episodes have no path ratio."
        )
    return None


SHORTEST_PATH = Metric(
    "shortest_path",
    lambda batch: _shortest(batch) if batch.path_ratio else None,
    summarised=False,
    watcher=ShortestPaths,
    note=_gave_up,
)
PATH_RATIO = Metric(
    "path_ratio",
    lambda batch: batch.each("path_length") / _shortest(batch),
    _ratio_bounds,
    heading="path/shortest",
    watcher=ShortestPaths,
)
SPL = Metric("spl", _weighted_success, SHARE, heading="SPL", watcher=ShortestPaths)
"""Success weighted by path length."""
