"""The accident test of a network: healthy, and with each sensor dead in turn."""

from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.robustness import evaluate
from gym_robust_nav.tasks.khepera.suites import ACCIDENT_STEP


class Accidents(NamedTuple):
    """The first condition is the healthy one, and then come the sensors in order."""

    conditions: list[str]
    scores: Array  # [condition]
    walls: Array  # [condition]: the share that is covered
    curves: Array  # [condition, step]

    @property
    def merits(self) -> Array:
        """The lesser of the reward a step and the wall covered, so that rocking has no merit."""
        return np.asarray(np.minimum(self.scores, self.walls))

    @property
    def worst(self) -> int:
        """The condition of the sensor that is missed the most."""
        return 1 + int(self.scores[1:].argmin())


def accidents(policy: Any, episodes: int, threads: int) -> Accidents:
    report = evaluate(policy, None, "dead-sensors-v0", episodes, threads=threads, path_ratio=False)
    return Accidents(
        [trial.condition.name for trial in report.trials],
        np.array([report.estimate(trial).mean for trial in report.trials]),
        np.array([trial.outcomes["wall_covered"].mean() for trial in report.trials]),
        np.array([trial.curve.mean for trial in report.trials if trial.curve]),
    )


class StopsLearning:
    """A network that learns until it first sees the fault, and from then on only explores."""

    def __init__(self, policy: Any) -> None:
        self._policy, self._steps = policy, 0
        self.env_id, self.env_settings = policy.env_id, policy.env_settings

    def reset(self, seeds: Array) -> None:
        self._steps = 0
        self._policy.switch(learning=True, exploring=True)
        self._policy.reset(seeds)

    def act(self, observations: Array, rewards: Array) -> Any:
        if self._steps == ACCIDENT_STEP:
            self._policy.switch(learning=False, exploring=True)
        self._steps += 1
        return self._policy.act(observations, rewards)
