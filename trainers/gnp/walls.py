"""Measures how much wall a network covers, which tells following it from rocking beside it."""

from typing import Any

import gymnasium as gym
import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.tasks.khepera import Khepera
from gym_robust_nav.tasks.khepera.coverage import WallCoverage
from trainers.gnp.controller import Networks
from trainers.testbed import Testbed


def has_walls(testbed: Testbed) -> bool:
    """Whether the env holds a Khepera, in this process."""
    remote = testbed.envs and isinstance(testbed.envs.unwrapped, gym.vector.AsyncVectorEnv)
    return isinstance(testbed.config, Khepera) and not remote


class WallTest:
    """Episodes of the run's own env, with its wrappers and without accidents."""

    def __init__(self, testbed: Testbed, lanes: int) -> None:
        """`lanes` is how many episodes run at once, unless the env is a user's own."""
        config, self._steps = testbed.config, testbed.steps
        assert config is not None
        self._envs: Any = testbed.envs or gym.make_vec(
            gym.spec(config.env_id), lanes, max_episode_steps=self._steps, **vars(config)
        )

    def covered(self, networks: Networks, who: Array, seeds: Array) -> Array:
        """For each of these networks, the mean share of the walls over one episode a seed."""
        lanes, episodes = self._envs.num_envs, np.arange(len(who) * len(seeds))
        shares = []
        for first in range(0, len(episodes), lanes):
            network, seed = np.divmod(np.resize(episodes[first:], lanes), len(seeds))
            shares.append(self._play(networks.policy(who[network]), seeds[seed].tolist()))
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
