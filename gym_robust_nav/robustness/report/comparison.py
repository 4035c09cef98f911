"""The numbers of one suite's table and figure, for policies and for methods alike."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gym_robust_nav.robustness.cases import Trial
from gym_robust_nav.robustness.intervals import Estimate
from gym_robust_nav.robustness.report import bootstrap
from gym_robust_nav.robustness.report.measurements import Measurements, Row, paired_mean
from gym_robust_nav.robustness.suites import unversioned
from gym_robust_nav.settings import unknown_name


class Line(NamedTuple):
    statistic: str  # It is "mean", "iqm" or "worst".
    over: str  # It is a condition, a group, or "" for the whole suite.

    @property
    def title(self) -> str:
        return self.over or {"iqm": "IQM"}.get(self.statistic, self.statistic)


MEAN, IQM, WORST = (Line(statistic, "") for statistic in ("mean", "iqm", "worst"))
GROUPED = "A fault that names no part is on the sensor or wheel where it does most harm."


class Comparison:
    """In a report without methods, each policy stands for one."""

    def __init__(self, report: Measurements, suite: str | None, metric: str | None = None) -> None:
        names = {unversioned(name): name for name in report.suites} | {n: n for n in report.suites}
        if suite is None and len(report.suites) == 1:
            [suite] = report.suites
        if suite not in names:
            raise ValueError(unknown_name("suite of this report", suite, list(report.suites)))
        self.report, self.suite = report, names[suite]
        methods = report.methods or {name: [name] for name in report.policies}
        self.runs = {
            name: [report.suites[self.suite][run] for run in methods[name]] for name in methods
        }
        first = next(iter(self.runs.values()))[0][0]
        self.metric = metric or first.main
        if self.metric not in first.metrics:
            raise ValueError(unknown_name("metric", self.metric, list(first.metrics)))
        self.label, self.bounds = first.metrics[self.metric], first.bounds[self.metric]
        self.is_main = self.metric == first.main  # Only then is the lowest known to be the worst.

    @property
    def axis(self) -> tuple[str, int]:
        """The metric's title in a figure, and what its values are multiplied by there."""
        title = self.label.heading or self.metric
        title = title[0].upper() + title[1:]
        return (f"{title} (%)", 100) if self.label.style.endswith("%") else (title, 1)

    @cached_property
    def lines(self) -> list[Line]:
        """Those to show for the conditions, where the worst of a group stands for it."""
        trials = (trial for runs in self.runs.values() for trial in runs[0])
        return list(dict.fromkeys(map(self.line_of, trials)))

    @cached_property
    def totals(self) -> list[Line]:
        """Those to show for the whole suite."""
        several = any(len(runs[0]) > 1 for runs in self.runs.values())
        return (
            [MEAN] * several
            + [IQM] * bool(self.report.methods)
            + [WORST] * (several and self.is_main)
        )

    @property
    def has_groups(self) -> bool:
        return any(line.statistic == "worst" for line in self.lines)

    def line_of(self, trial: Trial) -> Line:
        group = self.is_main and trial.condition.group
        return Line("worst", group) if group else Line("mean", trial.condition.name)

    @cached_property
    def scores(self) -> dict[str, dict[Line, Estimate]]:
        if self.report.methods:
            return {
                name: {line: each.estimate() for line, each in lines.items()}
                for name, lines in self._resampled.items()
            }
        return {
            name: {
                line: self._of_policy(line, [runs[0][i] for i in some])
                for line, some in self._members(name).items()
            }
            for name, runs in self.runs.items()
        }

    def difference(self, method: str, versus: str, line: Line) -> Estimate:
        if self.report.methods:
            return self._resampled[method][line].less(self._resampled[versus][line]).estimate()
        sides = (
            [self.runs[name][0][i] for i in self._members(name)[line]] for name in (method, versus)
        )
        return paired_mean(next(sides), next(sides), self.metric)

    def worst_condition(self, method: str) -> str:
        trials = self.runs[method][0]
        means = [self.scores[method][Line("mean", trial.condition.name)].mean for trial in trials]
        return trials[int(np.argsort(means, stable=True)[0])].condition.name

    def training_steps(self, method: str) -> float:
        """The mean over its runs, or NaN unless they all say."""
        steps = [self.report.training_steps[run[0].policy] for run in self.runs[method]]
        return float(np.mean(np.array(steps, float)))

    def rows(self) -> Iterator[Row]:
        for method, scores in self.scores.items():
            for line, score in scores.items():
                steps = {"training_steps": self.training_steps(method)}
                yield {"method": method} | self._row(line, score) | steps

    def difference_rows(self) -> Iterator[Row]:
        for versus, method in combinations(self.runs, 2):
            for line in self.scores[method]:
                if line in self.scores[versus]:
                    difference = self.difference(method, versus, line)
                    yield {"method": method, "versus": versus} | self._row(line, difference)

    def _row(self, line: Line, score: Estimate) -> Row:
        place = {"suite": self.suite, "condition": line.over, "metric": self.metric}
        interval = {"low": score.low, "high": score.high, "n": score.n}
        return place | {"statistic": line.statistic, "value": score.mean} | interval

    def _members(self, method: str) -> dict[Line, list[int]]:
        """The conditions that each line is over."""
        members: dict[Line, list[int]] = {}
        for i, trial in enumerate(self.runs[method][0]):
            lines = [Line("mean", trial.condition.name), self.line_of(trial), MEAN]
            lines += [WORST] * self.is_main
            lines += [Line("iqm", trial.condition.name), IQM] * bool(self.report.methods)
            for line in dict.fromkeys(lines):
                members.setdefault(line, []).append(i)
        return members

    def _of_policy(self, line: Line, trials: list[Trial]) -> Estimate:
        if line.statistic == "worst":
            return self.report.lowest(trials)[1]
        return paired_mean(trials, [], self.metric)

    @cached_property
    def _resampled(self) -> dict[str, dict[Line, bootstrap.Resampled]]:
        found = {}
        for stratum, (method, runs) in enumerate(self.runs.items()):
            outcomes = np.array(
                [[trial.outcomes[self.metric] for trial in run] for run in runs], float
            )
            means = bootstrap.resample(outcomes, stratum)
            bounds = bootstrap.widest([trial.bounds[self.metric] for run in runs for trial in run])
            found[method] = {
                line: bootstrap.Resampled(
                    getattr(bootstrap, line.statistic)(means[:, :, some]),
                    len(runs),
                    outcomes.shape[2],
                    bounds,
                )
                for line, some in self._members(method).items()
            }
        return found
