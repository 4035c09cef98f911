"""Runs one policy under one condition, and measures its episodes."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.robustness.cases import Case, Trial
from gym_robust_nav.robustness.compiled import MOST_STEPS, CompiledSteps, is_compiled
from gym_robust_nav.robustness.metrics import SUCCESS, Batch, Label, Metric, choose_metrics
from gym_robust_nav.robustness.policy import Policy, adapt
from gym_robust_nav.robustness.rewards import RewardTotals, fault_step
from gym_robust_nav.robustness.runners import BareEnvs, open_envs
from gym_robust_nav.robustness.trajectories import Recorder, Trajectory
from gym_robust_nav.robustness.worlds import starts_alike

_MOST_RECORDED = 128  # So many whole episodes are held at once for a user's metrics.
_COLUMNS = {"row", "policy", "method", "suite", "condition", "episode", "seed", "faults"}


class Execution(NamedTuple):
    """How the work is done, and what is kept. None of it changes what happens in an episode."""

    batch_size: int
    threads: int
    path_ratio: bool
    metrics: Mapping[str, Callable[[Trajectory], float]]
    trajectories: int
    watching: bool = True  # Otherwise no metric but the main one may have a watcher, which is slow.


def run_case(
    case: Case,
    policy: Policy,
    seeds: Array,
    execution: Execution,
    finished: Callable[[int], object],
) -> Trial:
    """`finished` hears how many more episodes are done."""
    adapt(policy, case.task)
    measured, summarised = choose_metrics(case.task, case.suite.metrics)
    measured = [m for m in measured if execution.watching or not m.watcher or m is summarised[0]]
    if taken := sorted({*execution.metrics} & {*_COLUMNS, *(each.name for each in measured)}):
        raise ValueError(f"the report already has a metric named {taken[0]!r}")
    sums = np.zeros((case.steps if case.condition.curve else 0, 3))
    values: dict[str, list[Any]] = defaultdict(list)
    limits: dict[str, list[float]] = defaultdict(list)
    faults: list[str] = []
    kept: list[Trajectory] = []
    size = min(execution.batch_size, _MOST_RECORDED) if execution.metrics else execution.batch_size
    with closing(open_envs(case, size, execution.threads)) as envs:
        for first in range(0, len(seeds), envs.size):
            some, wanted = seeds[first : first + envs.size], execution.trajectories - len(kept)
            play = _Play(case, envs, some, measured, execution, sums)
            recorded = play.run(policy, len(some) if execution.metrics else min(wanted, len(some)))
            faults += play.faults[: len(some)]
            kept += recorded[:wanted]
            for metric in measured:
                if metric.name in play.outcomes:
                    values[metric.name].append(play.outcomes[metric.name][: len(some)])
                    limits[metric.name] += play.limits[metric.name]
            for name, function in execution.metrics.items():
                values[name].append([_number(name, function(each)) for each in recorded])
            finished(len(some))
    outcomes = {name: np.concatenate(each) for name, each in values.items()}
    bounds = {name: _extremes(each, outcomes[name]) for name, each in limits.items() if each}
    labels = {metric.name: metric.label for metric in summarised if metric.name in outcomes}
    labels |= {name: Label(name, ".3f") for name in execution.metrics}
    alike = len(seeds) > 1 and all(len(np.unique(each)) == 1 for each in outcomes.values())
    return Trial(
        **vars(case),
        outcomes=outcomes,
        bounds=bounds,
        metrics=labels,
        faults=faults,
        trajectories=kept,
        power_sums=sums,
        repeats=alike and case.task.is_simulated and starts_alike(case.task, seeds),
        notes=tuple(filter(None, (metric.note(outcomes) for metric in measured if metric.note))),
        batch_size=envs.size,
    )


def complete(trials: list[Trial]) -> list[Trial]:
    """Settle what only all the trials can tell: whether the env reports success, and bounds."""
    has_success = any(not np.isnan(t.outcomes.get(SUCCESS.name, np.nan)).all() for t in trials)
    unbounded = defaultdict(list)
    for trial in trials:
        if has_success and SUCCESS.name in trial.outcomes:
            trial.outcomes[SUCCESS.name] = (trial.outcomes[SUCCESS.name] > 0).astype(int)
        elif not has_success:
            trial.outcomes.pop(SUCCESS.name, None)
            trial.metrics.pop(SUCCESS.name, None)
        for name in trial.outcomes.keys() - trial.bounds.keys():
            unbounded[name].append(trial.outcomes[name])
    bounds = {name: _extremes([0], *each) for name, each in unbounded.items()}
    return [dataclasses.replace(trial, bounds=bounds | trial.bounds) for trial in trials]


class _Play:
    """One batch of episodes, which begin as it is made."""

    def __init__(
        self,
        case: Case,
        envs: Any,
        seeds: Array,
        metrics: list[Metric],
        execution: Execution,
        sums: Array,
    ) -> None:
        self._case, self._envs, self._metrics, self._sums = case, envs, metrics, sums
        self._observations = envs.reset(seeds)
        self._seeds = np.resize(seeds, len(envs.done))  # A vector env may have sub-envs to spare.
        self.faults: list[str] = envs.drawn_faults()
        self.outcomes: dict[str, Array] = {}
        self.limits: dict[str, list[float]] = defaultdict(list)
        size, after = len(self._seeds), case.condition.score_after
        self._unmeasured = np.arange(size) < len(seeds)
        totals = RewardTotals(size, case.steps, after, fault_step(case.task))
        kinds = {metric.watcher for metric in metrics if metric.watcher}
        watchers = {kind: [*map(kind, envs.simulations)] for kind in kinds}
        self._watching = [w for each in watchers.values() for w in each if hasattr(w, "watch")]
        options = execution.threads, execution.path_ratio
        self.batch = Batch(
            case.condition, case.steps, totals, envs.simulations, watchers, *options, envs
        )

    def run(self, policy: Policy, recorded: int) -> list[Trajectory]:
        """It returns the trajectories of the first `recorded` episodes."""
        envs, observations, rewards = self._envs, self._observations, np.zeros(len(self._seeds))
        recorder = Recorder(envs, recorded, observations) if recorded else None
        policy.reset(self._seeds.copy())
        compiles = isinstance(envs, BareEnvs) and is_compiled(policy) and not recorder
        for step in range(self._case.steps):
            actions = policy.act(observations, rewards)
            observations, rewards, over = self._try(step, envs.step, actions)
            self._note(rewards[None], step)
            if recorder:
                recorder.add(actions, observations, rewards)
            if envs.restarts:
                self._measure(envs.done)
            if compiles and not over:
                simulation, threads = envs.simulations[0], self.batch.threads
                self._go_on(CompiledSteps(simulation, policy, observations, actions, threads))
            if over or compiles:
                break
        self._measure(envs.done)
        return recorder.finish() if recorder else []

    def _go_on(self, compiled: CompiledSteps) -> None:
        interval = math.gcd(MOST_STEPS, *(getattr(each, "every", 1) for each in self._watching))
        for first in range(1, self._case.steps, interval):
            rewards, over = self._try(
                first, compiled.advance, min(interval, self._case.steps - first)
            )
            self._note(rewards, first + len(rewards) - 1)
            if over:
                return

    def _try(self, step: int, advance: Callable[[Any], Any], argument: Any) -> Any:
        try:
            return advance(argument)
        except ValueError as error:
            raise ValueError(f"{self._case} could not take step {step + 1}: {error}") from error

    def _note(self, rewards: Array, last_step: int) -> None:
        self.batch.rewards.add(rewards, self._sums)
        for watcher in self._watching:
            watcher.watch(last_step)

    def _measure(self, done: Array) -> None:
        due = done & self._unmeasured
        self._unmeasured &= ~due
        for metric in self._metrics if due.any() else ():
            name, bounds, found = metric.name, metric.bounds, metric.measure(self.batch)
            if found is not None:
                if np.shape(found) != due.shape:
                    raise ValueError(f"the metric {name!r} must give a number for each episode")
                found = np.asarray(found) + 0  # Bools become numbers.
                self.outcomes[name] = np.where(due, found, self.outcomes.get(name, found))
                self.limits[name] += (bounds(self.batch) if callable(bounds) else bounds) or ()


def _number(name: str, value: Any) -> float:
    if np.ndim(value) or np.asarray(value).dtype.kind not in "fiub" or np.isinf(value):
        raise ValueError(f"the metric {name!r} must give one finite number or NaN, not {value!r}")
    return float(value)


def _extremes(*values: Any) -> tuple[float, float]:
    every = np.concatenate(values)
    return float(np.nanmin(every)), float(np.nanmax(every))
