"""The env that a run trains on: a registered task by its id, or anybody's."""

import copy
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeAlias

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

from gym_robust_nav.envs.any_vector import Envs, task_of
from gym_robust_nav.faults.injector import channels_of
from gym_robust_nav.robustness.search.changes import keywords_for
from gym_robust_nav.seeds import Purpose
from gym_robust_nav.task import TASKS, Task
from gym_robust_nav.wrappers.vector import BreakSensors
from trainers.fitness import CompiledEvaluator, Evaluator, Interface, Setup, SteppedEvaluator
from trainers.found_worlds import ONE_IN, MixedEnvs, MixedEvaluator

OwnEnv: TypeAlias = gym.Env[Any, Any] | Envs | Callable[[], gym.Env[Any, Any]]

_COPIES = 32  # An env that is stepped in Python still costs its steps once its episode has ended.
_NATIVE_COPIES = 512
_STEPS = 1_000  # This is the limit of an env that has none.
_MAX_EPISODES = 10_000_000  # Each episode of a generation has a row in memory.


class TrainingEnv:
    """Only a task's bare id takes the compiled path, so no wrapper is ever skipped."""

    def __init__(
        self,
        env: str | OwnEnv,
        keywords: Mapping[str, Any],
        step_limit: int | None = None,
        threads: int = 1,
        seed: int = 0,
    ) -> None:
        self.threads, self._seed = threads, seed
        self.envs: Envs | None = None  # It is None on the compiled path.
        self.task: Task | None  # In a user's env, it is the one under the wrappers, if any.
        self._evaluators: list[Evaluator] = []
        self.stepped = 0  # A trainer that steps a vector env itself counts those steps here.
        self._closes_envs = not isinstance(env, VectorEnv)
        self._to_restore: dict[str, Any] = {}  # These reset options undo ours in a user's env.
        self._found_worlds: Sequence[Any] = ()
        if isinstance(env, str) and env in TASKS:
            self.task, limit = TASKS[env].from_dict(keywords), gym.spec(env).max_episode_steps
            self.observation_space: Any = self.task.observation_space()
            self.action_space: Any = self.task.action_space()
        else:
            self.envs = _vectorise(env, keywords, step_limit)
            self.observation_space = self.envs.single_observation_space
            self.action_space = self.envs.single_action_space
            self.task, limit = task_of(self.envs), _step_limit_of(self.envs)
        self.step_limit: int = step_limit or limit or _STEPS
        self._own_envs, self._own_faults = self.envs, self.task.faults if self.task else ()
        space = self.observation_space
        if not isinstance(space, gym.spaces.Box) or len(space.shape) != 1:
            self.close()
            raise ValueError(f"training needs a flat Box observation, not {space}")

    @property
    def interface(self) -> Interface:
        actions = self.action_space
        discrete = isinstance(actions, gym.spaces.Discrete)
        if not (discrete or (isinstance(actions, gym.spaces.Box) and len(actions.shape) == 1)):
            raise ValueError(f"a controller needs Discrete actions or a flat Box, not {actions}")
        idle = channels_of(actions, actions.start if discrete else None).idle
        return Interface(self.observation_space.shape[0], tuple(idle.tolist()), discrete)

    @property
    def simulated(self) -> int:
        """How many steps have been simulated in it."""
        return self.stepped + sum(evaluator.simulated for evaluator in self._evaluators)

    def ray_values(self) -> tuple[int, int]:
        """The first and the end index of the rays' readings in the observation."""
        task = self.task
        if not (
            task and (rays := task.rays()) and self.observation_space == task.observation_space()
        ):
            raise ValueError("inverse_ranges needs a task with rays, and its own observation")
        return task.first_ray, task.first_ray + np.size(rays.angles)

    def evaluator(
        self,
        episodes: int | Sequence[Setup],
        population: int = 1,
        purpose: Purpose = Purpose.TRAINING,
    ) -> Evaluator:
        """So many episodes, or one for each setup, for a population of this size to play."""
        setups = [Setup()] * episodes if isinstance(episodes, int) else episodes
        if population * len(setups) > _MAX_EPISODES:
            raise ValueError(
                f"a population of {population:,} in {len(setups):,} episodes each is "
                f"more than {_MAX_EPISODES:,} episodes a generation: lower one of them"
            )
        shared = setups, self.interface, purpose, self._seed
        made: Evaluator
        if self.envs is None:
            limits = self.step_limit, self.threads
            own, *found = (CompiledEvaluator(t, *limits, *shared) for t in self._tasks(purpose))
            made = MixedEvaluator(own, found[0], *shared) if found else own
        else:
            envs = self.vector_env(1, purpose)
            made = SteppedEvaluator(envs, self.task, self.step_limit, *shared)
        made.draw()
        self._evaluators.append(made)
        return made

    def vector_env(self, count: int, purpose: Purpose = Purpose.TRAINING, **options: Any) -> Envs:
        """A user's own vector env, whatever its size, or else a new one of the task."""
        if self.envs is not None and self._own_envs is not None:
            return self._own_envs if purpose is Purpose.HELD_OUT else self.envs

        def make(task: Task, size: int) -> Envs:
            spec, keywords = gym.spec(task.env_id), vars(task) | options
            return gym.make_vec(spec, size, max_episode_steps=self.step_limit, **keywords)

        own, *found = self._tasks(purpose)
        if found and (share := count // ONE_IN):
            return MixedEnvs(make(own, count - share), make(found[0], share))
        return make(own, count)

    def add_findings(self, faults: Sequence[Any], worlds: Sequence[Any]) -> None:
        """Train on those of a stress search too. Only the compiled path can take its worlds."""
        self._found_worlds = worlds
        if faults and self.task:
            self.task = dataclasses.replace(self.task, faults=[*self.task.faults, *faults])
            if self.envs:
                self._set_option("faults", self.task.faults, self._own_faults)
        elif faults and self.envs:
            self.envs = BreakSensors(self.envs, faults)

    def with_keywords(self, **keywords: Any) -> Self:
        """The same env with some keywords changed. It must be on the compiled path."""
        assert self.task is not None and self.envs is None
        changed = copy.copy(self)
        changed.task = dataclasses.replace(self.task, **keywords)
        return changed

    def disturb(self, disturbance: float | None) -> None:
        """Give a user's env a preset's disturbance until `close`, unless it was made with one."""
        task = self.task
        if disturbance and self.envs and task and task.disturbance is None and task.can_move():
            self._set_option("disturbance", disturbance, None)
            self.task = dataclasses.replace(task, disturbance=disturbance)

    def close(self) -> None:
        if self.envs is not None and self._closes_envs:
            self.envs.close()
        elif self.envs is not None and self._to_restore:
            self.envs.reset(options=self._to_restore)

    def _set_option(self, name: str, value: Any, before: Any) -> None:
        assert self.envs is not None
        self.envs.reset(options={name: value})
        self._to_restore[name] = before

    def _tasks(self, purpose: Purpose) -> list[Task]:
        """The task, and then any with found worlds. Held-out episodes have no findings."""
        task = self.task
        assert task is not None
        if purpose is Purpose.HELD_OUT:
            return [dataclasses.replace(task, faults=self._own_faults)]
        if not self._found_worlds:
            return [task]
        return [task, dataclasses.replace(task, **keywords_for(task, self._found_worlds))]


def _vectorise(env: str | OwnEnv, keywords: Mapping[str, Any], steps: int | None) -> Envs:
    if isinstance(env, VectorEnv):
        return env
    if isinstance(env, str):
        return _make(env, {**keywords, "max_episode_steps": steps} if steps else keywords)
    if isinstance(env, gym.Env):
        try:
            copies = [copy.deepcopy(env) for _ in range(_COPIES)]
        except TypeError as error:
            raise ValueError(
                f"the env cannot be copied ({error}): give a function that makes one"
            ) from None
    elif callable(env):
        copies = [env() for _ in range(_COPIES)]
        if not isinstance(copies[0], gym.Env) or copies[0].unwrapped is copies[1].unwrapped:
            raise ValueError("the function given as env must return a new gymnasium.Env each time")
    else:
        raise ValueError(f"env must be an id, an env, a vector env or a function, not {env!r}")
    return SyncVectorEnv([iter(copies).__next__] * _COPIES)


def _make(env_id: str, keywords: Mapping[str, Any]) -> Envs:
    try:
        with gym.make(env_id, **keywords) as one:
            spec = one.spec
        native = spec is not None and spec.vector_entry_point and not spec.additional_wrappers
        mode, copies = ("vector_entry_point", _NATIVE_COPIES) if native else ("sync", _COPIES)
        return gym.make_vec(env_id, copies, mode, **keywords)
    except (gym.error.Error, ImportError, TypeError) as error:
        raise ValueError(f"cannot make the env {env_id!r}: {error}") from None


def _step_limit_of(envs: Envs) -> int | None:
    inner = envs.unwrapped
    if isinstance(inner, SyncVectorEnv | AsyncVectorEnv):
        spec = inner.get_attr("spec")[0]
        limit = spec and spec.max_episode_steps
    else:
        spec = inner.spec
        limit = spec and spec.kwargs.get("max_episode_steps", spec.max_episode_steps)
    return None if limit == -1 else limit
