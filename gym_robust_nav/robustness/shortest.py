"""The shortest way to the target in the world where an episode began, and metrics that use it."""

import copy
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.geometry.capsules import EMPTY
from gym_robust_nav.geometry.paths.lengths import shortest_lengths
from gym_robust_nav.geometry.scene import HOME
from gym_robust_nav.geometry.world import MOVES
from gym_robust_nav.robustness.metrics import SHARE, Batch, Metric
from gym_robust_nav.sim.simulation import Simulation

# A search may weigh so many tangents. One that serves all episodes may cost more.
VARIANT_WORK = 20_000_000
ORIGINAL_WORK = 1_000_000_000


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
        self._lengths = np.full(simulation.size, np.nan)
        self._searched = np.zeros(simulation.size, bool)

    def lengths(self, threads: int = 1, needed: Array | None = None) -> Array:
        """Up to the point of arrival. It is NaN past the limit of work, and unless `needed`.

        By default, the envs that have succeeded need it.
        """
        needed = self._simulation.each("success") if needed is None else needed
        for index in np.unique(self._maps[needed & ~self._searched]).tolist():
            envs = np.flatnonzero(needed & ~self._searched & (self._maps == index))
            self._lengths[envs] = self._solve(index, envs, threads)
        self._searched |= needed
        arrival = getattr(self._simulation.task, "target_radius", 0)
        return np.where(needed, self._lengths - arrival, np.nan)

    def _solve(self, index: int, envs: Array, threads: int) -> Array:
        scenario, variants = self._simulation.scenarios[index], self._variants[index]
        if variants.shapes and (now := scenario.variants.shapes):  # What moves is not in the way.
            rows = self._problems[envs, 0].astype(int)
            blocks, moves = variants.shapes.blocks[rows], now.blocks[rows][:, :, [MOVES]] > 0
            variants.shapes.blocks[rows] = np.where(moves, np.reshape(EMPTY, (-1, 1)), blocks)
        search = partial(shortest_lengths, scenario.scene._replace(radius=self._radius), variants)
        problems, which = np.unique(self._problems[envs], axis=0, return_inverse=True)
        ends = scenario.setup.search
        original = [[HOME, *ends.start, *ends.target]] if ends else []
        if problems.tolist() == original:
            return search(original, ORIGINAL_WORK)[which]
        if original and np.isnan(search(original, VARIANT_WORK)):
            return np.full(len(envs), np.nan)  # Its variants are as hard.
        return search(problems.tolist(), VARIANT_WORK, threads)[which]


def _shortest(batch: Batch) -> Any:
    if not batch.path_ratio:
        return np.full(len(batch.steps), np.nan)
    return batch.watched(ShortestPaths, lambda paths: paths.lengths(batch.threads))


def _weighted_success(batch: Batch) -> Array | None:
    if not batch.path_ratio:  # Only the failures would be known.
        return None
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
    heading="path/shortest",
    watcher=ShortestPaths,
)
SPL = Metric("spl", _weighted_success, SHARE, heading="SPL", watcher=ShortestPaths)
"""Success weighted by path length."""
