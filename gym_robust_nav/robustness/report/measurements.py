"""The episodes of an evaluation, and the statistics that follow from them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import nan
from typing import Any

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.robustness.cases import Trial
from gym_robust_nav.robustness.intervals import (
    CONFIDENCE,
    ENOUGH_SEEDS,
    Bounds,
    Estimate,
    estimate_bounded,
)
from gym_robust_nav.robustness.suites import unversioned
from gym_robust_nav.settings import unknown_name

Row = dict[str, Any]


@dataclass(frozen=True, repr=False, eq=False)
class Measurements:
    env_id: str
    seed: int
    seeds: Array  # uint64: episode i has the same one in every trial
    trials: list[Trial]  # by policy, then suite, then condition
    planning_notes: tuple[str, ...]  # what was known before any episode ran
    methods: dict[str, list[str]]  # each one's runs; it is empty unless some were given as a list
    training_steps: dict[str, int | None]  # by policy

    @property
    def metrics(self) -> tuple[str, ...]:
        """The outcomes that are summarised. The first is the main one."""
        return tuple(dict.fromkeys(name for trial in self.trials for name in trial.metrics))

    @property
    def policies(self) -> list[str]:
        return list(dict.fromkeys(trial.policy for trial in self.trials))

    @cached_property
    def suites(self) -> dict[str, dict[str, list[Trial]]]:
        """The trials, by suite and then by policy."""
        suites: dict[str, dict[str, list[Trial]]] = {}
        for trial in self.trials:
            suites.setdefault(trial.suite.name, {}).setdefault(trial.policy, []).append(trial)
        return suites

    def trial(self, condition: str, policy: str | None = None, suite: str | None = None) -> Trial:
        """A condition's outcomes and curve. Name the policy or the suite if there are several."""
        found = [
            trial
            for trial in self.trials
            if trial.condition.name == condition and policy in (None, trial.policy)
            if suite in (None, trial.suite.name, unversioned(trial.suite.name))
        ]
        if len(found) != 1:
            raise ValueError(
                f"{len(found)} trials have the condition {condition!r}, the policy {policy!r} and "
                f"the suite {suite!r}: name exactly one"
            )
        return found[0]

    def estimate(
        self, trial: Trial, metric: str | None = None, confidence: float = CONFIDENCE
    ) -> Estimate:
        """The mean of an outcome, by default the main one, with its interval."""
        metric = metric or trial.main
        if metric not in trial.outcomes:
            raise ValueError(unknown_name("metric", metric, list(trial.outcomes)))
        return _estimate(trial.outcomes[metric], trial.bounds[metric], trial.repeats, confidence)

    @cached_property
    def rows(self) -> list[Row]:
        """One for each episode. NaN marks an outcome that it does not have."""
        return list(self.iter_rows())

    def iter_rows(self) -> Iterator[Row]:
        names = {name: np.full(len(self.seeds), nan) for t in self.trials for name in t.outcomes}
        owners = {run: method for method, runs in self.methods.items() for run in runs}
        for i, trial in enumerate(self.trials):
            columns = {
                "seed": self.seeds,
                **names,
                **trial.outcomes,
                "faults": np.array(trial.faults, object),
            }
            if owners:
                columns["method"] = np.full(len(self.seeds), owners[trial.policy], object)
            lists = [column.tolist() for column in columns.values()]
            for episode, values in enumerate(zip(*lists, strict=True)):
                place = {"row": i * len(self.seeds) + episode, **labels(trial), "episode": episode}
                yield place | dict(zip(columns, values, strict=True))

    @cached_property
    def summary(self) -> list[Row]:
        """One row for each policy, condition and metric."""
        return [
            {**labels(trial), "metric": metric, **self.estimate(trial, metric)._asdict()}
            for trial in self.trials
            for metric in trial.metrics
        ]

    @cached_property
    def worst(self) -> list[Row]:
        """For each suite and policy, the condition where the main metric is lowest."""
        found = (self.lowest(trials) for suite in self.suites.values() for trials in suite.values())
        return [{**labels(trial), "metric": trial.main} | low._asdict() for trial, low in found]

    def lowest(self, trials: Sequence[Trial]) -> tuple[Trial, Estimate]:
        """The worst of some trials, with an interval for the lowest true mean.

        The lowest of many estimates is partly bad luck, so the upper end comes from intervals that
        hold for all of them at once (Bonferroni).
        """
        table = np.array([self.estimate(trial) for trial in trials])
        index = np.argsort(table[:, 0], stable=True)[0]
        confidence = 1 - (1 - CONFIDENCE) / len(trials)
        high = np.fmin.reduce([self.estimate(trial, None, confidence).high for trial in trials])
        mean, _, _, n = table[index].tolist()
        return trials[index], Estimate(
            mean, float(np.fmin.reduce(table[:, 1])), float(high), int(n)
        )

    @cached_property
    def differences(self) -> list[Row]:
        """`policy` less `versus`, episode by episode, for each pair, condition and metric.

        Where there are methods, their differences take the place of these.
        """
        return [
            {"policy": trial.policy, "versus": other.policy, **labels(trial), "metric": metric}
            | paired_mean([trial], [other], metric)._asdict()
            for rivals in ([] if self.methods else self._rivals())
            for other, trial in combinations(rivals, 2)
            for metric in trial.metrics
        ]

    @cached_property
    def notes(self) -> list[str]:
        """What a reader must know before trusting the numbers."""
        notes, unequal = list(self.planning_notes), set()
        for first, *others in self._rivals():
            for trial in others:
                if trial.task is not first.task:
                    own, other = first.task.to_dict(), trial.task.to_dict()
                    unequal |= {key for key in own if own[key] != other[key]} - {"observation"}
                if trial.steps != first.steps:
                    unequal.add("max_episode_steps")
        if unequal:
            notes.append(
                f"The policies were tested with their own {', '.join(sorted(unequal))}, so their "
                "episodes differ. Set the same for all to compare like with like."
            )
        if any(len(rivals) < len(self.policies) for rivals in self._rivals()):
            notes.append("The policies have different sensors, and so not all the same conditions.")
        if few := [name for name, runs in self.methods.items() if 1 < len(runs) < ENOUGH_SEEDS]:
            notes.append(
                f"There are too few seeds to tell how sure the intervals of {', '.join(few)} are: "
                f"with under {ENOUGH_SEEDS}, they hold only if no other seed would fail outright."
            )
        if lone := [name for name, runs in self.methods.items() if len(runs) == 1]:
            notes.append(
                f"With one run, there are too few seeds to tell how {', '.join(lone)} would vary "
                "with training: such an interval covers only the luck of the episodes."
            )
        if any(t.repeats and not t.suite.sample_of for t in self.trials) and not self.methods:
            notes.append(
                "Where n = 1, neither the env nor the policy left anything to chance. All the "
                "episodes were the same one, so the result says nothing about any other."
            )
        notes += dict.fromkeys(note for trial in self.trials for note in trial.notes)
        return notes

    def _rivals(self) -> list[list[Trial]]:
        rivals = defaultdict(list)
        for trial in self.trials:
            rivals[trial.suite.name, trial.condition.name].append(trial)
        return list(rivals.values())


