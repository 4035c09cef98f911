"""`BreakSensors` for a Gymnasium env."""

from typing import Any, SupportsFloat

import gymnasium as gym

from gym_robust_nav.envs.keywords import Fixed
from gym_robust_nav.faults import Fault, Faults, read_faults
from gym_robust_nav.seeds import lane_seeds, reset_seed
from gym_robust_nav.settings import plain
from gym_robust_nav.wrappers.breaker import Breaker


class BreakSensors(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Gives any env what the keywords `faults` and `fault_info` give ours."""

    faults = Fixed[tuple[Fault, ...]]()

    def __init__(self, env: gym.Env[Any, Any], faults: Faults, fault_info: bool = False) -> None:
        self.faults = read_faults(faults)
        gym.utils.RecordConstructorArgs.__init__(
            self, faults=plain(self.faults), fault_info=fault_info
        )
        gym.Wrapper.__init__(self, env)
        spaces = (env.observation_space, env.action_space)
        task = getattr(env.unwrapped, "task", None)
        self._breaker = Breaker(*spaces, self.faults, 1, task, fault_info)
        self._fault_info, self._started = fault_info, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        with reset_seed(self.env, seed, self._started) as chosen:
            seeds = lane_seeds([chosen], 1)
            observation, info = self.env.reset(seed=seed, options=options)
        self._breaker.restart(seeds=seeds)
        self._started = True
        return self._corrupt(observation, info)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        if self._breaker.changes_actions:
            action = self._breaker.commands([action])[0]
        observation, reward, terminated, truncated, info = self.env.step(action)
        observation, info = self._corrupt(observation, info)
        return observation, reward, terminated, truncated, info

    @property
    def drawn_faults(self) -> list[dict[str, Any]]:
        """This episode's faults, with nothing left to chance. With its seed, they replay it."""
        return self._breaker.drawn(0)

    def _corrupt(self, observation: Any, info: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        broken = self._breaker.corrupt_one(observation)
        if self._fault_info:
            info = info | self._breaker.fault_info(observation, broken, info)
        return broken, info
