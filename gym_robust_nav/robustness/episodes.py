"""Runs one policy under one condition. Each episode has a lane, and runs to its own end."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav import NAVIGATION
from gym_robust_nav.envs.config import WorldConfig
from gym_robust_nav.envs.simulation import Simulation
from gym_robust_nav.envs.stepper import Stepper
from gym_robust_nav.jit import Array
from gym_robust_nav.robustness.conditions import Condition, Suite
from gym_robust_nav.robustness.coverage import WallCoverage
from gym_robust_nav.robustness.intervals import half_width
from gym_robust_nav.robustness.policy import Policy
from gym_robust_nav.robustness.rewards import Ledger, fault_step
from gym_robust_nav.robustness.shortest import ShortestPaths
from gym_robust_nav.sim.stepping import Results

_LANES_A_THREAD = 4_096  # most lanes soon rest, so a step is short beside waking a thread


@dataclass(frozen=True)
class Case:
    """One policy under one condition, with everything that its episodes depend on."""

    policy: str
    suite: Suite
    condition: Condition
    config: WorldConfig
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
    curve: Curve | None


class Effort(NamedTuple):
    """How the work is done. None of it changes what happens in an episode."""

    batch_size: int
    threads: int
    path_ratio: bool


def run_case(
    case: Case, policy: Policy, seeds: Array, effort: Effort, finished: Callable[[int], object]
) -> Trial:
    """`finished` hears how many more episodes are done."""
    moments = np.zeros((case.steps, 2)) if case.condition.curve else None
    batches, runner = [], None
    for first in range(0, len(seeds), effort.batch_size):
        some = seeds[first : first + effort.batch_size]
        if runner is None or runner.simulation.size != len(some):
            runner = _Runner(case, policy, len(some), effort, moments)
        batches.append(runner.run(some))
        finished(len(some))
    outcomes = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    curve = None if moments is None else _curve(moments, len(seeds))
    return Trial(**vars(case), outcomes=outcomes, curve=curve)


class _Runner:
    def __init__(
        self, case: Case, policy: Policy, lanes: int, effort: Effort, moments: Array | None
    ) -> None:
        self.case, self.policy = case, policy
        self.moments = moments  # [step, (sum of rewards, sum of their squares)]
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
        each = self.simulation.each
        return {
            "steps": each("steps"),
            "return": ledger.returns,
            "score": ledger.scores(each("steps")),
            "bumps": each("bumps"),
            "path_length": each("travelled"),
            **outcomes,
        }

    def _navigate(self, observations: Array, ledger: Ledger) -> dict[str, Array]:
        each = self.simulation.each

        def run() -> Array:
            self._play(observations, ledger, None)
            return each("arrived")

        if self.paths is None:
            return {"success": run().astype(int), "path_ratio": np.full(len(observations), np.nan)}
        shortest = self.paths.measure(run)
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
                self.moments[step] += rewards.sum(), rewards @ rewards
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


def _curve(moments: Array, n: int) -> Curve:
    mean, mean_square = moments.T / n
    variance = np.maximum(mean_square - mean**2, 0) * (n / (n - 1) if n > 1 else np.nan)
    half = half_width(np.sqrt(variance), n)
    return Curve(mean, mean - half, mean + half)
