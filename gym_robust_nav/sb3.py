"""Stable-Baselines3 `VecEnv`s over the native vector envs and the multi-robot envs."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv

from gym_robust_nav._native import Array
from gym_robust_nav.envs.any_vector import autoreset_mode_of
from gym_robust_nav.settings import whole_number
from gym_robust_nav.sim.simulation import MAX_ENVS

Infos = list[dict[str, Any]]
_FINALS = ("final_obs", "final_info")


def make_vec_env(
    env_id: str, n_envs: int = 1, seed: int | None = None, **env_kwargs: Any
) -> "GymnasiumVecEnv":
    """`n_envs` lanes of the native vector env, which takes `env_kwargs`."""
    lanes = gym.make_vec(
        env_id, n_envs, "vector_entry_point", autoreset_mode=AutoresetMode.SAME_STEP, **env_kwargs
    )
    return GymnasiumVecEnv(lanes, seed)


def make_shared_vec_env(
    env_id: str, n_worlds: int = 1, seed: int | None = None, **env_kwargs: Any
) -> "SharedPolicyVecEnv":
    """`n_worlds` multi-robot envs of a task, in which one policy drives every robot."""
    from gym_robust_nav.multi_agent import parallel_env

    count = whole_number("n_worlds", n_worlds, 1, MAX_ENVS)
    return SharedPolicyVecEnv([parallel_env(env_id, **env_kwargs) for _ in range(count)], seed)


class _Adapter(VecEnv):  # type: ignore[misc]
    """Keeps episode statistics as a `Monitor` would. `owners` has the env behind each slot."""

    def __init__(self, owners: Sequence[Any], spaces: tuple[Any, Any], seed: int | None) -> None:
        self._owners = owners
        super().__init__(len(owners), *spaces)
        self.metadata["render_fps"] = owners[0].metadata.get("render_fps", 30)
        self._returns, self._lengths = np.zeros(len(owners)), np.zeros(len(owners), int)
        self._began = time.time()
        if seed is not None:
            self.seed(seed)

    def reset(self) -> Array:
        observations = self._reset()
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def close(self) -> None:
        for env in dict.fromkeys(self._owners):
            env.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(holder, attr_name) for holder in self._holders(attr_name, indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        """Sets it on the env or wrapper that has it. A new name would do nothing, and raises."""
        for holder in self._holders_of_only(attr_name, indices):
            setattr(holder, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any
    ) -> list[Any]:
        """Slots that share an env share one call."""
        results = {
            id(holder): getattr(holder, method_name)(*args, **kwargs)
            for holder in self._holders_of_only(method_name, indices)
        }
        return [results[id(holder)] for holder in self._holders(method_name, indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._owners_of(indices)]

    def _reset(self) -> Array:
        raise NotImplementedError

    def _owners_of(self, indices: Any) -> list[Any]:
        return [self._owners[slot] for slot in self._get_indices(indices)]

    def _layers_of(self, slot: int) -> list[Any]:
        return _layers(self._owners[slot])

    def _holders(self, name: str, indices: Any) -> list[Any]:
        """For each slot, the outermost wrapper or env that has an attribute."""
        holders = []
        for slot in self._get_indices(indices):
            found = [layer for layer in self._layers_of(slot) if _defines(layer, name)]
            if not found:
                raise AttributeError(f"neither the env nor its wrappers have an attribute {name!r}")
            holders.append(found[0])
        return holders

    def _holders_of_only(self, name: str, indices: Any) -> list[Any]:
        """The distinct holders for some slots, none of which may serve another slot as well."""
        slots = [slot % self.num_envs for slot in self._get_indices(indices)]
        holders = {id(holder): holder for holder in self._holders(name, indices)}
        for slot in sorted(set(range(self.num_envs)) - set(slots)):
            if any(id(layer) in holders for layer in self._layers_of(slot)):
                raise ValueError(
                    f"{name} would reach slot {slot} too, which shares its env with those given: "
                    "leave indices out, or give each slot its own options with set_options"
                )
        return list(holders.values())

    def _ending(self, slot: int, observation: Array, terminated: bool) -> dict[str, Any]:
        """What SB3 wants to know at the end of an episode."""
        episode = {
            "r": float(self._returns[slot]),
            "l": int(self._lengths[slot]),
            "t": time.time() - self._began,
        }
        self._returns[slot] = self._lengths[slot] = 0
        return {
            "episode": episode,
            "terminal_observation": observation,
            "TimeLimit.truncated": not terminated,
        }


class GymnasiumVecEnv(_Adapter):
    """A Gymnasium vector env in same-step mode, wrapped or not, as SB3 takes it."""

    def __init__(self, env: gym.vector.VectorEnv[Any, Any, Any], seed: int | None = None) -> None:
        if autoreset_mode_of(env) is not AutoresetMode.SAME_STEP:
            raise ValueError('Stable-Baselines3 needs a vector env with autoreset_mode="SameStep"')
        self.env = env
        spaces = env.single_observation_space, env.single_action_space
        super().__init__([env] * env.num_envs, spaces, seed)

    def step_wait(self) -> tuple[Array, Array, Array, Infos]:
        observations, rewards, terminated, truncated, info = self.env.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        dones = terminated | truncated
        ended = dones.nonzero()[0]
        infos = _by_lane({k: v for k, v in info.items() if k not in _FINALS}, self.num_envs)
        finals = _by_lane(_of_lanes(info["final_info"], ended), len(ended)) if len(ended) else []
        for lane, final in zip(ended.tolist(), finals, strict=True):
            self.reset_infos[lane] = infos[lane]
            infos[lane] = final | self._ending(lane, info["final_obs"][lane], terminated[lane])
        return observations, rewards.astype(np.float32), dones, infos

    def get_images(self) -> Sequence[Any]:
        return self.env.render() or [None] * self.num_envs

    def _layers_of(self, slot: int) -> list[Any]:
        *wrappers, inner = _layers(self.env)
        lane = _layers(inner.envs[slot]) if isinstance(inner, SyncVectorEnv) else []
        return [*wrappers, *lane, inner]

    def _reset(self) -> Array:
        seeds = self._seeds if any(seed is not None for seed in self._seeds) else None
        first = self._options[0]
        alike = all(options is first or not (options or first) for options in self._options)
        observations, info = self.env.reset(seed=seeds, options=first if alike else None)
        self.reset_infos = _by_lane(info, self.num_envs)
        for lane in () if alike else range(self.num_envs):
            options = {**self._options[lane], "reset_mask": np.arange(self.num_envs) == lane}
            observations, _ = self.env.reset(seed=seeds, options=options)
        return np.asarray(observations)


class SharedPolicyVecEnv(_Adapter):
    """PettingZoo parallel envs whose agents are alike, with a slot for each agent.

    An agent that leaves early begins another episode in the same world, through `env.restart`.
    The world is reset when all its agents end at once, or after `max_cycles` steps. With
    `end_together`, it is reset as soon as one agent leaves, and the others are truncated.
    """

    def __init__(
        self, envs: Sequence[Any], seed: int | None = None, *, end_together: bool = False
    ) -> None:
        self.envs, self._end_together = list(envs), end_together
        owners: list[Any] = []
        self._slots = []  # for each env, by agent
        for env in self.envs:
            self._slots.append(
                {name: len(owners) + i for i, name in enumerate(env.possible_agents)}
            )
            owners += [env] * len(env.possible_agents)
        spaces = [
            (env.observation_space(agent), env.action_space(agent))
            for env in self.envs
            for agent in env.possible_agents
        ]
        if not spaces or any(pair != spaces[0] for pair in spaces):
            raise ValueError("a shared policy needs one or more agents, all with the same spaces")
        self._ages = [0] * len(self.envs)  # each world's steps since its reset
        self._restarted: set[int] = set()  # the slots that are past their world's first episode
        super().__init__(owners, spaces[0], seed)

    def step_wait(self) -> tuple[Array, Array, Array, Infos]:
        observations, dones = self._new_observations(), np.zeros(self.num_envs, bool)
        rewards = np.zeros(self.num_envs, np.float32)
        infos: Infos = [{} for _ in range(self.num_envs)]
        for world, (env, slots) in enumerate(zip(self.envs, self._slots, strict=True)):
            actions = {agent: self._actions[slot] for agent, slot in slots.items()}
            seen, earned, terminated, truncated, told = env.step(actions)
            self._ages[world] += 1
            left = []
            for agent, slot in slots.items():
                observations[slot], rewards[slot] = seen[agent], earned[agent]
                infos[slot] = told[agent]
                self._returns[slot] += earned[agent]
                self._lengths[slot] += 1
                if terminated[agent] or truncated[agent]:
                    left.append(agent)
            is_over = len(left) >= (1 if self._end_together else len(slots))
            is_over = is_over or self._is_out_of_time(world)
            for agent in slots if is_over else left:
                slot = slots[agent]
                dones[slot] = True
                infos[slot] = told[agent] | self._ending(slot, seen[agent], terminated[agent])
                if slot in self._restarted or agent not in left:
                    # It had less than the full time, so its outcome would bias the success rate.
                    infos[slot].pop("is_success", None)
                if not is_over:
                    observations[slot], self.reset_infos[slot] = _restart(env, agent)
                    self._restarted.add(slot)
            if is_over:
                self._reset_world(world, observations)
        return observations, rewards, dones, infos

    def get_images(self) -> Sequence[Any]:
        return [env.render() for env in self.envs]

    def _reset(self) -> Array:
        observations = self._new_observations()
        for world, slots in enumerate(self._slots):
            first = min(slots.values())
            self._reset_world(world, observations, self._seeds[first], self._options[first])
        return observations

    def _reset_world(
        self, world: int, observations: Array, seed: int | None = None, options: Any = None
    ) -> None:
        seen, told = self.envs[world].reset(seed=seed, options=options)
        for agent, slot in self._slots[world].items():
            if agent not in self.envs[world].agents:
                raise ValueError(f"{agent} is absent at the reset, and SB3 cannot pause a slot")
            observations[slot], self.reset_infos[slot] = seen[agent], told[agent]
            self._restarted.discard(slot)
        self._ages[world] = 0

    def _is_out_of_time(self, world: int) -> bool:
        """An env counts a restarted agent's steps from 0, so it would never end by itself."""
        if not self._restarted or self._restarted.isdisjoint(self._slots[world].values()):
            return False
        limit = getattr(self.envs[world], "max_cycles", None)
        return limit is not None and self._ages[world] >= limit

    def _new_observations(self) -> Array:
        space = self.observation_space
        return np.zeros((self.num_envs, *space.shape), space.dtype)


