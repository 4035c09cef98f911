"""Makes a user's env under a condition, with the changes underneath the user's own wrappers.

A fault in a frame-stacked, normalised env must strike the sensor, and not a slot of the stack.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.wrappers import TimeLimit

from gym_robust_nav import wrappers
from gym_robust_nav.envs.any_vector import autoreset_mode_of
from gym_robust_nav.envs.single import RobotEnv
from gym_robust_nav.envs.vector import RobotVectorEnv
from gym_robust_nav.settings import plain
from gym_robust_nav.task import Task

Factory = Callable[..., Any]


@dataclass(frozen=True, kw_only=True)
class OutsideTask(Task):
    """Stands for an env that has no task, as far as suites and reports ask."""

    is_simulated = False
    usual_suites = ("dead-sensors", "faults")

    name: Any = ""
    keywords: Any = field(default_factory=dict)
    spaces: Any = None

    def observation_space(self) -> Any:
        return self.spaces[0]

    def action_space(self) -> Any:
        return self.spaces[1]

    def sensors(self) -> range:
        space = self.observation_space()
        return range((space.shape or (1,))[-1] if isinstance(space, gym.spaces.Box) else 0)

    def can_move(self) -> bool:
        return False

    has_clutter = can_move

    def to_dict(self) -> dict[str, Any]:
        return {**plain(self.keywords), "faults": plain(self.faults)}


def inspect(make: Factory, keywords: Mapping[str, Any]) -> tuple[Task, int | None]:
    """The task inside a user's env, and the env's step limit."""
    keywords = dict(keywords)
    faults = keywords.pop("faults", ())
    with ExitStack() as stack:
        env = stack.enter_context(closing(_call(make, keywords)))
        if isinstance(env.unwrapped, SyncVectorEnv | AsyncVectorEnv):
            env = stack.enter_context(closing(env.unwrapped.env_fns[0]()))
        if isinstance(env.unwrapped, RobotEnv | RobotVectorEnv):
            return env.unwrapped.task, _step_limit(env)
        layer, prefix = _sensor_layer(env), "single_" * isinstance(env, VectorEnv)
        spaces = [getattr(layer, f"{prefix}{name}_space") for name in ("observation", "action")]
        name = env.unwrapped.spec.id if env.unwrapped.spec else type(env.unwrapped).__name__
        task = OutsideTask(name=name, keywords=keywords, spaces=spaces, faults=faults)
        return task, _step_limit(env)


def build(make: Factory, task: Task, limit: int, wrap: Sequence[Factory], **options: Any) -> Any:
    """A user's env with this task and step limit, inside further wrappers."""
    env = _refit(
        _call(make, task.keywords if isinstance(task, OutsideTask) else {}), task, limit, options
    )
    for wrapper in wrap:
        env = wrapper(env)
        if not isinstance(env, gym.Env | VectorEnv):
            raise ValueError(f"a wrapper must return an env, but {wrapper!r} returned {env!r}")
    return env


def layers(env: Any) -> Iterator[Any]:
    """From the outermost wrapper to the env itself."""
    yield env
    if isinstance(env, gym.Wrapper | gym.vector.VectorWrapper):
        yield from layers(env.env)


def _call(make: Factory, keywords: Mapping[str, Any]) -> Any:
    try:
        env = make(**keywords)
    except (TypeError, gym.error.Error) as error:
        raise ValueError(f"cannot make the env: {error}") from error
    if not isinstance(env, gym.Env | VectorEnv):
        raise ValueError(f"the function must make a Gymnasium env or vector env, not {env!r}")
    return env


def _refit(env: Any, task: Task, limit: int, options: Mapping[str, Any]) -> Any:
    inner, is_vector = env.unwrapped, isinstance(env, VectorEnv)
    if isinstance(inner, SyncVectorEnv | AsyncVectorEnv):
        inner.close()
        makers = [lambda make=make: _refit(make(), task, limit, options) for make in inner.env_fns]
        return _in_next_step_mode(_replace(env, inner, SyncVectorEnv(makers)))
    if isinstance(inner, RobotEnv | RobotVectorEnv):
        if task.observation_space() != inner.task.observation_space():
            raise ValueError(
                "these keywords would change the observations under the env's wrappers"
            )
        options = {"fault_info": inner._fault_info, **options}
        if isinstance(inner, RobotVectorEnv):
            options |= {"num_envs": inner.num_envs, "max_episode_steps": limit}
        kind: Any = RobotVectorEnv if is_vector else RobotEnv
        # It changes in place, because a wrapper may have kept a reference to it.
        vars(inner).update(vars(kind(task=type(task), **vars(task), **options)))
        env = _in_next_step_mode(env)
    else:
        if is_vector and autoreset_mode_of(env) is not AutoresetMode.NEXT_STEP:
            raise ValueError("make this vector env with the usual autoreset mode, NextStep")
        if is_vector and limit > (_step_limit(env) or limit):
            raise ValueError(f"make this vector env with a step limit of {limit:,} or more")
        if task.faults:
            layer, module = _sensor_layer(env), wrappers.vector if is_vector else wrappers
            env = _replace(env, layer, module.BreakSensors(layer, task.faults))
    for layer in layers(env):
        if isinstance(layer, TimeLimit):
            layer._max_episode_steps = limit
    return env


def _in_next_step_mode(env: Any) -> Any:
    """Only then can an episode be measured when it has ended."""
    for layer in [*layers(env)][:-1]:
        if "autoreset_mode" in vars(layer):
            layer.autoreset_mode = AutoresetMode.NEXT_STEP
    return env


def _replace(env: Any, old: Any, new: Any) -> Any:
    for layer in [*layers(env)]:
        if vars(layer).get("env") is old:
            layer.env = new
    return new if env is old else env


def _sensor_layer(env: Any) -> Any:
    """The innermost one whose observation is a `Box`."""
    boxes = [each for each in layers(env) if isinstance(each.observation_space, gym.spaces.Box)]
    return boxes[-1] if boxes else env.unwrapped


def _step_limit(env: Any) -> int | None:
    limits = [each._max_episode_steps for each in layers(env) if isinstance(each, TimeLimit)]
    spec = env.unwrapped.spec
    given = spec and spec.kwargs.get("max_episode_steps", spec.max_episode_steps)
    return min(limits, default=given if given and given > 0 else None)
