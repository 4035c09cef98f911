"""Runs one policy under one condition. Each episode has a lane, and runs to its own end."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav import NAVIGATION
from gym_robust_nav._native import Array
from gym_robust_nav.robustness.conditions import Condition, Suite
from gym_robust_nav.robustness.coverage import WallCoverage
from gym_robust_nav.robustness.intervals import Bounds, bounded_interval, power_sums
from gym_robust_nav.robustness.policy import Policy
from gym_robust_nav.robustness.rewards import Ledger, fault_step
from gym_robust_nav.robustness.shortest import ShortestPaths
from gym_robust_nav.robustness.worlds import starts_alike
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.sim.stepper import Stepper
from gym_robust_nav.sim.stepping import Results
from gym_robust_nav.task import Task
from gym_robust_nav.tasks.navigation.step import MOVE_COST

_LANES_A_THREAD = 4_096  # most lanes soon rest, so a step is short beside waking a thread
_SHARES = "success", "wall_covered", "recovered"
_COUNTS_OF_STEPS = "steps", "bumps", "steps_to_recover"


@dataclass(frozen=True)
class Case:
    """One policy under one condition, with everything that its episodes depend on."""

    policy: str
    suite: Suite
    condition: Condition
    config: Task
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


class Effort(NamedTuple):
    """How the work is done. None of it changes what happens in an episode."""

    batch_size: int
    threads: int
    path_ratio: bool


def run_case(
    case: Case, policy: Policy, seeds: Array, effort: Effort, finished: Callable[[int], object]
) -> Trial:
    """`finished` hears how many more episodes are done."""
    moments = np.zeros((case.steps, 3)) if case.condition.curve else None
    batches, runner = [], None
    bounds: dict[str, Bounds] = {}
    for first in range(0, len(seeds), effort.batch_size):
        some = seeds[first : first + effort.batch_size]
        if runner is None or runner.simulation.size != len(some):
            runner = _Runner(case, policy, len(some), effort, moments, bounds)
        batches.append(runner.run(some))
        finished(len(some))
    outcomes = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    alike = all(len(np.unique(values)) == 1 for values in outcomes.values())
    repeats = len(seeds) > 1 and alike and starts_alike(case.config, seeds)
    curve = None if moments is None else _curve(moments, len(seeds), bounds["score"], repeats)
    return Trial(**vars(case), outcomes=outcomes, bounds=bounds, curve=curve, repeats=repeats)


class _Runner:
    def __init__(
        self,
        case: Case,
        policy: Policy,
        lanes: int,
        effort: Effort,
        moments: Array | None,
        bounds: dict[str, Bounds],
    ) -> None:
        self.case, self.policy = case, policy
        self.moments = moments  # the rewards' `power_sums` at each step
        self.bounds = bounds  # widened by each batch
        threads = max(1, min(effort.threads, lanes // _LANES_A_THREAD))
        self.simulation = Simulation(case.config, lanes, step_limit=case.steps, threads=threads)
        self.stepper, self.paths = Stepper(self.simulation), None
        if case.config.env_id == NAVIGATION and effort.path_ratio:
            self.paths = ShortestPaths(self.simulation, effort.threads)

    def run(self, seeds: Array) -> dict[str, Array]:
        case, observations = self.case, self.simulation.new_observations()
        self.simulation.reset(observations, None, seeds)
        self.policy.reset(seeds.copy())
        if case.config.env_id == NAVIGATION:
            ledger = Ledger(len(seeds), case.condition.score_after, None)
            outcomes = self._navigate(observations, ledger)
        else:
            ledger = Ledger(len(seeds), case.condition.score_after, fault_step(case.config))
            walls = WallCoverage(self.simulation)
            self._play(observations, ledger, walls)
            outcomes = {"wall_covered": walls.shares(), **ledger.recovery()}
            self._allow("return", ledger.least * case.steps, ledger.most * case.steps)
        self._allow("score", ledger.least, ledger.most)
        each = self.simulation.each
        outcomes = {
            "steps": each("steps"),
            "return": ledger.returns,
            "score": ledger.scores(each("steps")),
            "bumps": each("bumps"),
            "path_length": each("travelled"),
            **outcomes,
        }
        for name, values in outcomes.items():
            most = 1 if name in _SHARES else case.steps if name in _COUNTS_OF_STEPS else 0
            self._allow(name, 0, np.nanmax([most, *values]))
        return outcomes

    def _allow(self, outcome: str, low: float, high: float) -> None:
        least, most = self.bounds.get(outcome, (low, high))
        self.bounds[outcome] = float(min(least, low)), float(max(most, high))

    def _navigate(self, observations: Array, ledger: Ledger) -> dict[str, Array]:
        each = self.simulation.each

        def run() -> Array:
            self._play(observations, ledger, None)
            return each("arrived")

        diagonal = math.hypot(*self.simulation.stage.map.size)
        self._allow("return", -diagonal - MOVE_COST * self.case.steps, diagonal)
        if self.paths is None:
            return {"success": run().astype(int), "path_ratio": np.full(len(observations), np.nan)}
        shortest = self.paths.measure(run)
        # A move is one unit long, so no path is longer than the step limit.
        self._allow("path_ratio", 0, self.case.steps / np.nanmin([np.inf, *shortest]))
        return {
            "success": each("arrived").astype(int),
            "shortest_path": shortest,
            "path_ratio": each("travelled") / shortest,
        }

    def _play(self, observations: Array, ledger: Ledger, walls: WallCoverage | None) -> None:
        rewards = np.zeros(len(observations))
        for step in range(self.case.steps):
            results, resting = self._step(self.policy.act(observations, rewards), step)
            observations, rewards = results.observations, results.rewards
            ledger.add(rewards)
            if walls:
                walls.watch(step)
            if self.moments is not None:
                self.moments[step] += power_sums(rewards)
            if resting == len(rewards):
                return

    def _step(self, actions: Any, step: int) -> tuple[Results, int]:
        simulation = self.simulation
        try:
            try:
                return self.stepper.step(actions)
            except ValueError:
                # What a policy makes of an episode that is over must not spoil the others.
                actions = np.array(actions)
                if actions.shape == simulation.action_shape and actions.dtype.kind in "fiu":
                    actions[simulation.each("resting")] = 0
                return self.stepper.step(actions)
        except ValueError as error:
            raise ValueError(f"{self.case} gave bad actions at step {step + 1}: {error}") from None


def _curve(moments: Array, n: int, bounds: Bounds, repeats: bool) -> Curve:
    mean = moments[:, 0] / n
    return (
        Curve(mean, mean, mean) if repeats else Curve(mean, *bounded_interval(moments, n, bounds))
    )
