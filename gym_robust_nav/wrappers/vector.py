"""`BreakSensors` for a Gymnasium vector env."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorWrapper
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from gym_robust_nav._native import Array
from gym_robust_nav.envs.any_vector import autoreset_mode_of, task_of
from gym_robust_nav.envs.keywords import Fixed
from gym_robust_nav.faults import Fault, Faults, read_faults
from gym_robust_nav.seeds import lane_seeds, reset_seed
from gym_robust_nav.settings import plain
from gym_robust_nav.wrappers.breaker import Breaker

Info = dict[str, Any]


class BreakSensors(VectorWrapper, gym.utils.RecordConstructorArgs):
    """Breaks every lane, in any autoreset mode, final observations included."""

    faults = Fixed[tuple[Fault, ...]]()

    def __init__(
        self, env: gym.vector.VectorEnv[Any, Any, Any], faults: Faults, fault_info: bool = False
    ) -> None:
        self.faults = read_faults(faults)
        gym.utils.RecordConstructorArgs.__init__(
            self, faults=plain(self.faults), fault_info=fault_info
        )
        VectorWrapper.__init__(self, env)
        self.autoreset_mode = autoreset_mode_of(env)
        spaces = env.single_observation_space, env.single_action_space
        self._breaker = Breaker(*spaces, self.faults, env.num_envs, task_of(env), fault_info)
        self._fault_info = fault_info
        self._latest: Any = None  # A masked reset returns these observations for the other envs.
        self._ended = np.zeros(0, np.intp)  # The next step resets these envs.
        self._started = False

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        with reset_seed(self.env, seed, self._started) as chosen:
            seeds = lane_seeds(chosen, self.num_envs)
            # Gymnasium's own vector envs pop the mask from the dict that they are given.
            observations, info = self.env.reset(seed=seed, options=options and dict(options))
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        self._breaker.restart(np.flatnonzero(mask), seeds)
        self._ended, self._started = self._ended[~mask[self._ended]], True
        observations, info = self._corrupt(observations, info, mask)
        if self._breaker.has_sensors:
            if self._latest is not None:
                observations[~mask] = self._latest[~mask]
            self._latest = observations.copy()
        return observations, info

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, Info]:
        if self._breaker.changes_actions:
            actions = self._commands(actions)
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        done = np.logical_or(terminated, truncated)
        restarted = ended = done.nonzero()[0]
        if self.autoreset_mode is not AutoresetMode.SAME_STEP:
            restarted, self._ended = self._ended, ended
        elif len(ended) and self._breaker.has_sensors:
            info = self._corrupt_final(observations, info, done)
        if len(restarted):
            self._breaker.restart(restarted)
        observations, info = self._corrupt(observations, info)
        if self._breaker.has_sensors:
            self._latest = observations.copy()
        return observations, rewards, terminated, truncated, info

    @property
    def drawn_faults(self) -> list[list[dict[str, Any]]]:
        """Each lane's faults in its present episode, with nothing left to chance."""
        return [self._breaker.drawn(env) for env in range(self.num_envs)]

    def _commands(self, actions: Any) -> Any:
        space = self.single_action_space
        if isinstance(space, gym.spaces.Box | gym.spaces.Discrete):
            return self._breaker.commands(actions)
        commands = self._breaker.commands([*iterate(self.action_space, actions)])
        batch: Any = create_empty_array(space, self.num_envs)
        return concatenate(space, commands, batch)

    def _corrupt(self, observations: Any, info: Info, due: Array | None = None) -> tuple[Any, Info]:
        broken = self._breaker.corrupt(observations, due)
        if self._fault_info:
            info, due = dict(info), np.ones(self.num_envs, bool) if due is None else due
            for key, rows in self._breaker.fault_info(observations, broken, info).items():
                rows[~due] = 0
                info[key], info[f"_{key}"] = rows, due.copy()
        return broken, info

    def _corrupt_final(self, observations: Array, info: Info, done: Array) -> Info:
        final, rows = info["final_obs"].copy(), np.array(observations)
        rows[done] = list(final[done])
        rows, final_info = self._corrupt(rows, info["final_info"], done)
        for env, row in zip(np.flatnonzero(done).tolist(), rows[done], strict=True):
            final[env] = row
        return {**info, "final_obs": final, "final_info": final_info}
