"""Plays a share of the episodes in the worlds of a stress search, and the rest in the env's own.

Each kind has a simulation of its own, because a task may generate a world for every map it has.
"""

from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import batch_space

from gym_robust_nav._native import Array
from gym_robust_nav.envs.any_vector import Envs
from gym_robust_nav.sim.controller import Controller
from trainers.fitness import Evaluator

ONE_IN = 4  # One episode in so many is in a found world.


class MixedEvaluator(Evaluator):
    """An episode's seed decides which of the two plays it."""

    def __init__(self, own: Evaluator, found: Evaluator, *shared: Any) -> None:
        super().__init__(*shared)
        self._parts = own, found

    def begin(self, seeds: Array) -> None:
        self._is_found = seeds % ONE_IN == 0
        for part in self._parts:
            part.begin(seeds)

    def _play(self, controller: Controller, episodes: Array) -> None:
        is_found = self._is_found[episodes["episode"]]
        for part, rows in zip(self._parts, (~is_found, is_found), strict=True):
            part._play(controller, some := episodes[rows])
            episodes[rows] = some


class MixedEnvs(VectorEnv[Any, Any, Any]):
    """The sub-envs of one vector env, and then those of the other."""

    def __init__(self, own: Envs, found: Envs) -> None:
        self._parts, self.metadata = (own, found), own.metadata
        self.num_envs = own.num_envs + found.num_envs
        self.single_observation_space = own.single_observation_space
        self.single_action_space = own.single_action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        return _joined(*(part.reset(seed=seed, options=options) for part in self._parts))

    def step(self, actions: Any) -> Any:
        shares = np.split(np.asarray(actions), [self._parts[0].num_envs])
        return _joined(*(part.step(each) for part, each in zip(self._parts, shares, strict=True)))


def _joined(first: Any, second: Any) -> Any:
    if isinstance(first, tuple):
        return tuple(map(_joined, first, second))
    if isinstance(first, dict):
        return {key: _joined(first[key], second[key]) for key in first}
    return np.concatenate([first, second])
