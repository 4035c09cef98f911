"""Follows the rewards of a batch of episodes: their sum, the score, and recovery from a fault."""

import numpy as np

from gym_robust_nav._native import Array, kernel
from gym_robust_nav.task import Task

_WORKING = 0.5  # This share of the reward before the fault counts as working.
_RETURN, _UNSCORED, _ENOUGH, _LATE, _SHORTFALL, _DEEPEST, _DEEPEST_AT, _LEAST, _MOST = range(9)


def fault_step(task: Task) -> int | None:
    """When the first fault strikes, if that is at a set step after the start."""
    starts = [fault.start for given in task.faults for fault, *_ in given.choices()]
    return (min(starts) or None) if starts and all(type(s) is int for s in starts) else None


class RewardTotals:
    """Its memory does not grow with the length of the episodes."""

    def __init__(self, episodes: int, limit: int, score_after: int, fault: int | None) -> None:
        self._totals, self._steps = np.zeros((_MOST + 1, episodes)), 0
        self._totals[_MOST], self.returns = 1, self._totals[_RETURN]
        self._limit, self._score_after, self._fault = limit, score_after, fault or 2 * limit
        self._midway = (self._fault + limit) // 2

    def add(self, rewards: Array, power_sums: Array) -> None:
        """The rewards [step, episode] of the next steps. They join any `power_sums` [step, 3]."""
        times = self._steps, self._score_after, self._fault, self._midway
        _add(rewards, self._totals, power_sums, *times)
        self._steps += len(rewards)

    @property
    def range(self) -> tuple[float, float]:
        """Of any one reward: from 0 to 1, or as far past them as one has been."""
        return float(self._totals[_LEAST].min()), float(self._totals[_MOST].max())

    def scores(self, steps: Array) -> Array:
        """The mean reward a step, of episodes this long. It is NaN where no step was scored."""
        scored, earned = steps - self._score_after, self.returns - self._totals[_UNSCORED]
        return np.asarray(earned / np.where(scored > 0, scored, np.nan))

    def recovered(self, steps: Array) -> Array:
        """Whether it worked in the second half of its time after the fault.

        It is NaN if there was no fault, nothing earned before it, or an early end.
        """
        enough = self._totals[_ENOUGH]
        works = self._totals[_LATE] >= enough * (self._limit - self._midway)
        return np.where((enough > 0) & (steps == self._limit), works, np.nan)

    def steps_to_recover(self, steps: Array) -> Array:
        """Until it was furthest behind a robot that only just works, which ignores mere lapses."""
        return np.where(self.recovered(steps) == 1, self._totals[_DEEPEST_AT], np.nan)


@kernel
def _add(
    rewards: Array, totals: Array, sums: Array, step: int, score_after: int, fault: int, midway: int
) -> None:
    episodes = range(rewards.shape[1])
    for row in rewards:
        for i in episodes:
            totals[_RETURN, i] += row[i]
            totals[_LEAST, i] = min(totals[_LEAST, i], row[i])
            totals[_MOST, i] = max(totals[_MOST, i], row[i])
        if len(sums):
            first = second = third = 0.0
            for reward in row:
                first, second, third = first + reward, second + reward**2, third + reward**3
            sums[step, 0] += first
            sums[step, 1] += second
            sums[step, 2] += third
        step += 1
        for i in episodes if step == score_after else range(0):
            totals[_UNSCORED, i] = totals[_RETURN, i]
        for i in episodes if step == fault else range(0):
            totals[_ENOUGH, i] = _WORKING * totals[_RETURN, i] / step
        for i in episodes if step > fault else range(0):
            totals[_LATE, i] += row[i] * (step > midway)
            totals[_SHORTFALL, i] += totals[_ENOUGH, i] - row[i]
            if totals[_SHORTFALL, i] > totals[_DEEPEST, i]:
                totals[_DEEPEST, i], totals[_DEEPEST_AT, i] = totals[_SHORTFALL, i], step - fault
