"""Turns policies and suites into cases, and refuses an impossible one before any is run."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gymnasium as gym

from gym_robust_nav.robustness.conditions import Condition, Suite
from gym_robust_nav.robustness.episodes import Case
from gym_robust_nav.robustness.suites import find_suites, left_out, unfit_suites
from gym_robust_nav.robustness.worlds import fit_task, moving_something
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.task import TASKS, Task


@dataclass(frozen=True)
class Home:
    """Where a policy is tested, before a condition changes anything."""

    env_id: str
    own: Mapping[str, Any]  # the policy's keywords
    given: Mapping[str, Any]  # the user's, which replace those
    max_episode_steps: int | None

    def task(self, changes: Mapping[str, Any]) -> Task:
        return fit_task(TASKS[self.env_id], self.own, {**self.given, **changes})

    def steps(self, condition: Condition) -> int:
        steps = condition.steps or self.max_episode_steps or gym.spec(self.env_id).max_episode_steps
        assert steps is not None
        return steps


def plan(
    homes: Mapping[str, Home], suite: Any, data: Path | None = None
) -> tuple[list[Case], list[str]]:
    """The cases of each policy, and notes on how they differ from what was asked for."""
    tasks = {policy: home.task({}) for policy, home in homes.items()}
    unfit = {name: why for task in tasks.values() for name, why in unfit_suites(task).items()}
    cases, notes = [], []
    for policy, home in homes.items():
        suites = find_suites(suite, tasks[policy], unfit, data)
        notes += left_out(suite, tasks[policy], unfit)
        for each in suites:
            for condition in each.conditions:
                case = make_case(policy, home, each, condition)
                cases.append(case)
                if case.task.disturbance != home.task(condition.env).disturbance:
                    notes.append("Where a disturbance would round to no obstacle, one is moved.")
    return cases, list(dict.fromkeys(notes))


def make_case(policy: str, home: Home, suite: Suite, condition: Condition) -> Case:
    steps = home.steps(condition)
    try:
        if condition.score_after >= steps:
            raise ValueError(f"score_after must be below the step limit, {steps:,}")
        task = moving_something(home.task(condition.env))
        Simulation(task)  # finds an impossible world now, and not after the other conditions
    except ValueError as error:
        raise ValueError(f"condition {condition.name!r} of {suite.name}: {error}") from None
    return Case(policy, suite, condition, task, steps)
