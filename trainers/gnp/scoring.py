"""The episodes that networks are scored on, and how those add up to one number."""

from typing import NamedTuple

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.faults import Stuck
from trainers.env import TrainingEnv
from trainers.fitness import Setup
from trainers.khepera import is_khepera
from trainers.racing import doubling, mean_score

_WALL_SIDE = (5, 4)  # the sensors that a Khepera needs most, with the wall on its right
_FIRST_ROUND = 3  # of accidents: a healthy episode, and one for each of the first two sensors


class Schedule(NamedTuple):
    """A cycle of setups, the first of them healthy, to be played several times."""

    cycle: list[Setup]
    repeats: int

    @property
    def setups(self) -> list[Setup]:
        return self.cycle * self.repeats

    @property
    def rounds(self) -> list[int]:
        if len(self.cycle) == 1:
            return doubling(1, self.repeats)
        return sorted({min(_FIRST_ROUND, len(self.cycle)), len(self.cycle), len(self.setups)})

    def _by_setup(self, results: Array) -> Array:
        """The mean returns [network, setup], from the episodes played so far."""
        size = min(len(self.cycle), results.shape[1])
        return np.asarray(results["score"].reshape(len(results), -1, size).mean(axis=1))

    def fitness(self, results: Array) -> Array:
        """With accidents, a third each of the healthy, the mean broken and the worst return."""
        if len(self.cycle) == 1:
            return mean_score(results)
        returns = self._by_setup(results)
        return np.asarray((returns[:, 0] + returns[:, 1:].mean(axis=1) + returns.min(axis=1)) / 3)


def healthy(repeats: int) -> Schedule:
    return Schedule([Setup()], repeats)


def accidents(env: TrainingEnv, repeats: int) -> Schedule:
    """Each sensor in turn goes dead, within the first fifth of an episode."""
    space = env.observation_space
    first = _WALL_SIDE if is_khepera(env) else ()
    sensors = dict.fromkeys([*first, *range(len(space.low))])
    dead, onset = np.clip(0, space.low, space.high).tolist(), (0, env.step_limit // 5)
    broken = [Setup(fault=Stuck(sensor, dead[sensor], start=onset)) for sensor in sensors]
    return Schedule([Setup(), *broken], repeats)
