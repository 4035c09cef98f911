"""Runs the episodes of a search through the evaluator, counts their cost, and judges them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from gym_robust_nav._native import Array
from gym_robust_nav.maps import Map
from gym_robust_nav.robustness.cases import Case, Trial
from gym_robust_nav.robustness.conditions import Condition, Suite
from gym_robust_nav.robustness.episodes import Execution, complete, run_case
from gym_robust_nav.robustness.intervals import Estimate
from gym_robust_nav.robustness.planning import Home, make_case
from gym_robust_nav.robustness.policy import Policy
from gym_robust_nav.robustness.report.measurements import paired_mean
from gym_robust_nav.robustness.search.costs import Costs
from gym_robust_nav.robustness.suites import find_suites
from gym_robust_nav.seeds import Purpose, derive_seeds

CHECKED = 24  # A suspect gets so many episodes.


class Finding(NamedTuple):
    """Something that breaks the policy, as measured in episodes that the search never saw."""

    search: str  # It is "fault", "pair" or "world".
    text: str
    size: tuple[float, ...]  # It orders the findings of one search, with the smallest first.
    estimate: Estimate
    trial: Trial

    @property
    def faults(self) -> list[dict[str, Any]]:
        return list(self.trial.condition.env["faults"])

    @property
    def world(self) -> Map | None:
        world: Map | None = self.trial.condition.env.get("map")
        return world


class Tester:
    """One policy at its home, and what has been found and spent so far."""

    def __init__(
        self,
        name: str,
        policy: Policy,
        home: Home,
        execution: Execution,
        seed: int,
        episodes: int,
        broken_below: float | None,
        has_own_limit: bool,
    ) -> None:
        self._name, self.policy, self.home, self._execution = name, policy, home, execution
        self.seed, self.task = seed, home.task({"faults": []})
        self.test_seeds = derive_seeds(Purpose.TEST, episodes, seed)
        self.is_bare = not (home.make or home.wrappers)
        self.costs = Costs(self.task, policy, self.is_bare)
        self.spent = self.allowed = 0.0  # These are estimated seconds.
        self.steps = self._runs = 0
        self.on_spending: Callable[[float], object] = lambda spent: None
        self.findings: list[Finding] = []
        self.start, self._timing = (0, {}) if has_own_limit else self._usual_timing()
        # Until it is completed, a trial's extremes count towards the bounds of those beside it.
        self._reference = self._run("healthy", {}, self.test_seeds)
        [self.healthy] = complete([self._reference])
        mean = self.estimate(self.healthy).mean
        self.threshold = mean - abs(mean) / 2 if broken_below is None else broken_below

    @property
    def has_budget(self) -> bool:
        return self.spent < self.allowed

    def new_seeds(self, count: int) -> Array:
        self._runs += 1
        return derive_seeds(Purpose.VALIDATION, count, self.seed, self._runs)

    def run(self, env: Mapping[str, Any], seeds: Array, name: str = "search", **kept: int) -> Trial:
        """Episodes with these keywords of the env. `kept` may ask for `trajectories`."""
        return complete([self._reference, self._run(name, env, seeds, **kept)])[1]

    def scores(self, trial: Trial) -> Array:
        return trial.outcomes[self.healthy.main]

    def estimate(self, trial: Trial) -> Estimate:
        return paired_mean([trial], [], self.healthy.main)

    def check(self, env: Mapping[str, Any]) -> Estimate:
        """A closer look, in new episodes."""
        return self.estimate(self.run(env, self.new_seeds(CHECKED)))

    def confirm(
        self, search: str, text: str, size: tuple[float, ...], env: Mapping[str, Any]
    ) -> Finding | None:
        """It is a finding if its whole interval, in the test episodes, is below the threshold."""
        estimate = self.estimate(trial := self.run(env, self.test_seeds, text))
        is_broken = estimate.high < self.threshold
        return Finding(search, text, size, estimate, trial) if is_broken else None

    def charge(self, steps: Array, from_python: bool = False) -> None:
        """Count episodes that took so many steps each."""
        self.steps += int(steps.sum())
        self.spend(self.costs.of_episodes(steps, from_python))

    def spend(self, seconds: float) -> None:
        self.spent += seconds
        self.on_spending(self.spent)

    def broken_by(self, *faults: Mapping[str, Any]) -> dict[str, Any]:
        """The keywords of an env in which these faults strike at the task's usual step."""
        return {"faults": [{**fault, "start": self.start} for fault in faults]}

    def _run(self, name: str, env: Mapping[str, Any], seeds: Array, **kept: Any) -> Trial:
        condition = Condition(name, {"faults": [], **env}, **self._timing)
        suite, execution = Suite("stress", [condition]), self._execution._replace(**kept)
        if self.is_bare and name != "healthy":  # Planning would make every env a second time.
            task = replace(self.healthy.task, **env)
            case = Case(self._name, suite, condition, task, self.healthy.steps, None)
        else:
            case = replace(make_case(self.home, suite, condition, []), policy=self._name)
        self.spend(self.costs.of_envs(case.task, len(seeds)))
        trial = run_case(case, self.policy, seeds, execution, lambda done: None)
        self.spend(self.costs.of_a_map * trial.repeats)  # That took another env to find out.
        self.charge(trial.outcomes["steps"], from_python=bool(kept))
        return trial

    def _usual_timing(self) -> tuple[int, dict[str, Any]]:
        """Faults strike, and are scored, as in the task's suite of dead sensors."""
        if not self.task.sensors():
            return 0, {}
        dead = find_suites("dead-sensors", self.task)[0].conditions[-1]
        timing = {"steps": dead.steps, "score_after": dead.score_after}
        return dead.env["faults"][0].get("start", 0), timing