def _layers(env: Any) -> list[Any]:
    """The wrappers round an env, from the outermost, and then the env."""
    inner = vars(env).get("env", vars(env).get("aec_env"))  # PettingZoo's converters use the second
    return [env] if inner is None else [env, *_layers(inner)]


def _defines(layer: Any, name: str) -> bool:
    """Unlike `hasattr`, this is false for what a wrapper only reads from the env inside it."""
    return name in vars(layer) or any(name in vars(kind) for kind in type(layer).__mro__)


def _restart(env: Any, agent: Any) -> tuple[Any, Any]:
    for layer in _layers(env):
        if not _defines(layer, "restart"):
            raise ValueError(
                f"{agent} left before its world ended, and SB3 cannot pause a slot: give "
                f"{type(layer).__name__} a method restart(agent) that returns (observation, info), "
                "or pass end_together=True to truncate the other agents' episodes"
            )
    observation, info = env.restart(agent)
    return observation, info


def _by_lane(info: dict[str, Any], lanes: int) -> Infos:
    """A vector env's dict of arrays and masks, as a dict for each lane."""
    infos: Infos = []
    for key, values in info.items():
        if key.startswith("_"):
            continue
        mask = info.get("_" + key)
        if isinstance(values, dict):
            values = _by_lane(values, lanes)
        elif values.ndim == 1:
            values = values.tolist()
        if not infos and (mask is None or mask.all()):
            infos = [{key: value} for value in values]  # twice as quick as filling empty dicts
            continue
        infos = infos or [{} for _ in range(lanes)]
        for lane in range(lanes) if mask is None else mask.nonzero()[0].tolist():
            infos[lane][key] = values[lane]
    return infos or [{} for _ in range(lanes)]


def _of_lanes(info: dict[str, Any], lanes: Array) -> dict[str, Any]:
    """The same dict of arrays, for some of the lanes."""
    return {
        key: _of_lanes(values, lanes) if isinstance(values, dict) else values[lanes]
        for key, values in info.items()
    }
