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
    """Some episodes that have just ended."""

    condition: Any
    step_limit: int
    simulation: Simulation
    rewards: RewardTotals
    watchers: Mapping[type, Any]
    threads: int
    path_ratio: bool  # Shortest paths are wanted.

    def each(self, field: str) -> Array:
        """One of the robots' fields, as it was in the end."""
        return self.simulation.each(field)


class Label(NamedTuple):
    heading: str
    style: str

    @property
    def axis(self) -> tuple[str, int]:
        """The title of a figure's axis, and what the values are multiplied by there."""
        title = self.heading[:1].upper() + self.heading[1:]
        return (f"{title} (%)", 100) if self.style.endswith("%") else (title, 1)


@dataclass(frozen=True)
class Metric:
    """A number for each episode, or NaN for an episode that has none."""

    name: str
    measure: Callable[[Batch], Any]  # It gives an array, or None if the metric does not apply.
    bounds: Bounds | Callable[[Batch], Bounds] = (0.0, 0.0)  # The values that occur widen them.
    _: KW_ONLY
    heading: str | None = None  # By default it is the name. With "", the terminal omits it.
    style: str = ".3f"
    summarised: bool = True  # Otherwise it is only in the rows.
    watcher: type | None = None  # It is made from the simulation after a reset, to `watch(step)`.
    note: Callable[[Mapping[str, Array]], str | None] = lambda outcomes: None

    @property
    def label(self) -> Label:
        return Label(self.name if self.heading is None else self.heading, self.style)

    def limits(self, batch: Batch, values: Array) -> Bounds:
        known = np.append(self.bounds(batch) if callable(self.bounds) else self.bounds, values)
        return float(np.nanmin(known)), float(np.nanmax(known))


def up_to_the_limit(batch: Batch) -> Bounds:
    return 0, batch.step_limit


def reward_range(batch: Batch) -> Bounds:
    return batch.rewards.least, batch.rewards.most


STEPS = Metric("steps", lambda batch: batch.each("steps"), up_to_the_limit, style=",.0f")
RETURN = Metric("return", lambda batch: batch.rewards.returns, style=",.2f")
SCORE = Metric(
    "score",
    lambda batch: batch.rewards.scores(batch.each("steps")),
    reward_range,
    heading="reward a step",
)
BUMPS = Metric("bumps", lambda batch: batch.each("bumps"), up_to_the_limit, style=",.0f")
PATH_LENGTH = Metric("path_length", lambda batch: batch.each("path_length"))
SUCCESS = Metric("success", lambda batch: batch.each("success").astype(int), SHARE, style=".1%")
RECOVERED = Metric(
    "recovered", lambda batch: batch.rewards.recovery()["recovered"], SHARE, style=".0%"
)
STEPS_TO_RECOVER = Metric(
    "steps_to_recover",
    lambda batch: batch.rewards.recovery()["steps_to_recover"],
    up_to_the_limit,
    heading="in steps",
    style=",.0f",
)


def choose_metrics(task: Task, leading: Sequence[Metric]) -> tuple[list[Metric], list[Metric]]:
    """Those that the rows have, and those that are summarised, with the main one first."""
    can_succeed = "is_success" in task.info_keys and task.after_move is not Task.after_move
    own = [*leading, *task.metrics([*[SUCCESS] * can_succeed, RETURN, SCORE, STEPS])]
    by_name = {each.name: each for each in (STEPS, RETURN, SCORE, BUMPS, PATH_LENGTH, *own)}
    return [*by_name.values()], [each for each in own if each.summarised]
