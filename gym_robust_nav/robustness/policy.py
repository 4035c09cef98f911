"""What the evaluator asks of a policy, and adapters for the other things that users hand it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.robustness.sb3_policy import SB3Policy, is_sb3_model
from gym_robust_nav.settings import plain
from gym_robust_nav.task import TASKS, Task

MAX_NAME = 200  # characters


@runtime_checkable
class Policy(Protocol):
    """Acts in a batch of episodes at once.

    It may also have `env_id`, `env_settings` and `max_episode_steps`, which say where it is tested
    by default, and a `name`, a `note` and its `training_steps` for the report. If it has a method
    `adapt(task)`, that is called before each condition.
    """

    def reset(self, seeds: Array) -> None:
        """Begin `len(seeds)` episodes. All chance in an episode must come from its own seed."""

    def act(self, observations: Array, rewards: Array) -> Array:
        """An action for each episode. `rewards` are the last step's, and zeros at first."""


@dataclass
class _Function:
    function: Callable[[Array], Array]

    def reset(self, seeds: Array) -> None:
        pass

    def act(self, observations: Array, rewards: Array) -> Array:
        return self.function(observations)


@dataclass
class _Predictor:
    """Some other model with Stable-Baselines3's `predict`, which may be recurrent."""

    model: Any
    memory: Any = None

    def reset(self, seeds: Array) -> None:
        self.memory = None

    def act(self, observations: Array, rewards: Array) -> Array:
        recalled = {} if self.memory is None else {"state": self.memory}
        actions, self.memory = self.model.predict(observations, deterministic=True, **recalled)
        return np.asarray(actions)


def as_policy(given: Any) -> Policy:
    """A `Policy`, from one, from a model with `predict`, or from a batched function."""
    if isinstance(given, type):
        raise ValueError(f"{given.__name__} is a class: give an instance of it as the policy")
    if isinstance(given, Policy):
        return given
    if is_sb3_model(given):
        return SB3Policy(given)
    if hasattr(given, "predict"):
        return _Predictor(given)
    if callable(given):
        return _Function(given)
    hint = ": load it with trainers.load_policy" if isinstance(given, str) else ""
    raise ValueError(
        "a policy must have reset and act, or predict, or be a function of observations, "
        f"and {given!r} is none of these{hint}"
    )


def adapt(policy: Policy, task: Task) -> None:
    if hasattr(policy, "adapt"):
        policy.adapt(task)


def name_policies(given: Any) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """The policies by name, and the names of each method's runs. Repeated names are numbered.

    A list in a dict holds one method's training seeds. Beside one, a lone policy is a method too.
    """
    if not isinstance(given, Mapping):
        listed = given if isinstance(given, list | tuple) else [given]
        names = [_own_name(policy) for policy in listed]
        counts = Counter(names)
        names = [name if counts[name] == 1 else f"{name} #{i}" for i, name in enumerate(names, 1)]
        given = dict(zip(names, listed, strict=True))
    if not given:
        raise ValueError("give at least one policy")
    named: dict[str, Any] = {}
    methods = {}
    for name, each in given.items():
        check_name("a policy", name)
        runs = {name: each}
        if isinstance(each, list | tuple):
            runs = {f"{name} #{i}": run for i, run in enumerate(each, 1)}
            _check_runs(name, each)
        if clash := sorted(runs.keys() & named.keys()):
            raise ValueError(f"two policies would be named {clash[0]!r}")
        named.update(runs)
        methods[name] = list(runs)
    return named, methods if list(methods) != list(named) else {}


def _check_runs(method: str, runs: Sequence[Any]) -> None:
    if not runs or len({*map(id, runs)}) < len(runs):
        raise ValueError(f"the method {method!r} needs one or more runs, and each only once")
    first, *others = map(_training_env, runs)
    for number, other in enumerate(others, 2):
        for key in {**first, **other}:
            if first.get(key) != other.get(key):
                raise ValueError(
                    f"the runs of {method!r} were trained on different envs: {key} is "
                    f"{first.get(key)!r:.60} in run 1, and {other.get(key)!r:.60} in run {number}"
                )


def _training_env(policy: Any) -> dict[str, Any]:
    env_id, steps = getattr(policy, "env_id", None), getattr(policy, "max_episode_steps", None)
    found = {"env_id": env_id, "max_episode_steps": steps}
    if env_id and env_id in TASKS:
        found |= TASKS[env_id]().to_dict() | {
            "max_episode_steps": steps or TASKS[env_id].step_limit
        }
    return found | dict(plain(getattr(policy, "env_settings", {})))


def check_name(owner: str, name: object) -> None:
    """Names go into tables and terminals, where control characters would act."""
    if not (
        isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= MAX_NAME
    ):
        raise ValueError(
            f"the name of {owner} must be 1 to {MAX_NAME} printable characters, not {name!r}"
        )


def _own_name(policy: Any) -> str:
    return str(getattr(policy, "name", getattr(policy, "__name__", type(policy).__name__)))