def labels(trial: Trial) -> Row:
    return {"policy": trial.policy, "suite": trial.suite.name, "condition": trial.condition.name}


def paired_mean(trials: Sequence[Trial], less: Sequence[Trial], metric: str) -> Estimate:
    """One policy's mean over some conditions, less another's if given, episode by episode.

    Conditions that are a sample count as one value each, however many episodes they had.
    """
    values, bounds = np.zeros(1), np.zeros(2)
    is_sample = len(trials) > 1 and trials[0].suite.sample_of is not None
    for sign, side in (1, trials), (-1, less):
        if side:
            table = np.array([trial.outcomes[metric] for trial in side], float)
            means = np.ma.masked_invalid(table).mean(1).filled(nan) if is_sample else table.mean(0)
            values = values + sign * means
            bounds += sign * np.mean([trial.bounds[metric] for trial in side], axis=0)[::sign]
    repeats = not is_sample and all(trial.repeats for trial in (*trials, *less))
    return _estimate(values, (bounds[0], bounds[1]), repeats, CONFIDENCE)


def _estimate(values: Array, bounds: Bounds, repeats: bool, confidence: float) -> Estimate:
    """An episode that always goes the same way counts once, and its outcome is exact."""
    if repeats and not np.isnan(value := float(values[0])):
        return Estimate(value, value, value, 1)
    return estimate_bounded(values, bounds, confidence)
