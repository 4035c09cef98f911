"""Keeps an env's keywords honest: one that is given where it can do nothing raises an error."""

import dataclasses
import sys
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

from gymnasium.envs.registration import EnvSpec

from gym_robust_nav.settings import plain
from gym_robust_nav.task import Task, task_class

Value = TypeVar("Value")

_RESET_OPTIONS = ("disturbance", "faults", "target")  # keywords that `reset` takes too
_ENV_KEYWORDS = (  # those that are no field of a task
    "autoreset_mode",
    "fault_info",
    "max_cycles",
    "max_episode_steps",
    "num_envs",
    "render_mode",
    "robots",
    "threads",
)


class UnknownKeywordError(ValueError, TypeError):
    """A bad setting, which is also what Python raises for a keyword that a function lacks."""


class Fixed(Generic[Value]):
    """An attribute that only the constructor can set, because a later value would do nothing."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name, self._stored = name, f"_{name}"

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        return self if instance is None else getattr(instance, self._stored)  # type: ignore[return-value]

    def __set__(self, instance: Any, value: Value) -> None:
        if hasattr(instance, self._stored):
            raise AttributeError(f"{self._name} cannot be changed: make a new env or wrapper")
        setattr(instance, self._stored, value)


class _Keyword:
    """Stands where a keyword would be as an attribute, and refuses to be set."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        raise AttributeError(f"{self._name} is a keyword, not an attribute: see env.task")

    def __set__(self, instance: Any, value: Any) -> None:
        advice = "give it when you make the env"
        if self._name in _RESET_OPTIONS:
            advice += f', or as reset(options={{"{self._name}": ...}}) (set_options in SB3)'
        raise AttributeError(f"setting {self._name} as an attribute would do nothing: {advice}")


def keywords_of(task: Task | type[Task]) -> list[str]:
    return [*(field.name for field in dataclasses.fields(task)), *_ENV_KEYWORDS]


def read_task(env: object, given: str | type[Task], keywords: Mapping[str, Any]) -> Task:
    """The task of a new env, whose class then refuses `env.disturbance = 1` and the like."""
    kind = task_class(given)
    for name in keywords_of(kind):
        # Libraries tell a vector env from a single one by whether it has `num_envs`.
        if name != "num_envs" and not hasattr(type(env), name):
            setattr(type(env), name, _Keyword(name))  # Unlike `__setattr__`, this slows no step.
    # Libraries such as TorchRL try a keyword, and drop it if they get Python's usual error.
    fields = {field.name for field in dataclasses.fields(kind)}
    try:
        return kind.from_dict(keywords)
    except ValueError as error:
        for name in keywords:
            if name not in fields:
                message = f"{error} (got an unexpected keyword argument {name!r})"
                raise UnknownKeywordError(message) from None
        raise


def check_options(task: Task, options: Any) -> None:
    """Refuse a keyword that `reset` cannot change. Other names may be meant for a wrapper."""
    if options and not isinstance(options, Mapping):
        raise ValueError(f"options must be a dict, not {options!r}")
    for name in options or ():
        if name not in _RESET_OPTIONS and name in keywords_of(task):
            hint = ', or give the option "pose"' if name == "start" else ""
            raise ValueError(f"{name} is not a reset option: give it when you make the env{hint}")


def plain_spec(spec: EnvSpec | None) -> EnvSpec | None:
    """The spec with its keywords as JSON data, so that `to_json` loses nothing."""
    if spec is None:
        return None
    keywords = {name: plain(value) for name, value in spec.kwargs.items() if name != "task"}
    task = spec.kwargs.get("task")
    if isinstance(task, type):  # JSON can only name it, if its module has it.
        is_found = getattr(sys.modules.get(task.__module__), task.__name__, None) is task
        task = f"{task.__module__}:{task.__name__}" if is_found else task
    return dataclasses.replace(spec, kwargs={"task": task} | keywords if task else keywords)
