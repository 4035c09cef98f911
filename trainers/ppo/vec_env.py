"""A vector env as PPO sees it: features, held actions, and no Python loop over sub-envs."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv

from gym_robust_nav._native import Array, kernel
from gym_robust_nav.envs.any_vector import Envs, autoreset_mode_of, reset_with
from trainers.neural.controller import observe
from trainers.neural.network import Network


class FeatureVecEnv(VecEnv):  # type: ignore[misc]
    """Its statistics count only each sub-env's first episode, so short ones have no more weight."""

    render_mode = None

    def __init__(self, envs: Envs, network: Network, action_repeat: int) -> None:
        self._envs, self._repeat = envs, action_repeat
        self.use_inputs_of(network)
        size = network.inputs.size
        self._memory = np.zeros((envs.num_envs, network.controller().memory_size), np.float32)
        self._features = self._memory[:, :size]
        self._mode, actions = autoreset_mode_of(envs), envs.single_action_space
        self._first_action = actions.start if isinstance(actions, spaces.Discrete) else 0
        if isinstance(actions, spaces.Discrete):
            actions = spaces.Discrete(actions.n)
        super().__init__(envs.num_envs, spaces.Box(-np.inf, np.inf, (size,)), actions)
        self.episode_seeds = np.zeros(envs.num_envs, np.uint64)  # The next reset uses these.

    def use_inputs_of(self, network: Network) -> None:
        self._params = network.controller().params

    def reset(self) -> Array:
        count = self.num_envs
        self.returns, self.successes = np.zeros(count), np.zeros(count, bool)
        self._counted, self._waiting = np.ones(count, bool), np.zeros(count, bool)
        self._observe(reset_with(self._envs, self.episode_seeds), np.ones(count, bool))
        self._latest = self._features.copy()
        return self._latest

    def step_async(self, actions: Array) -> None:
        self._actions = actions + self._first_action

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        totals, dones = np.zeros(self.num_envs), np.zeros(self.num_envs, bool)
        infos: list[dict[str, Any]] = [{}] * self.num_envs
        for _ in range(self._repeat):
            rewards, terminated, ended = self._step()
            np.add(totals, rewards, out=totals, where=~dones)
            for env in np.flatnonzero(ended & ~(terminated | dones)):
                # The last features stand in for the final ones, which not every env gives.
                infos[env] = {
                    "TimeLimit.truncated": True,
                    "terminal_observation": self._latest[env],
                }
            dones |= ended
        self._latest = self._features.copy()
        if not math.isfinite(totals.sum() + self._latest.sum()):
            raise ValueError("the env returned a reward or an observation that is NaN or infinite")
        # A sub-env that spends its next step on a reset must not teach the value of a real state.
        self._latest[self._waiting] = 0
        return self._latest, totals, dones, infos

    def _step(self) -> tuple[Array, Array, Array]:
        observations, rewards, terminated, truncated, info = self._envs.step(self._actions)
        fresh = ended = np.logical_or(terminated, truncated)
        np.add(self.returns, rewards, out=self.returns, where=self._counted)
        for report in info, info.get("final_info", {}):
            if "is_success" in report:
                self.successes |= self._counted & np.asarray(report["is_success"], bool)
        self._counted &= ~ended
        if self._mode is AutoresetMode.NEXT_STEP:
            fresh, self._waiting = self._waiting, ended
        elif self._mode is AutoresetMode.DISABLED and ended.any():
            starts, _ = self._envs.reset(options={"reset_mask": ended})
            observations = np.where(ended[:, None], starts, observations)
        self._observe(observations, fresh)
        return rewards, terminated, ended

    def _observe(self, observations: Any, fresh: Array) -> None:
        observations = np.require(observations, np.float32, ["C", "A", "W"])
        if observations.shape != (self.num_envs, len(self._params.scale)):
            raise ValueError(f"the env's observations have the wrong shape, {observations.shape}")
        _observe_all(self._params, observations, self._memory, fresh)

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * self.num_envs

    def _unused(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError

    close = set_attr = env_method = env_is_wrapped = _unused


@kernel
def _observe_all(params: Any, observations: Array, memory: Array, fresh: Array) -> None:
    for env in range(len(memory)):
        if fresh[env]:
            memory[env] = 0
        observe(params, observations[env], memory[env], fresh[env])
