"""Runs the episodes of a search through the evaluator, counts their cost, and judges them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from gym_robust_nav._native import Array
from gym_robust_nav.maps import Map
from gym_robust_nav.robustness.cases import Case, Trial
from gym_robust_nav.robustness.compiled import is_compiled
from gym_robust_nav.robustness.conditions import Condition, Suite
from gym_robust_nav.robustness.episodes import Execution, complete, run_case
from gym_robust_nav.robustness.intervals import Estimate
from gym_robust_nav.robustness.measurements import paired_mean
from gym_robust_nav.robustness.planning import Home, make_case
from gym_robust_nav.robustness.policy import Policy
from gym_robust_nav.robustness.suites import find_suites
from gym_robust_nav.seeds import Purpose, derive_seeds

# A budget is counted in steps of a compiled controller, so that no clock can change a result.
STEPS_A_SECOND = 10_000_000
_NEW_MAP, _PYTHON_CALL, _PYTHON_STEP, _WRAPPED_STEP = 100_000, 400, 8, 200
_FEW_SENSORS, _FURTHER_SENSOR = 16, 2  # A lidar's beams are slow to cast, and to steer by.
_CHECKED = 24  # A suspect gets so many episodes.


class Finding(NamedTuple):
    """Something that breaks the policy, as measured in episodes that the search never saw."""

    search: str  # It is "fault", "pair" or "world".
    text: str
    size: float  # It is a severity as a share of the greatest, or the length of a world's moves.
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
        self._is_compiled = self.is_bare and is_compiled(policy)
        self.cost_of_a_step = _FURTHER_SENSOR * max(0, len(self.task.sensors()) - _FEW_SENSORS)
        self.cost_of_a_step += 1 if self._is_compiled else _PYTHON_STEP
        self.cost_of_a_step += 0 if self.is_bare else _WRAPPED_STEP
        self.spent = self.allowed = 0.0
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
        return self.estimate(self.run(env, self.new_seeds(_CHECKED)))

    def confirm(self, search: str, text: str, size: float, env: Mapping[str, Any]) -> bool:
        """Keep a finding if its whole interval, in the test episodes, is below the threshold."""
        trial = self.run(env, self.test_seeds, text)
        if is_broken := (estimate := self.estimate(trial)).high < self.threshold:
            self.findings.append(Finding(search, text, size, estimate, trial))
        return is_broken

    def broken_by(self, *faults: Mapping[str, Any]) -> dict[str, Any]:
        """The keywords of an env in which these faults strike at the task's usual step."""
        return {"faults": [{**fault, "start": self.start} for fault in faults]}

    def _run(self, name: str, env: Mapping[str, Any], seeds: Array, **kept: Any) -> Trial:
        condition = Condition(name, {"faults": [], **env}, **self._timing)
        suite, execution = Suite("stress", [condition]), self._execution._replace(**kept)
        if self.is_bare and env.keys() == {"faults"}:  # Planning would build every map again.
            task = replace(self.healthy.task, **env)
            case = Case(self._name, suite, condition, task, self.healthy.steps, None)
        else:
            case = replace(make_case(self.home, suite, condition, []), policy=self._name)
        trial = run_case(case, self.policy, seeds, execution, lambda done: None)
        steps, calls = trial.outcomes["steps"], not self._is_compiled or bool(kept)
        self.steps += int(steps.sum())
        self.spent += _NEW_MAP * len(case.task.maps) + int(steps.sum()) * self.cost_of_a_step
        self.spent += _PYTHON_CALL * int(steps.max()) * calls
        self.on_spending(self.spent)
        return trial

    def _usual_timing(self) -> tuple[int, dict[str, Any]]:
        """Faults strike, and are scored, as in the task's suite of dead sensors."""
        if not self.task.sensors():
            return 0, {}
        dead = find_suites("dead-sensors", self.task)[0].conditions[-1]
        timing = {"steps": dead.steps, "score_after": dead.score_after}
        return dead.env["faults"][0].get("start", 0), timing
