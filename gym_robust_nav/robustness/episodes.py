"""Runs one policy under one condition. Each episode has an env, and runs to its own end."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.robustness.conditions import Condition, Suite
from gym_robust_nav.robustness.intervals import Bounds, bounded_interval, power_sums
from gym_robust_nav.robustness.metrics import Batch, Label, Metric, choose_metrics
from gym_robust_nav.robustness.policy import Policy
from gym_robust_nav.robustness.rewards import RewardTotals, fault_step
from gym_robust_nav.robustness.worlds import starts_alike
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.sim.state import Results
from gym_robust_nav.task import Task

_ENVS_A_THREAD = 4_096  # Most are soon done, so a step is short beside waking a thread.


@dataclass(frozen=True)
class Case:
    """One policy under one condition, with everything that its episodes depend on."""

    policy: str
    suite: Suite
    condition: Condition
    task: Task
    steps: int  # the limit

    def __str__(self) -> str:
        return f"policy {self.policy!r} under {self.condition.name!r} of {self.suite.name}"


class Curve(NamedTuple):
    """The mean reward at each step, over the episodes, with its 95% interval."""

    mean: Array
    low: Array
    high: Array


@dataclass(frozen=True)
class Trial(Case):
    """A case and what came of it."""

    outcomes: dict[str, Array]  # each has a value for each episode
    bounds: dict[str, Bounds]  # of each outcome, in any episode that might have been drawn
    curve: Curve | None
    repeats: bool  # nothing was left to chance, so the episodes are all the same one
    metrics: dict[str, Label]  # These outcomes are summarised.
    notes: tuple[str, ...]

    @property
    def main(self) -> str:
        return next(iter(self.metrics))


class Execution(NamedTuple):
    """How the work is done. None of it changes what happens in an episode."""

    batch_size: int
    threads: int
    path_ratio: bool


def run_case(
    case: Case,
    policy: Policy,
    seeds: Array,
    execution: Execution,
    finished: Callable[[int], object],
) -> Trial:
    """`finished` hears how many more episodes are done."""
    moments = np.zeros((case.steps, 3)) if case.condition.curve else None
    measured, summarised = choose_metrics(case.task, case.suite.metrics)
    values: dict[str, list[Any]] = {}
    limits: dict[str, list[float]] = {}
    simulation, rewards = None, []
    for first in range(0, len(seeds), execution.batch_size):
        some = seeds[first : first + execution.batch_size]
        if simulation is None or simulation.size != len(some):
            threads = max(1, min(execution.threads, len(some) // _ENVS_A_THREAD))
            simulation = Simulation(case.task, len(some), step_limit=case.steps, threads=threads)
        batch = _play(case, policy, simulation, some, measured, execution, moments)
        for metric in measured:
            if (found := metric.measure(batch)) is not None:
                values.setdefault(metric.name, []).append(found)
                limits.setdefault(metric.name, []).extend(metric.limits(batch, found))
        rewards += [batch.rewards.least, batch.rewards.most]
        finished(len(some))
    outcomes = {name: np.concatenate(each) for name, each in values.items()}
    bounds = {name: (min(each), max(each)) for name, each in limits.items()}
    alike = all(len(np.unique(values)) == 1 for values in outcomes.values())
    repeats = len(seeds) > 1 and alike and starts_alike(case.task, seeds)
    extremes = min(rewards), max(rewards)
    curve = None if moments is None else _curve(moments, len(seeds), extremes, repeats)
    labels = {metric.name: metric.label for metric in summarised}
    notes = tuple(note for metric in measured if (note := metric.note(outcomes)))
    return Trial(*vars(case).values(), outcomes, bounds, curve, repeats, labels, notes)  # type: ignore[call-arg]


def _play(
    case: Case,
    policy: Policy,
    simulation: Simulation,
    seeds: Array,
    metrics: list[Metric],
    execution: Execution,
    moments: Array | None,
) -> Batch:
    observations, rewards = simulation.new_observations(), np.zeros(len(seeds))
    simulation.reset(observations, None, seeds)
    policy.reset(seeds.copy())
    totals = RewardTotals(len(seeds), case.condition.score_after, fault_step(case.task))
    kinds = {metric.watcher for metric in metrics if metric.watcher}
    watchers = {kind: kind(simulation) for kind in kinds}
    for step in range(case.steps):
        results, done = _step(case, simulation, policy.act(observations, rewards), step)
        observations, rewards = results.observations, results.rewards
        totals.add(rewards)
        for watcher in watchers.values():
            watcher.watch(step)
        if moments is not None:
            moments[step] += power_sums(rewards)
        if done == len(seeds):
            break
    options = execution.threads, execution.path_ratio
    return Batch(case.condition, case.steps, simulation, totals, watchers, *options)


def _step(case: Case, simulation: Simulation, actions: Any, step: int) -> tuple[Results, int]:
    try:
        try:
            return simulation.step(actions)
        except ValueError:
            # What a policy makes of an episode that is over must not spoil the others.
            actions = np.array(actions)
            if actions.shape == simulation.actions.shape and actions.dtype.kind in "fiu":
                actions[simulation.each("done")] = 0
            return simulation.step(actions)
    except ValueError as error:
        raise ValueError(f"{case} gave bad actions at step {step + 1}: {error}") from None


def _curve(moments: Array, n: int, bounds: Bounds, repeats: bool) -> Curve:
    mean = moments[:, 0] / n
    return (
        Curve(mean, mean, mean) if repeats else Curve(mean, *bounded_interval(moments, n, bounds))
    )
