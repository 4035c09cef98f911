"""Measures how much wall a network covers, which tells following it from rocking beside it."""

from typing import Any

import gymnasium as gym
import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.seeds import Purpose
from gym_robust_nav.sim.controller import Controller
from gym_robust_nav.tasks.khepera import Khepera
from gym_robust_nav.tasks.khepera.coverage import WallCoverage
from trainers.env import TrainingEnv


def has_walls(env: TrainingEnv) -> bool:
    """Whether the env holds a Khepera, in this process."""
    remote = env.envs and isinstance(env.envs.unwrapped, gym.vector.AsyncVectorEnv)
    return isinstance(env.task, Khepera) and not remote


class WallTest:
    """Episodes of the run's own env, with its wrappers and without accidents."""

    def __init__(self, env: TrainingEnv, size: int) -> None:
        """`size` is how many episodes run at once, unless the env is a user's own."""
        self._envs: Any = env.vector_env(size, Purpose.HELD_OUT)
        self._steps, self._interface = env.step_limit, env.interface

    def covered(self, networks: Controller, who: Array, seeds: Array) -> Array:
        """For each of these networks, the mean share of the walls over one episode a seed."""
        size, episodes = self._envs.num_envs, np.arange(len(who) * len(seeds))
        shares = []
        for first in range(0, len(episodes), size):
            network, seed = np.divmod(np.resize(episodes[first:], size), len(seeds))
            policy = self._interface.policy(networks, who[network])
            shares.append(self._play(policy, seeds[seed].tolist()))
        return np.asarray(np.concatenate(shares)[episodes].reshape(len(who), -1).mean(axis=1))

    def _play(self, policy: Any, seeds: list[int]) -> Array:
        observations, rewards = self._envs.reset(seed=seeds)[0], np.zeros(len(seeds))
        policy.reset(seeds)
        parts = getattr(self._envs.unwrapped, "envs", [self._envs])
        walls = [WallCoverage(part.unwrapped.simulation) for part in parts]
        for step in range(self._steps):
            observations, rewards, *ends, _ = self._envs.step(policy.act(observations, rewards))
            if np.any(ends):  # all stop together, so that the shares can be compared
                break
            for part in walls:
                part.watch(step)
        return np.concatenate([part.shares() for part in walls])
