"""The episodes that networks are scored on, and how those add up to one number."""

from typing import NamedTuple

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.faults import Stuck
from trainers.testbed import Testbed
from trainers.trials.protocol import Condition
from trainers.trials.racing import doubling, mean_score

_WALL_SIDE = (5, 4)  # the sensors that a Khepera needs most, with the wall on its right
_FIRST_ROUND = 3  # of accidents: a healthy episode, and one for each of the first two sensors


class Schedule(NamedTuple):
    """A cycle of conditions, the first of them healthy, to be played several times."""

    cycle: list[Condition]
    repeats: int

    @property
    def conditions(self) -> list[Condition]:
        return self.cycle * self.repeats

    @property
    def rounds(self) -> list[int]:
        if len(self.cycle) == 1:
            return doubling(1, self.repeats)
        return sorted({min(_FIRST_ROUND, len(self.cycle)), len(self.cycle), len(self.conditions)})

    def by_condition(self, games: Array) -> Array:
        """The mean returns [network, condition], from the games played so far."""
        size = min(len(self.cycle), games.shape[1])
        return np.asarray(games["score"].reshape(len(games), -1, size).mean(axis=1))

    def merit(self, games: Array) -> Array:
        """With accidents, a third each of the healthy, the mean broken and the worst return."""
        if len(self.cycle) == 1:
            return mean_score(games)
        returns = self.by_condition(games)
        return np.asarray((returns[:, 0] + returns[:, 1:].mean(axis=1) + returns.min(axis=1)) / 3)


def healthy(repeats: int) -> Schedule:
    return Schedule([Condition()], repeats)


def accidents(testbed: Testbed, repeats: int) -> Schedule:
    """Each sensor in turn goes dead, within the first fifth of an episode."""
    space = testbed.observation_space
    first = _WALL_SIDE if testbed.is_khepera else ()
    sensors = dict.fromkeys([*first, *range(len(space.low))])
    dead, onset = np.clip(0, space.low, space.high).tolist(), (0, testbed.steps // 5)
    broken = [Condition(fault=Stuck(sensor, dead[sensor], start=onset)) for sensor in sensors]
    return Schedule([Condition(), *broken], repeats)
