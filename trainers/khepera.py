"""What trainers know of the Khepera: its symmetry, its sensors' range, and the wall it covers."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.seeds import Purpose
from gym_robust_nav.sim.controller import Controller
from gym_robust_nav.tasks.khepera import Khepera
from gym_robust_nav.tasks.khepera.coverage import WallCoverage
from gym_robust_nav.tasks.khepera.step import SENSOR_PLACES
from trainers.env import TrainingEnv

RANGE_HELP = (
    "The Khepera's sensor_range in training and validation. The champion's env keeps its own."
)

_PLACES = SENSOR_PLACES @ (1, 1j)
OPPOSITE_SENSOR = np.argmax(_PLACES[:, None] == _PLACES.conj(), axis=1)

_NEEDS = {
    "mirror": "a Khepera's eight sensors and two wheels: switch it off",
    "training_range": "a Khepera that is given by its id: "
    "make your own env with sensor_range instead",
    "wall_weight": "a Khepera in this process: set it to 0",
}


def without_unfit(settings: Mapping[str, Any], env: TrainingEnv) -> dict[str, Any]:
    """Leave out the settings that need more of a Khepera than this env has."""
    fits = {"mirror": is_khepera(env), "wall_weight": has_walls(env)}
    fits["training_range"] = is_khepera(env) and not env.envs
    return {name: value for name, value in settings.items() if fits.get(name, True)}


def training_env(settings: Any, env: TrainingEnv) -> TrainingEnv:
    """The env with the settings' `training_range`. Raise if any setting does not fit it."""
    usable = without_unfit(vars(settings), env)
    for name, value in vars(settings).items():
        if value and name not in usable:
            raise ValueError(f"{name} needs {_NEEDS[name]}")
    return (
        env.with_keywords(sensor_range=settings.training_range) if settings.training_range else env
    )


def is_khepera(env: TrainingEnv) -> bool:
    """Whether the env holds a Khepera whose spaces no subclass or wrapper has changed."""
    usual = Khepera().observation_space(), Khepera().action_space()
    return isinstance(env.task, Khepera) and (env.observation_space, env.action_space) == usual


def has_walls(env: TrainingEnv) -> bool:
    """Whether the env holds a Khepera, in this process."""
    remote = env.envs and isinstance(env.envs.unwrapped, gym.vector.AsyncVectorEnv)
    return isinstance(env.task, Khepera) and not remote


class WallTest:
    """Tells following a wall from rocking beside it, in the run's own env without accidents."""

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
