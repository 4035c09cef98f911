"""The env that a run trains on: one of the project's by name, or anybody's."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import gymnasium as gym
from gymnasium.vector import SyncVectorEnv, VectorEnv

from gym_robust_nav.envs.config import CONFIGS, WorldConfig
from gym_robust_nav.seeds import Purpose, derive_seeds
from trainers.trials.compiled import CompiledTrials
from trainers.trials.protocol import Condition, Trials

OwnEnv: TypeAlias = gym.Env[Any, Any] | VectorEnv[Any, Any, Any] | Callable[[], gym.Env[Any, Any]]

_LANES = 32  # of an env that is stepped in Python; a lane that has ended still costs its steps
_NATIVE_LANES = 512
_STEPS = 1_000  # for an env with no limit of its own


class Testbed:
    """Only a bare id of the project's takes the compiled path, so no wrapper is ever skipped."""

    def __init__(
        self, env: str | OwnEnv, settings: Mapping[str, Any], steps: int | None, threads: int
    ) -> None:
        self.threads = threads
        self.envs: VectorEnv[Any, Any, Any] | None = None
        self._closes_envs = not isinstance(env, VectorEnv)
        self.config: WorldConfig | None
        if isinstance(env, str) and env in CONFIGS:
            self.config = CONFIGS[env].from_dict(settings)
            self.observation_space: gym.Space[Any] = self.config.observation_space()
            self.action_space = self.config.action_space()
            limit = gym.spec(env).max_episode_steps
        else:
            self.envs = _vectorise(env, settings)
            self.observation_space = self.envs.single_observation_space
            self.action_space = self.envs.single_action_space
            inner = self.envs.unwrapped
            one: Any = inner.envs[0] if isinstance(inner, SyncVectorEnv) else inner
            config = getattr(one.unwrapped, "config", None)
            self.config = config if isinstance(config, WorldConfig) else None
            limit = one.spec and one.spec.kwargs.get(
                "max_episode_steps", one.spec.max_episode_steps
            )
        self.steps: int = steps or limit or _STEPS
        space = self.observation_space
        if not isinstance(space, gym.spaces.Box) or len(space.shape) != 1:
            raise ValueError(f"training needs a flat Box observation, not {space}")

    def trials(self, conditions: Sequence[Condition]) -> Trials:
        """One episode for each condition."""
        if self.envs is None:
            assert self.config is not None
            return CompiledTrials(self.config, conditions, self.steps, self.threads)
        from trainers.trials.stepped import SteppedTrials

        return SteppedTrials(self.envs, self.config, conditions, self.steps)

    def fixed_trials(self, purpose: Purpose, seed: int, conditions: Sequence[Condition]) -> Trials:
        """Episodes that serve a whole run."""
        trials = self.trials(conditions)
        trials.begin(derive_seeds(purpose, len(conditions), seed))
        return trials

    def close(self) -> None:
        if self.envs is not None and self._closes_envs:
            self.envs.close()


def _vectorise(env: str | OwnEnv, settings: Mapping[str, Any]) -> VectorEnv[Any, Any, Any]:
    if isinstance(env, VectorEnv):
        return env
    if isinstance(env, gym.Env):
        return SyncVectorEnv([lambda: copy.deepcopy(env)] * _LANES)
    if callable(env):
        return SyncVectorEnv([env] * _LANES)
    if not isinstance(env, str):
        raise ValueError(f"env must be an id, an env, a vector env or a function, not {env!r}")
    try:
        one = gym.make(env, **settings)
    except (gym.error.Error, ImportError, TypeError) as error:
        raise ValueError(f"cannot make the env {env!r}: {error}") from None
    one.close()
    native = one.spec is not None and one.spec.vector_entry_point is not None
    return gym.make_vec(env, _NATIVE_LANES if native else _LANES, **settings)
