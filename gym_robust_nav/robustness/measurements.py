"""The episodes of an evaluation, and the statistics that follow from them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.robustness.episodes import Trial
from gym_robust_nav.robustness.intervals import CONFIDENCE, Bounds, Estimate, estimate_bounded
from gym_robust_nav.settings import plain, unknown_name

Row = dict[str, Any]


@dataclass(frozen=True, repr=False, eq=False)
class Measurements:
    env_id: str
    seed: int
    seeds: Array  # uint64: episode i has the same one in every trial
    trials: list[Trial]  # by policy, then suite, then condition
    batch_size: int  # how many episodes a policy ran at once, at most
    planning_notes: tuple[str, ...]  # what was known before any episode ran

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
            if suite in (None, trial.suite.name, trial.suite.name.rpartition("-v")[0])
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
        for i, trial in enumerate(self.trials):
            columns = {"seed": self.seeds, **trial.outcomes}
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
        """For each suite and policy, the condition where the main measure is lowest.

        The interval is for the lowest true mean. The lowest of many estimates is partly bad luck,
        so its upper end comes from intervals that hold for all the conditions at once (Bonferroni).
        """
        rows = []
        for trials in (trials for suite in self.suites.values() for trials in suite.values()):
            table = np.array([self.estimate(trial) for trial in trials])
            mean, _, _, n = table[table[:, 0].argmin()].tolist()
            confidence = 1 - (1 - CONFIDENCE) / len(trials)
            high = min(self.estimate(trial, None, confidence).high for trial in trials)
            lowest = Estimate(mean, float(table[:, 1].min()), high, int(n))._asdict()
            rows.append({**labels(trials[table[:, 0].argmin()]), "metric": trials[0].main} | lowest)
        return rows

    @cached_property
    def differences(self) -> list[Row]:
        """`policy` less `versus`, episode by episode, for each pair, condition and metric."""
        return [
            {"policy": trial.policy, "versus": other.policy, **labels(trial), "metric": metric}
            | _difference(trial, other, metric)._asdict()
            for other, trial in self._pairs()
            for metric in trial.metrics
        ]

    @cached_property
    def notes(self) -> list[str]:
        """What a reader must know before trusting the numbers."""
        notes, unequal = list(self.planning_notes), set()
        for trial, other in self._pairs():
            unequal |= {
                key
                for key, value in vars(trial.task).items()
                if key != "observation" and plain(value) != plain(getattr(other.task, key))
            }
            if trial.steps != other.steps:
                unequal.add("max_episode_steps")
        if unequal:
            notes.append(
                f"The policies were tested with their own {', '.join(sorted(unequal))}, so their "
                "episodes differ. Set the same for all to compare like with like."
            )
        if any(trial.repeats for trial in self.trials):
            notes.append(
                "Where n = 1, neither the env nor the policy left anything to chance. All the "
                "episodes were the same one, so the result says nothing about any other."
            )
        notes += dict.fromkeys(note for trial in self.trials for note in trial.notes)
        return notes

    def _pairs(self) -> Iterator[tuple[Trial, Trial]]:
        rivals = defaultdict(list)
        for trial in self.trials:
            rivals[trial.suite.name, trial.condition.name].append(trial)
        for trials in rivals.values():
            yield from combinations(trials, 2)


def labels(trial: Trial) -> Row:
    return {"policy": trial.policy, "suite": trial.suite.name, "condition": trial.condition.name}


def _difference(trial: Trial, other: Trial, metric: str) -> Estimate:
    (low, high), (other_low, other_high) = trial.bounds[metric], other.bounds[metric]
    differences = trial.outcomes[metric] - other.outcomes[metric]
    bounds = low - other_high, high - other_low
    return _estimate(differences, bounds, trial.repeats and other.repeats, CONFIDENCE)


def _estimate(values: Array, bounds: Bounds, repeats: bool, confidence: float) -> Estimate:
    """An episode that always goes the same way counts once, and its outcome is exact."""
    if repeats and not np.isnan(value := float(values[0])):
        return Estimate(value, value, value, 1)
    return estimate_bounded(values, bounds, confidence)
