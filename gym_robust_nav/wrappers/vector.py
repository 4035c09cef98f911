"""`BreakSensors` for a Gymnasium vector env."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorWrapper
from gymnasium.vector.utils import create_empty_array

from gym_robust_nav._native import Array
from gym_robust_nav.envs.keywords import Fixed
from gym_robust_nav.faults import Fault, Faults, read_faults
from gym_robust_nav.seeds import lane_seeds, reset_seed
from gym_robust_nav.settings import plain
from gym_robust_nav.wrappers.breaker import Breaker


class BreakSensors(VectorWrapper, gym.utils.RecordConstructorArgs):
    """Breaks sensors in every lane, in any autoreset mode, final observations included."""

    faults = Fixed[tuple[Fault, ...]]()

    def __init__(self, env: gym.vector.VectorEnv[Any, Any, Any], faults: Faults) -> None:
        self.faults = read_faults(faults)
        gym.utils.RecordConstructorArgs.__init__(self, faults=plain(self.faults))
        VectorWrapper.__init__(self, env)
        self.autoreset_mode = autoreset_mode_of(env)
        space = env.single_observation_space
        self._breaker = Breaker(space, self.faults, env.num_envs)
        # What a masked reset returns for the other lanes.
        self._latest: Any = create_empty_array(space, env.num_envs)
        self._ended = np.zeros(0, np.intp)  # the lanes that the next step resets
        self._started = False

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        with reset_seed(self.env, seed, self._started) as chosen:
            seeds = lane_seeds(chosen, self.num_envs)
            # Gymnasium's own vector envs pop the mask from the dict that they are given.
            observations, info = self.env.reset(seed=seed, options=options and dict(options))
        mask, self._started = (options or {}).get("reset_mask"), True
        lanes = self._breaker.lanes if mask is None else np.flatnonzero(mask)
        self._breaker.restart(lanes, seeds)
        self._ended = np.setdiff1d(self._ended, lanes)
        self._latest[lanes] = self._breaker.corrupt(observations[lanes], lanes)
        return self._latest.copy(), info

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        restarted = ended = np.logical_or(terminated, truncated).nonzero()[0]
        if self.autoreset_mode is not AutoresetMode.SAME_STEP:
            restarted, self._ended = self._ended, ended
        elif len(ended):
            info = {**info, "final_obs": self._corrupt_final(info["final_obs"], ended)}
        if len(restarted):
            self._breaker.restart(restarted)
        observations = self._breaker.corrupt(observations, self._breaker.lanes)
        self._latest[:] = observations
        return observations, rewards, terminated, truncated, info

    def _corrupt_final(self, final: Array, lanes: Array) -> Array:
        final = final.copy()
        rows = self._breaker.corrupt(list(final[lanes]), lanes)
        for lane, row in zip(lanes.tolist(), rows, strict=True):
            final[lane] = row
        return final


def autoreset_mode_of(env: gym.vector.VectorEnv[Any, Any, Any]) -> AutoresetMode:
    """The attribute comes first: some versions of `SyncVectorEnv` share their metadata."""
    declared = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
    return AutoresetMode(getattr(env.unwrapped, "autoreset_mode", declared))
