"""Trials on a user's own env, stepped through Gymnasium's vector API."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv

from gym_robust_nav._native import Array
from gym_robust_nav.envs.vector import RobotVectorEnv
from gym_robust_nav.task import Task
from gym_robust_nav.wrappers.vector import BreakSensors, autoreset_mode_of
from trainers.trials.protocol import Condition, Contestants, new_games


class SteppedTrials:
    """Each lane runs one game, and only its first episode counts."""

    def __init__(
        self,
        envs: VectorEnv[Any, Any, Any],
        config: Task | None,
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
        table = new_games(who, episodes)
        conditions, lanes = [self._conditions[i] for i in episodes], self._envs.num_envs
        for condition in dict.fromkeys(conditions):
            alike = [other == condition for other in conditions]
            games = table[alike].reshape(-1)
            for first in range(0, len(games), lanes):
                self._play(contestants, condition, games[first : first + lanes])
            table[alike] = games.reshape(sum(alike), len(who))
        self.simulated += int(table["simulated"].sum())
        return table.T

    def _play(self, contestants: Contestants, condition: Condition, games: Array) -> None:
        """Play games side by side. Spare lanes repeat them, and do not count."""
        envs = self._envs
        seeds: Any = [self._seeds[i] for i in np.resize(games["episode"], envs.num_envs)]
        policy = contestants.policy(np.resize(games["who"], envs.num_envs))
        policy.reset(seeds)
        policy.active[len(games) :] = False
        # Other native vector envs take one seed, and give each lane a different episode from it.
        takes_lists = isinstance(envs.unwrapped, SyncVectorEnv | AsyncVectorEnv | RobotVectorEnv)
        if condition.fault is not None:
            envs = BreakSensors(envs, [condition.fault])
        with self._disturbance(condition) as options:
            observations, _ = envs.reset(seed=seeds if takes_lists else seeds[0], options=options)
            _step_to_the_end(envs, policy, observations, games, self._steps)
        for episode in np.unique(games["episode"]).tolist():
            # A contestant's last lane among these is the one that played this episode.
            end = np.flatnonzero(games["episode"] == episode)[-1] + 1
            contestants.finish(episode, games["who"][:end], policy)

    @contextlib.contextmanager
    def _disturbance(self, condition: Condition) -> Iterator[dict[str, Any] | None]:
        """The options for a reset. They would outlast it, so they are taken back afterwards."""
        if self._config is None or not condition.undisturbed:
            yield None
            return
        yield {"disturbance": 0}
        self._envs.reset(options={"disturbance": self._config.disturbance})


def _step_to_the_end(
    envs: VectorEnv[Any, Any, Any], policy: Any, observations: Array, games: Array, limit: int
) -> None:
    lanes, by_hand = envs.num_envs, autoreset_mode_of(envs) is AutoresetMode.DISABLED
    rewards, scores = np.zeros(lanes), np.zeros(lanes)
    steps, success = np.zeros(lanes, int), np.zeros(lanes, bool)
    for _ in range(limit):
        observations, rewards, terminated, truncated, info = envs.step(
            policy.act(observations, rewards)
        )
        ended = np.logical_or(terminated, truncated)
        np.add(scores, rewards, out=scores, where=policy.active)
        steps += policy.active
        for report in info, info.get("final_info", {}):
            if "is_success" in report:
                success |= policy.active & np.asarray(report["is_success"], bool)
        policy.active &= ~ended
        if not policy.active.any():
            break
        if by_hand and ended.any():
            fresh, _ = envs.reset(options={"reset_mask": ended})
            observations = np.where(ended[:, None], fresh, observations)
    if not np.isfinite(scores).all():
        raise ValueError("the env returned a reward that is NaN or infinite")
    games["score"], games["success"] = scores[: len(games)], success[: len(games)]
    games["steps"] = games["simulated"] = steps[: len(games)]
