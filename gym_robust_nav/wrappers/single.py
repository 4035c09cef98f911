"""`BreakSensors` for a Gymnasium env."""

from typing import Any, SupportsFloat

import gymnasium as gym

from gym_robust_nav._native import Array
from gym_robust_nav.envs.keywords import Fixed
from gym_robust_nav.faults import Fault, Faults, read_faults
from gym_robust_nav.seeds import lane_seeds, reset_seed
from gym_robust_nav.settings import plain
from gym_robust_nav.wrappers.breaker import Breaker


class BreakSensors(gym.Wrapper[Array, Any, Array, Any], gym.utils.RecordConstructorArgs):
    """Gives any env with a flat Box observation what the `faults=` keyword gives ours."""

    faults = Fixed[tuple[Fault, ...]]()

    def __init__(self, env: gym.Env[Array, Any], faults: Faults) -> None:
        self.faults = read_faults(faults)
        gym.utils.RecordConstructorArgs.__init__(self, faults=plain(self.faults))
        gym.Wrapper.__init__(self, env)
        self._breaker = Breaker(env.observation_space, self.faults)
        self._started = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        with reset_seed(self.env, seed, self._started) as chosen:
            seeds = lane_seeds([chosen], 1)
            observation, info = self.env.reset(seed=seed, options=options)
        breaker, self._started = self._breaker, True
        breaker.restart(breaker.lanes, seeds)
        return breaker.corrupt(observation, breaker.lanes)[0], info

    def step(self, action: Any) -> tuple[Array, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        observation = self._breaker.corrupt(observation, self._breaker.lanes)[0]
        return observation, reward, terminated, truncated, info
