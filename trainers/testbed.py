"""The env that a run trains on: one of the project's by name, or anybody's."""

import copy
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeAlias

import gymnasium as gym
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

from gym_robust_nav.seeds import Purpose, derive_seeds
from gym_robust_nav.task import TASKS, Task
from gym_robust_nav.tasks.khepera import Khepera
from trainers.trials.compiled import CompiledTrials
from trainers.trials.protocol import Condition, Trials

OwnEnv: TypeAlias = gym.Env[Any, Any] | VectorEnv[Any, Any, Any] | Callable[[], gym.Env[Any, Any]]

_LANES = 32  # of an env that is stepped in Python; a lane that has ended still costs its steps
_NATIVE_LANES = 512
_STEPS = 1_000  # for an env with no limit of its own
_MAX_GAMES = 10_000_000  # in a generation: each has a row in memory


class Testbed:
    """Only a bare id of the project's takes the compiled path, so no wrapper is ever skipped."""

    def __init__(
        self,
        env: str | OwnEnv,
        settings: Mapping[str, Any],
        steps: int | None,
        threads: int,
        population: int = 1,
    ) -> None:
        self.threads, self._population = threads, population
        self.envs: VectorEnv[Any, Any, Any] | None = None
        self._disturbed = False
        self._closes_envs = not isinstance(env, VectorEnv)
        self.config: Task | None
        if isinstance(env, str) and env in TASKS:
            self.config = TASKS[env].from_dict(settings)
            self.observation_space: Any = self.config.observation_space()
            self.action_space = self.config.action_space()
            limit = gym.spec(env).max_episode_steps
        else:
            self.envs = _vectorise(env, settings, steps)
            self.observation_space = self.envs.single_observation_space
            self.action_space = self.envs.single_action_space
            self.config, limit = _look_inside(self.envs)
        self.steps: int = steps or limit or _STEPS
        space = self.observation_space
        if not isinstance(space, gym.spaces.Box) or len(space.shape) != 1:
            self.close()
            raise ValueError(f"training needs a flat Box observation, not {space}")

    @property
    def is_khepera(self) -> bool:
        """Whether the env is the project's Khepera, with its spaces unchanged by any wrapper."""
        config = self.config
        return (
            isinstance(config, Khepera)
            and self.observation_space == config.observation_space()
            and self.action_space == config.action_space()
        )

    def with_keywords(self, **keywords: Any) -> Self:
        """The same env with some keywords changed. It must have been given by its id."""
        assert self.config is not None and self.envs is None
        changed = copy.copy(self)
        changed.config = dataclasses.replace(self.config, **keywords)
        return changed

    def disturb(self, disturbance: float | None) -> None:
        """Give a user's env a preset's disturbance until `close`, unless it was made with one."""
        config = self.config
        if disturbance and self.envs and config and config.disturbance is None and config.can_move():
            self.envs.reset(options={"disturbance": disturbance})
            self.config, self._disturbed = (
                dataclasses.replace(config, disturbance=disturbance),
                True,
            )

    def trials(self, conditions: Sequence[Condition]) -> Trials:
        """Training episodes: one for each condition."""
        if self._population * len(conditions) > _MAX_GAMES:
            raise ValueError(
                f"a population of {self._population:,} in {len(conditions):,} episodes each is "
                f"more than {_MAX_GAMES:,} episodes a generation: lower one of them"
            )
        return self._trials(conditions)

    def _trials(self, conditions: Sequence[Condition]) -> Trials:
        if self.envs is None:
            assert self.config is not None
            return CompiledTrials(self.config, conditions, self.steps, self.threads)
        from trainers.trials.stepped import SteppedTrials

        return SteppedTrials(self.envs, self.config, conditions, self.steps)

    def fixed_trials(self, purpose: Purpose, seed: int, conditions: Sequence[Condition]) -> Trials:
        """Episodes that serve a whole run."""
        trials = self._trials(conditions)
        trials.begin(derive_seeds(purpose, len(conditions), seed))
        return trials

    def close(self) -> None:
        if self.envs is not None and self._closes_envs:
            self.envs.close()
        elif self.envs is not None and self._disturbed:
            self.envs.reset(options={"disturbance": None})


def _vectorise(
    env: str | OwnEnv, settings: Mapping[str, Any], steps: int | None
) -> VectorEnv[Any, Any, Any]:
    if isinstance(env, VectorEnv):
        return env
    if isinstance(env, str):
        return _make(env, {**settings, "max_episode_steps": steps} if steps else settings)
    if isinstance(env, gym.Env):
        try:
            lanes = [copy.deepcopy(env) for _ in range(_LANES)]
        except TypeError as error:
            raise ValueError(
                f"the env cannot be copied ({error}): give a function that makes one"
            ) from None
    elif callable(env):
        lanes = [env() for _ in range(_LANES)]
        if not isinstance(lanes[0], gym.Env) or lanes[0].unwrapped is lanes[1].unwrapped:
            raise ValueError("the function given as env must return a new gymnasium.Env each time")
    else:
        raise ValueError(f"env must be an id, an env, a vector env or a function, not {env!r}")
    return SyncVectorEnv([iter(lanes).__next__] * _LANES)


def _make(env_id: str, settings: Mapping[str, Any]) -> VectorEnv[Any, Any, Any]:
    try:
        with gym.make(env_id, **settings) as one:
            spec = one.spec
        native = spec is not None and spec.vector_entry_point and not spec.additional_wrappers
        mode, lanes = ("vector_entry_point", _NATIVE_LANES) if native else ("sync", _LANES)
        return gym.make_vec(env_id, lanes, mode, **settings)
    except (gym.error.Error, ImportError, TypeError) as error:
        raise ValueError(f"cannot make the env {env_id!r}: {error}") from None


def _look_inside(envs: VectorEnv[Any, Any, Any]) -> tuple[Task | None, int | None]:
    """The config of the project's env under the wrappers, and the step limit, where known."""
    inner = envs.unwrapped
    if isinstance(inner, SyncVectorEnv | AsyncVectorEnv):
        has_config = inner.call("has_wrapper_attr", "task")[0]
        config, spec = has_config and inner.get_attr("task")[0], inner.get_attr("spec")[0]
        limit = spec and spec.max_episode_steps
    else:
        config, spec = getattr(inner, "task", None), inner.spec
        limit = spec and spec.kwargs.get("max_episode_steps", spec.max_episode_steps)
    return config if isinstance(config, Task) else None, None if limit == -1 else limit
