"""Three ways to run a batch of episodes. Each episode has an env, and runs to its own end."""

import json
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from gym_robust_nav._native import Array
from gym_robust_nav.envs.any_vector import reset_with
from gym_robust_nav.envs.single import RobotEnv
from gym_robust_nav.envs.vector import RobotVectorEnv
from gym_robust_nav.robustness.cases import Case
from gym_robust_nav.robustness.outside import layers
from gym_robust_nav.sim.simulation import Simulation
from gym_robust_nav.sim.state import FIRST_INFO

_ENVS_A_THREAD = 4_096  # Most are soon done, so a step is short beside waking a thread.
_MOST_SINGLE_ENVS = 64  # A user's env may be large.


class BareEnvs:
    """The fast path, for a task's env with no wrappers."""

    restarts = False  # Otherwise an env begins another episode, and must be measured before that.

    def __init__(self, case: Case, size: int, threads: int) -> None:
        self._case, self.size, self._threads = case, size, threads
        self.simulations: list[Simulation] = []

    def reset(self, seeds: Array) -> Any:
        case, size = self._case, len(seeds)
        if not self.simulations or self.simulations[0].size != size:
            threads = max(1, min(self._threads, size // _ENVS_A_THREAD))
            self.simulations = [Simulation(case.task, size, step_limit=case.steps, threads=threads)]
        observations = self.simulations[0].new_observations()
        self.simulations[0].reset(observations, None, seeds)
        return observations

    def step(self, actions: Any) -> tuple[Any, Array, bool]:
        """The observations and the rewards, and whether all the episodes are over."""
        [simulation] = self.simulations
        try:
            self._latest, done = simulation.step(actions)
        except ValueError:
            # What a policy makes of an episode that is over must not spoil the others.
            actions = np.array(actions)
            if actions.shape == simulation.actions.shape and actions.dtype.kind in "fiu":
                actions[self.done] = 0
            self._latest, done = simulation.step(actions)
        return self._latest.observations, self._latest.rewards, done == simulation.size

    @property
    def steps(self) -> Array:
        return self.simulations[0].each("steps")

    @property
    def done(self) -> Array:
        return self.simulations[0].each("done")

    def successes(self) -> Array | None:
        has_any = "is_success" in self._case.task.info_keys
        return self.simulations[0].each("success").astype(int) if has_any else None

    def final_info(self, episode: int) -> dict[str, Any]:
        """Of an episode that has just ended."""
        flags = self._latest.flags[FIRST_INFO:, episode].tolist()
        return dict(zip(self._case.task.info_keys, flags, strict=True))

    def drawn_faults(self) -> list[str]:
        [simulation], varies = self.simulations, any(f.is_drawn for f in self._case.task.faults)
        drawn = map(simulation.injector.drawn, range(simulation.size if varies else 1))
        return [*map(json.dumps, drawn)] * (1 if varies else simulation.size)

    def as_array(self, values: Any, name: str) -> Array:
        return np.asarray(values)

    def close(self) -> None:
        pass


class SingleEnvs:
    """Each episode has a new env, so that no wrapper remembers an earlier one."""

    restarts = False

    def __init__(self, case: Case, first: Any, size: int) -> None:
        self._case, self.size, self._envs = case, min(size, _MOST_SINGLE_ENVS), [first]
        self._spaces = {"observation": first.observation_space, "action": first.action_space}
        self._is_new = True

    def reset(self, seeds: Array) -> Any:
        assert self._case.make
        if not self._is_new:
            self.close()
        self._is_new = False
        self._envs += [self._case.make() for _ in seeds[len(self._envs) :]]
        if len({id(env.unwrapped) for env in self._envs}) < len(self._envs):
            raise ValueError("the function must make a new env each time that it is called")
        self._latest = [
            env.reset(seed=seed)[0] for env, seed in zip(self._envs, seeds.tolist(), strict=True)
        ]
        self._begin(self._envs, len(seeds))
        return self._observations()

    def step(self, actions: Any) -> tuple[Any, Array, bool]:
        chosen, rewards = self._checked(actions), np.zeros(len(self.done))
        for i in np.flatnonzero(~self.done).tolist():
            self._latest[i], rewards[i], terminated, truncated, self._infos[i] = self._envs[i].step(
                chosen[i]
            )
            self.steps[i] += 1
            self.done[i] = terminated or truncated or self.steps[i] >= self._case.steps
        return self._observations(), rewards, bool(self.done.all())

    def successes(self) -> Array:
        """They are NaN where the env did not say."""
        return np.array([info.get("is_success", np.nan) for info in self._infos], float)

    def final_info(self, episode: int) -> dict[str, Any]:
        return self._infos[episode]

    def drawn_faults(self) -> list[str]:
        return [json.dumps(_drawn(env)) for env in self._envs]

    def as_array(self, values: Any, name: str) -> Array:
        if (space := self._spaces[name]).shape is not None:
            return np.asarray(values)
        each = iterate(batch_space(space, len(self.done)), values)
        return np.array([gym.spaces.flatten(space, value) for value in each])

    def close(self) -> None:
        while self._envs:
            self._envs.pop().close()

    def _begin(self, envs: list[Any], size: int) -> None:
        ours = [
            env.unwrapped for env in envs if isinstance(env.unwrapped, RobotEnv | RobotVectorEnv)
        ]
        self.simulations = [env.simulation for env in ours]
        self.steps, self.done = np.zeros(size, int), np.zeros(size, bool)
        self._infos: list[dict[str, Any]] = [{}] * size
        self._actions = batch_space(self._spaces["action"], size)

    def _observations(self) -> Any:
        space = self._spaces["observation"]
        empty: Any = create_empty_array(space, len(self._latest))
        return concatenate(space, self._latest, empty)

    def _checked(self, actions: Any) -> Any:
        space = self._spaces["action"]
        if space.shape is None:
            return [*iterate(self._actions, actions)]
        actions = np.array(actions)
        if actions.shape != self._actions.shape or actions.dtype.kind not in "fiub":
            raise ValueError(
                f"actions must be numbers of the shape {self._actions.shape}, not {actions.shape}"
            )
        valid = np.isfinite(actions)
        if isinstance(space, gym.spaces.Discrete):
            valid = np.isin(actions, space.start + np.arange(space.n))
        valid = valid.reshape(len(valid), -1).all(axis=1)
        for lane in np.flatnonzero(~valid & ~self.done)[:1]:
            raise ValueError(f"the action of lane {lane} must be in {space}, not {actions[lane]}")
        actions[~valid] = getattr(space, "start", 0)
        return actions.astype(space.dtype)


class VectorEnvs(SingleEnvs):
    """A user's vector env, of whose sub-envs only the first episode after a reset counts."""

    restarts = True

    def __init__(self, case: Case, env: Any) -> None:
        self._case, self.size, self._envs = case, env.num_envs, [env]
        self._spaces = {
            "observation": env.single_observation_space,
            "action": env.single_action_space,
        }

    def reset(self, seeds: Array) -> Any:
        [env], used, seeds = self._envs, len(seeds), np.resize(seeds, self.size)
        observations = reset_with(env, seeds)
        self._parts = env.unwrapped.envs if isinstance(env.unwrapped, SyncVectorEnv) else []
        self._begin([env, *self._parts], self.size)
        self.done[used:] = True
        return observations

    def step(self, actions: Any) -> tuple[Any, Array, bool]:
        checked, live = self._checked(actions), ~self.done
        results = self._envs[0].step(actions if isinstance(checked, list) else checked)
        observations, rewards, terminated, truncated, info = results
        self.steps += live
        self.done = self.done | terminated | truncated | (self.steps >= self._case.steps)
        for i in np.flatnonzero(live & self.done).tolist():
            self._infos[i] = _info_of(info, i)
        return observations, np.where(live, rewards, 0).astype(float), bool(self.done.all())

    def drawn_faults(self) -> list[str]:
        lists = [each.drawn_faults for each in layers(self._envs[0]) if _draws(each)]
        lists += [[*map(_drawn, self._parts)]] * bool(self._parts)
        return [json.dumps([f for each in lists[::-1] for f in each[i]]) for i in range(self.size)]


def open_envs(case: Case, size: int, threads: int) -> BareEnvs | SingleEnvs:
    """They run at most `size` episodes at once, unless they are a vector env with more."""
    if case.make is None:
        return BareEnvs(case, size, threads)
    env = case.make()
    return VectorEnvs(case, env) if isinstance(env, VectorEnv) else SingleEnvs(case, env, size)


def _draws(layer: Any) -> bool:
    return hasattr(type(layer), "drawn_faults")


def _drawn(env: Any) -> list[dict[str, Any]]:
    return [
        fault for layer in [*layers(env)][::-1] if _draws(layer) for fault in layer.drawn_faults
    ]


def _info_of(info: dict[str, Any], env: int) -> dict[str, Any]:
    """One sub-env's part of a vector env's info."""
    keys = [
        key for key in info if key[0] != "_" and (f"_{key}" not in info or info[f"_{key}"][env])
    ]
    return {k: _info_of(info[k], env) if isinstance(info[k], dict) else info[k][env] for k in keys}
