"""Trials on a user's own env, stepped through Gymnasium's vector API."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv

from gym_robust_nav.envs.config import WorldConfig
from gym_robust_nav.envs.vector import RobotVectorEnv
from gym_robust_nav.jit import Array
from gym_robust_nav.wrappers.vector import BreakSensors
from trainers.trials.protocol import GAME, Condition, Contestants


class SteppedTrials:
    """Each lane runs one contestant, and only its first episode counts."""

    def __init__(
        self,
        envs: VectorEnv[Any, Any, Any],
        config: WorldConfig | None,
        conditions: Sequence[Condition],
        steps: int,
    ) -> None:
        """`config` is that of the project's env under the wrappers, if there is one."""
        self.simulated = 0
        self._envs, self._config, self._conditions, self._steps = envs, config, conditions, steps
        self._seeds: list[int] = []

    def begin(self, seeds: Array) -> None:
        self._seeds = seeds.tolist()

    def run(self, contestants: Contestants, who: Array, episodes: Sequence[int]) -> Array:
        outcomes = np.zeros((len(who), len(episodes)), GAME)
        lanes = self._envs.num_envs
        for column, episode in enumerate(episodes):
            for first in range(0, len(who), lanes):
                some = who[first : first + lanes]
                policy = contestants.policy(np.resize(some, lanes))
                outcomes[first : first + lanes, column] = self._play(policy, episode, len(some))
                contestants.finish(episode, some, policy)
        self.simulated += int(outcomes["steps"].sum())
        return outcomes

    def _play(self, policy: Any, episode: int, players: int) -> Array:
        envs, condition, seed = self._envs, self._conditions[episode], self._seeds[episode]
        # Other native vector envs take one seed, and give each lane a different episode from it.
        takes_lists = isinstance(envs.unwrapped, SyncVectorEnv | AsyncVectorEnv | RobotVectorEnv)
        seeds: Any = [seed] * envs.num_envs if takes_lists else seed
        if condition.fault is not None:
            envs = BreakSensors(envs, [condition.fault])
        observations, _ = envs.reset(seed=seeds, options=self._options(condition))
        policy.reset([seed] * envs.num_envs)
        policy.active[players:] = False
        rewards = np.zeros(envs.num_envs)
        outcomes = np.zeros(envs.num_envs, GAME)
        for _ in range(self._steps):
            observations, rewards, terminated, truncated, info = envs.step(
                policy.act(observations, rewards)
            )
            ended = terminated | truncated
            outcomes["score"] += np.where(policy.active, rewards, 0)
            outcomes["steps"] += policy.active
            for report in info, info.get("final_info", {}):
                outcomes["success"] |= policy.active & np.asarray(report.get("is_success", 0), bool)
            policy.active &= ~ended
            if not policy.active.any():
                break
            if envs.metadata.get("autoreset_mode") is AutoresetMode.DISABLED and ended.any():
                fresh, _ = envs.reset(options={"reset_mask": ended})
                observations = np.where(ended[:, None], fresh, observations)
        if not np.isfinite(outcomes["score"]).all():
            raise ValueError("the env returned a reward that is NaN or infinite")
        return outcomes[:players]

    def _options(self, condition: Condition) -> dict[str, Any] | None:
        if self._config is None:
            return None
        return {"disturbance": 0 if condition.undisturbed else self._config.disturbance}
