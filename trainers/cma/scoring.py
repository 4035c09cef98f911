"""The episodes that a generation plays, and the fitness that they add up to."""

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.faults import OneOf
from gym_robust_nav.seeds import Purpose, derive_seeds
from gym_robust_nav.sim.controller import Controller
from trainers.cma.config import CMASettings
from trainers.env import TrainingEnv
from trainers.fitness import Setup
from trainers.khepera import WallTest

_CANDIDATES = 10  # With accidents, each episode is picked among so many.
_EVEN_SHARE = 0.2  # So many picks take any candidate alike, so that easy ones are not forgotten.


class Scoring:
    def __init__(self, settings: CMASettings, env: TrainingEnv) -> None:
        self._settings, self._steps = settings, env.step_limit
        self._healthy = -(-settings.episodes // 4)
        self._setups = [Setup()] * settings.episodes
        if settings.accidents:
            broken = [accident(settings)] * (settings.episodes - self._healthy)
            self._setups = [*self._setups[: self._healthy], *broken] * _CANDIDATES
        self._evaluator = env.evaluator(self._setups, settings.population * settings.starts)
        size = settings.population * self._healthy
        self._walls = WallTest(env, size) if settings.wall_weight else None

    def fitness(
        self,
        networks: Controller,
        leader: Controller,
        generation: int,
        generator: np.random.Generator,
    ) -> Array:
        """All the networks play the same episodes. With accidents, `leader` finds hard ones."""
        seeds = derive_seeds(Purpose.TRAINING, len(self._setups), self._settings.seed, generation)
        self._evaluator.begin(seeds)
        chosen = list(range(self._settings.episodes))
        if self._settings.accidents:
            returns = self._evaluator.run(leader)["score"][0]
            broken = np.array([setup.fault is not None for setup in self._setups])
            chosen = _hard(returns, ~broken, generator) + _hard(returns, broken, generator)
        fitness = self._evaluator.run(networks, episodes=chosen)["score"].mean(axis=1)
        if self._walls:
            everyone, healthy = np.arange(len(fitness)), seeds[chosen[: self._healthy]]
            covered = self._walls.covered(networks, everyone, healthy)
            fitness += self._settings.wall_weight * self._steps * covered
        return np.asarray(fitness)


def accident(settings: CMASettings) -> Setup:
    return Setup(fault=OneOf(settings.accidents))


def _hard(returns: Array, among: Array, generator: np.random.Generator) -> list[int]:
    """Some of the marked episodes, most often those with the lowest returns."""
    episodes = np.flatnonzero(among)
    weights = (returns[among].max() - returns[among]) ** 2 + 1e-30
    chances = _EVEN_SHARE / len(episodes) + (1 - _EVEN_SHARE) * weights / weights.sum()
    picked = generator.choice(episodes, len(episodes) // _CANDIDATES, replace=False, p=chances)
    return [int(episode) for episode in picked]
