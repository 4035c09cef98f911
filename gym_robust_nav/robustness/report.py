"""What `evaluate` returns: the episodes, and the statistics that follow from them."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from gym_robust_nav import KHEPERA, KHEPERA_V1, NAVIGATION
from gym_robust_nav.jit import Array
from gym_robust_nav.robustness.episodes import Trial
from gym_robust_nav.robustness.intervals import (
    CONFIDENCE,
    Estimate,
    estimate_mean,
    estimate_rate,
    estimate_rate_difference,
)
from gym_robust_nav.settings import plain, unknown_name

Row = dict[str, Any]

# What is summarised. The first is the task's main measure.
METRICS = {
    NAVIGATION: ("success", "path_ratio", "bumps", "steps", "return"),
    KHEPERA: ("score", "wall_covered", "bumps", "recovered", "steps_to_recover", "return"),
}
METRICS[KHEPERA_V1] = METRICS[KHEPERA]
RATES = ("success", "recovered")


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """Its tables are lists of dicts, ready for `pandas.DataFrame`. `print` it for a summary."""

    env_id: str
    seed: int
    seeds: Array  # uint64: episode i has the same one in every trial
    trials: list[Trial]  # by policy, then suite, then condition

    @property
    def metrics(self) -> tuple[str, ...]:
        return METRICS[self.env_id]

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
        metric = metric or self.metrics[0]
        if metric not in trial.outcomes:
            raise ValueError(unknown_name("metric", metric, list(trial.outcomes)))
        estimator = estimate_rate if metric in RATES else estimate_mean
        return estimator(trial.outcomes[metric], confidence)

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
            for metric in self.metrics
        ]

    @cached_property
    def worst(self) -> list[Row]:
        """For each suite and policy, the condition where the main measure is lowest.

        The lowest of many estimates is partly bad luck, so the interval is for the lowest true
        mean: it comes from intervals that hold for all the conditions at once (Bonferroni).
        """
        rows = []
        for trials in (trials for suite in self.suites.values() for trials in suite.values()):
            confidence = 1 - (1 - CONFIDENCE) / len(trials)
            table = np.array([self.estimate(trial, None, confidence) for trial in trials])
            mean, low, high, n = table.min(axis=0).tolist()
            lowest = Estimate(mean, low, high, int(n))._asdict()
            rows.append(
                {**labels(trials[table[:, 0].argmin()]), "metric": self.metrics[0]} | lowest
            )
        return rows

    @cached_property
    def differences(self) -> list[Row]:
        """`policy` less `versus`, episode by episode, for each pair, condition and metric."""
        return [
            {"policy": trial.policy, "versus": other.policy, **labels(trial), "metric": metric}
            | _difference(trial, other, metric)._asdict()
            for other, trial in self._pairs()
            for metric in self.metrics
        ]

    @cached_property
    def notes(self) -> list[str]:
        """What a reader must know before trusting the numbers."""
        notes, unequal = [], set()
        for trial, other in self._pairs():
            unequal |= {
                key
                for key, value in vars(trial.config).items()
                if key != "observation" and plain(value) != plain(getattr(other.config, key))
            }
        if unequal:
            notes.append(
                f"The policies were tested with their own {', '.join(sorted(unequal))}, so their "
                "episodes differ. Set the same for all to compare like with like."
            )
        searched = [trial.outcomes for trial in self.trials if "shortest_path" in trial.outcomes]
        if any(np.isnan(each["shortest_path"][each["success"] == 1]).any() for each in searched):
            notes.append(
                "The search for the shortest path reached its limit in some worlds, and their "
                "episodes have no path ratio."
            )
        return notes

    def show(self) -> None:
        """Print the tables, in colour where the terminal has it."""
        from gym_robust_nav.robustness.tables import print_tables

        print_tables(self)

    def save(
        self, folder: str | os.PathLike[str], sources: Mapping[str, Any] | None = None
    ) -> None:
        """Write tables, figures and TensorBoard events into a new or empty folder.

        `sources` says, by policy, how `robust-nav replay` can load it again.
        """
        from gym_robust_nav.robustness.saving import save_report

        save_report(self, folder, sources or {})

    def __repr__(self) -> str:
        from gym_robust_nav.robustness.tables import tables_as_text

        return tables_as_text(self)

    def _pairs(self) -> Iterator[tuple[Trial, Trial]]:
        rivals = defaultdict(list)
        for trial in self.trials:
            rivals[trial.suite.name, trial.condition.name].append(trial)
        for trials in rivals.values():
            yield from combinations(trials, 2)


def labels(trial: Trial) -> Row:
    return {"policy": trial.policy, "suite": trial.suite.name, "condition": trial.condition.name}


def _difference(trial: Trial, other: Trial, metric: str) -> Estimate:
    estimator = estimate_rate_difference if metric in RATES else estimate_mean
    return estimator(trial.outcomes[metric] - other.outcomes[metric])
