"""Turns policies and suites into cases, and refuses an impossible one before any is run."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym

from gym_robust_nav.faults.base import NEVER
from gym_robust_nav.robustness.cases import Case
from gym_robust_nav.robustness.conditions import Condition, Suite
from gym_robust_nav.robustness.outside import Factory, build, inspect
from gym_robust_nav.robustness.suites import find_suites, left_out, unfit_suites
from gym_robust_nav.robustness.worlds import fit_task, moving_something
from gym_robust_nav.settings import plain
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.task import TASKS, Task


@dataclass(frozen=True)
class Home:
    """Where a policy is tested, before a condition changes anything."""

    env_id: str | None  # It is that of a task, or None for an env that has none.
    own: Mapping[str, Any]  # These are the policy's keywords, or those of a user's env.
    given: Mapping[str, Any]  # These are the user's, which replace those.
    max_episode_steps: int | None
    make: Factory | None = None  # It makes a user's env.
    usual_steps: int | None = None  # This is that env's own limit.
    wrappers: Sequence[Factory] = ()

    def task(self, changes: Mapping[str, Any]) -> Task:
        if self.env_id is not None:
            return fit_task(TASKS[self.env_id], self.own, {**self.given, **changes})
        assert self.make
        return inspect(self.make, {**self.own, **self.given, **changes})[0]

    def steps(self, condition: Condition) -> int:
        usual = self.usual_steps or (self.env_id and gym.spec(self.env_id).max_episode_steps)
        if steps := condition.steps or self.max_episode_steps or usual:
            return steps
        raise ValueError("the env has no step limit that can be seen: give max_episode_steps")


def plan(
    homes: Mapping[str, Home], suite: Any, data: Path | None = None
) -> tuple[list[Case], list[str]]:
    """The cases of each policy, and notes on how they differ from what was asked for."""
    tasks = {policy: home.task({}) for policy, home in homes.items()}
    unfit = {name: why for task in tasks.values() for name, why in unfit_suites(task).items()}
    cases: list[Case] = []
    notes: list[str] = []
    made: dict[str, list[Case]] = {}  # The seeds of a method share theirs.
    for policy, home in homes.items():
        if (key := repr(plain([home.own, home.max_episode_steps]))) not in made:
            notes += left_out(suite, tasks[policy], unfit)
            suites = find_suites(suite, tasks[policy], unfit, data)
            made[key] = [make_case(home, s, each, notes) for s in suites for each in s.conditions]
        cases += [dataclasses.replace(case, policy=policy) for case in made[key]]
    return cases, list(dict.fromkeys(notes))


def make_case(home: Home, suite: Suite, condition: Condition, notes: list[str]) -> Case:
    try:
        steps, asked = home.steps(condition), home.task(condition.env)
        if condition.score_after >= steps:
            raise ValueError(f"score_after must be below the step limit, {steps:,}")
        task, make = moving_something(asked), None
        if task is not asked:
            notes.append("Where a disturbance would round to no obstacle, one is moved.")
        # Making the env finds an impossible one now, and not after the other conditions.
        if (wrappers := (*condition.wrappers, *home.wrappers)) or home.make:
            base = home.make or partial(gym.make, gym.spec(task.env_id), **vars(task))
            make = partial(build, base, task, inner_limit(steps, condition.score_after), wrappers)
            make().close()
        else:
            Simulation(task)
    except ValueError as error:
        raise ValueError(f"condition {condition.name!r} of {suite.name}: {error}") from None
    return Case("", suite, condition, task, steps, make)


def inner_limit(steps: int, score_after: int) -> int:
    """A wrapper that repeats actions must not end an episode before its scored steps."""
    return NEVER if score_after else steps
