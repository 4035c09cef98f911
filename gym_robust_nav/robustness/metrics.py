"""A metric gives each episode a number. These are the ones that any task can have."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.robustness.intervals import Bounds
from gym_robust_nav.robustness.rewards import RewardTotals
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.task import Task

SHARE = 0.0, 1.0


@dataclass
class Batch:
    """Some episodes, as they were when they ended."""

    condition: Any
    step_limit: int
    rewards: RewardTotals
    simulations: Sequence[Simulation]  # There are none in an env from outside this package.
    watchers: Mapping[type, Sequence[Any]]  # Each kind has one for each simulation.
    threads: int
    path_ratio: bool  # Shortest paths are wanted.
    envs: Any

    @property
    def steps(self) -> Array:
        return np.array(self.envs.steps)

    def each(self, field: str) -> Array:
        """One of the robots' fields."""
        return np.concatenate([simulation.each(field) for simulation in self.simulations])

    def watched(self, kind: type, read: Callable[[Any], Array]) -> Array:
        """What a metric's `watcher` has seen."""
        return np.concatenate([read(watcher) for watcher in self.watchers[kind]])


class Label(NamedTuple):
    heading: str
    style: str


@dataclass(frozen=True)
class Metric:
    """A number for each episode, or NaN for an episode that has none."""

    name: str
    measure: Callable[[Batch], Any]  # It gives an array, or None if the metric does not apply.
    bounds: Bounds | Callable[[Batch], Bounds] | None = None  # By default, those that occur.
    _: KW_ONLY
    heading: str | None = None  # By default it is the name. With "", the terminal omits it.
    style: str = ".3f"
    summarised: bool = True  # Otherwise it is only in the rows.
    # A watcher is made from a simulation after its reset. If it has a method `watch(step)`, that is
    # called at least after the first step and after each further `every` steps.
    watcher: type | None = None
    note: Callable[[Mapping[str, Array]], str | None] | None = None  # It is given all outcomes.

    @property
    def label(self) -> Label:
        return Label(self.name if self.heading is None else self.heading, self.style)


def up_to_the_limit(batch: Batch) -> Bounds:
    return 0, batch.step_limit


def _final_pose(batch: Batch) -> Array:
    return np.concatenate([simulation.poses().T for simulation in batch.simulations], axis=1)


STEPS = Metric("steps", lambda batch: batch.steps, up_to_the_limit, style=",.0f")
RETURN = Metric("return", lambda batch: batch.rewards.returns, style=",.2f")
SCORE = Metric(
    "score",
    lambda batch: batch.rewards.scores(batch.steps),
    lambda batch: batch.rewards.range,
    heading="reward a step",
)
SUCCESS = Metric("success", lambda batch: batch.envs.successes(), SHARE, style=".1%")
BUMPS = Metric("bumps", lambda batch: batch.each("bumps"), up_to_the_limit, style=",.0f")
PATH_LENGTH = Metric("path_length", lambda batch: batch.each("path_length"))
RECOVERED = Metric(
    "recovered", lambda batch: batch.rewards.recovered(batch.steps), SHARE, style=".0%"
)
STEPS_TO_RECOVER = Metric(
    "steps_to_recover",
    lambda batch: batch.rewards.steps_to_recover(batch.steps),
    up_to_the_limit,
    heading="in steps",
    style=",.0f",
)
_FINAL_POSE = (
    Metric("final_x", lambda batch: _final_pose(batch)[0]),
    Metric("final_y", lambda batch: _final_pose(batch)[1]),
    Metric("final_heading", lambda batch: _final_pose(batch)[2]),
)


def choose_metrics(task: Task, leading: Sequence[Metric]) -> tuple[list[Metric], list[Metric]]:
    """Those that the rows have, and those that are summarised, with the main one first."""
    # Only `after_move` sets success, so without one it would be a poor main metric.
    leads = task.after_move is not Task.after_move or not task.is_simulated
    own = [*leading, *task.metrics([*[SUCCESS] * leads, RETURN, SCORE, STEPS])]
    own += [SUCCESS] * all(metric.name != SUCCESS.name for metric in own)
    robots = task.is_simulated
    every = STEPS, RETURN, SCORE, *(BUMPS, PATH_LENGTH) * robots, *own, *_FINAL_POSE * robots
    return [*{each.name: each for each in every}.values()], [m for m in own if m.summarised]
