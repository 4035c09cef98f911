"""Follows the rewards of a batch of episodes: their sum, the score, and recovery from a fault."""

from collections import deque

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.task import Task

_WINDOW, _STRIDE = 100, 10  # recovery is judged over this many steps, and this often
_RECOVERED = 0.5  # the share of the reward before the fault that counts as working


def fault_step(task: Task) -> int | None:
    """When the first fault strikes, if that is at a set step after the start."""
    starts = [fault.start for fault in task.faults]
    return (min(starts) or None) if starts and all(type(s) is int for s in starts) else None


class RewardTotals:
    """Its memory does not grow with the length of the episodes."""

    def __init__(self, episodes: int, score_after: int, fault: int | None) -> None:
        self.returns = np.zeros(episodes)
        self.least, self.most = 0.0, 1.0  # of any one reward: nothing and full pay, or past them
        self._steps = 0
        self._score_after, self._unscored = score_after, np.zeros(episodes)
        self._fault = fault
        self._recent: deque[Array] = deque(maxlen=_WINDOW // _STRIDE + 1)  # of `returns`
        self._healthy = np.zeros(episodes)  # reward a step before the fault
        self._failing = np.full(episodes, np.nan)  # 1 or 0, in the latest window
        self._failed_until = np.zeros(episodes)  # steps from the fault

    def add(self, rewards: Array) -> None:
        self.returns += rewards
        self.least, self.most = min(self.least, rewards.min()), max(self.most, rewards.max())
        self._steps += 1
        if self._steps == self._score_after:
            self._unscored = self.returns.copy()
        if self._fault and self._steps >= self._fault:
            self._watch(self._steps - self._fault)

    def scores(self, steps: Array) -> Array:
        """The mean reward a step, of episodes this long. NaN where no step was scored."""
        scored = steps - self._score_after
        return np.asarray((self.returns - self._unscored) / np.where(scored > 0, scored, np.nan))

    def recovery(self) -> dict[str, Array]:
        """NaN where there was no fault, or nothing earned before it to go back to."""
        recovered = np.where(self._healthy > 0, 1 - self._failing, np.nan)
        steps = np.where(recovered == 1, self._failed_until, np.nan)
        return {"recovered": recovered, "steps_to_recover": steps}

    def _watch(self, since_fault: int) -> None:
        if since_fault == 0:
            self._healthy = self.returns / self._steps
        if since_fault % _STRIDE == 0:
            self._recent.append(self.returns.copy())
            if since_fault >= _WINDOW:
                failing = self._recent[-1] - self._recent[0] < _RECOVERED * _WINDOW * self._healthy
                self._failing[:] = failing
                self._failed_until[failing] = since_fault
