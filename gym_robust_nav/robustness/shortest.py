"""The length of the shortest way to the target, in the world where each episode began."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from gym_robust_nav._native import Array, bind
from gym_robust_nav.geometry.paths.corners import list_corners
from gym_robust_nav.geometry.paths.tangents import new_search, search_world
from gym_robust_nav.geometry.scene import HOME, Worlds
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.tasks.navigation.step import ARRIVAL
from gym_robust_nav.threads import run_threads

# How many tangents a search may weigh. The original world is searched once, so it may cost more.
VARIANT_WORK = 20_000_000
ORIGINAL_WORK = 1_000_000_000


class ShortestPaths:
    def __init__(self, simulation: Simulation, threads: int = 1) -> None:
        self._simulation, self._threads = simulation, threads
        self._corners = list_corners(simulation.state.scene, simulation.stage.course.start)
        self._original: float | None = None

    def measure(self, run: Callable[[], Array]) -> Array:
        """Up to the point of arrival, for the episodes that have just begun. NaN past the limit.

        `run` may step them, on this thread, while the other threads search. It returns which
        lanes need an answer, and the rest get NaN.
        """
        if (self._simulation.state.lanes["world"] == HOME).all():
            needed = run()
            length = self._in_original(ORIGINAL_WORK) if needed.any() else np.nan
            return np.where(needed, length - ARRIVAL, np.nan)
        if np.isnan(self._in_original(VARIANT_WORK)):  # its variants are as hard
            return np.full(len(run()), np.nan)
        return self._measure_variants(run) - ARRIVAL

    def _in_original(self, work: int) -> float:
        if self._original is None:
            state = self._simulation.state
            search = new_search(state.scene, *self._corners, work)
            self._original = search_world(state.scene, state.worlds, HOME, search)
        return self._original

    def _measure_variants(self, run: Callable[[], Array]) -> Array:
        state = self._simulation.state
        worlds = Worlds(*map(np.copy, state.worlds)) if state.drift else state.worlds
        waiting = deque(enumerate(state.lanes["world"].tolist()))
        needed, lengths = np.ones(len(waiting), bool), np.empty(len(waiting))

        def work(thread: int) -> None:
            try:
                if thread == 0:
                    needed[:] = run()
                search = new_search(state.scene, *self._corners, VARIANT_WORK)
                find = bind(search_world, state.scene, worlds, HOME, search)
                with suppress(IndexError):  # until none is waiting
                    while True:
                        lane, world = waiting.popleft()
                        if needed[lane]:
                            lengths[lane] = find(state.scene, worlds, world, search)
            finally:
                waiting.clear()  # after an error or Ctrl-C, the other threads stop too

        run_threads(min(self._threads, len(waiting)), work)
        return np.where(needed, lengths, np.nan)
