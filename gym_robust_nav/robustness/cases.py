"""A case is one policy under one condition. A trial is a case and what came of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from gym_robust_nav._native import Array
from gym_robust_nav.robustness.conditions import Condition, Suite
from gym_robust_nav.robustness.intervals import Bounds, bounded_interval
from gym_robust_nav.robustness.metrics import Label
from gym_robust_nav.robustness.trajectories import Trajectory
from gym_robust_nav.task import Task


@dataclass(frozen=True)
class Case:
    """It has everything that its episodes depend on."""

    policy: str
    suite: Suite
    condition: Condition
    task: Task
    steps: int  # This is the limit.
    make: Callable[[], Any] | None  # It makes the env, unless that is a task's bare one.

    def __str__(self) -> str:
        return f"policy {self.policy!r} under {self.condition.name!r} of {self.suite.name}"


class Curve(NamedTuple):
    """The mean reward at each step, over the episodes, with its 95% interval."""

    mean: Array
    low: Array
    high: Array


@dataclass(frozen=True)
class Trial(Case):
    outcomes: dict[str, Array]  # Each has a value for each episode.
    bounds: dict[str, Bounds]  # They hold in any episode that might have been drawn.
    metrics: dict[str, Label]  # These outcomes are summarised.
    faults: list[str]  # Each episode drew these, as JSON.
    trajectories: list[Trajectory]  # They are those of the first episodes.
    power_sums: Array  # They are those of the rewards at each step, if a curve is wanted.
    repeats: bool  # Nothing was left to chance, so the episodes are all the same one.
    notes: tuple[str, ...]
    batch_size: int  # So many episodes ran at once, at most.

    @property
    def main(self) -> str:
        return next(iter(self.metrics))

    @cached_property
    def curve(self) -> Curve | None:
        if not self.condition.curve:
            return None
        mean, episodes = self.power_sums[:, 0] / len(self.faults), len(self.faults)
        if self.repeats:
            return Curve(mean, mean, mean)
        return Curve(mean, *bounded_interval(self.power_sums, episodes, self.bounds["score"]))
