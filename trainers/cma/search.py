"""The library's CMA-ES, as several separate searches whose state is plain arrays."""

from collections.abc import Mapping
from typing import Any

import cmaes
import numpy as np
from threadpoolctl import ThreadpoolController

from gym_robust_nav._native import Array
from trainers.cma.config import CMASettings

# The library keeps all that it learns in these attributes, each after an underscore.
_LEARNED = ("mean", "sigma", "C", "p_sigma", "pc", "g")
_MAX_NUMBERS = 100_000_000  # An update holds a covariance for each network.
_SMOOTHING = 0.9  # Searches are compared over their last ten generations or so.


class Searches:
    def __init__(self, size: int, settings: CMASettings) -> None:
        most = max(settings.population, settings.starts)
        if most * size ** (1 if settings.diagonal else 2) > _MAX_NUMBERS:
            raise ValueError(
                f"{size:,} weights are too many for a population of {settings.population:,}: "
                f"lower units or population{'' if settings.diagonal else ', or switch diagonal on'}"
            )
        strategy: Any = cmaes.SepCMA if settings.diagonal else cmaes.CMA
        self._all = [
            strategy(np.zeros(size), settings.sigma, population_size=settings.population)
            for _ in range(settings.starts)
        ]
        self._recent = np.zeros(settings.starts)  # This is each one's smoothed mean fitness.
        self._stopped = np.zeros(settings.starts, bool)
        # The threads of BLAS would compete with the rollouts, and change the rounding.
        self._blas = ThreadpoolController().select(user_api="blas")

    @property
    def mean(self) -> Array:
        """Of the leading search."""
        return np.array(self._all[self._ranking()[0]].mean)

    def ask(self, generator: np.random.Generator, count: int) -> Array:
        """[search, network, weight], from the best `count` searches. The rest stop for good."""
        self._stopped[self._ranking()[count:]] = True
        self._running = [self._all[i] for i in np.flatnonzero(~self._stopped)]
        for search in self._running:
            search.reseed_rng(int(generator.integers(2**32)))
        with self._blas.limit(limits=1):
            return np.array([[s.ask() for _ in range(s.population_size)] for s in self._running])

    def tell(self, samples: Array, fitness: Array) -> None:
        """`fitness` is [search, network]."""
        with self._blas.limit(limits=1):
            for search, own, scores in zip(self._running, samples, fitness, strict=True):
                search.tell(list(zip(own, -scores, strict=True)))
        running = ~self._stopped
        self._recent[running] += (1 - _SMOOTHING) * (fitness.mean(axis=1) - self._recent[running])

    def state(self) -> dict[str, Array]:
        learned = {name: [getattr(each, f"_{name}") for each in self._all] for name in _LEARNED}
        own = {"recent": self._recent, "stopped": self._stopped}
        return {name: np.array(each) for name, each in (learned | own).items()}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._recent, self._stopped = state["recent"].copy(), state["stopped"].copy()
        for name in _LEARNED:
            for search, value in zip(self._all, state[name], strict=True):
                setattr(search, f"_{name}", value.copy() if value.ndim else value.item())

    def _ranking(self) -> Array:
        return np.lexsort((-self._recent, self._stopped))
