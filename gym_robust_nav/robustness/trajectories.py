"""Records what happens in each step of some episodes."""

from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav._native import Array


class Trajectory(NamedTuple):
    """One episode. Nested observations and actions are flattened, as by `spaces.flatten`."""

    observations: Array  # [step + 1, ...]: as the policy saw them, from the reset's to the last
    actions: Array  # [step, ...]: as the policy chose them
    rewards: Array  # [step]
    poses: Array  # [step + 1, (x, y, heading)]: it has no columns in an env without a robot
    info: dict[str, Any]  # It is that of the last step.


class Recorder:
    """For the first `count` episodes of envs that have just been reset."""

    def __init__(self, envs: Any, count: int, observations: Any) -> None:
        self._envs, self._count = envs, count
        self._episodes: list[list[Any]] = [[] for _ in range(count)]
        self._infos: list[Any] = [None] * count
        self._live = np.arange(count)
        self._first = self._state(observations)

    def add(self, actions: Any, observations: Any, rewards: Array) -> None:
        seen, poses = self._state(observations)
        columns = (
            seen,
            self._envs.as_array(actions, "action")[self._live],
            rewards[self._live],
            poses,
        )
        for episode, *values in zip(self._live.tolist(), *columns, strict=True):
            self._episodes[episode].append(values)
        done = self._envs.done[self._live]
        for episode in self._live[done].tolist():
            self._infos[episode] = self._envs.final_info(episode)
        self._live = self._live[~done]

    def finish(self) -> list[Trajectory]:
        found = []
        for steps, info, first, start in zip(
            self._episodes, self._infos, *self._first, strict=True
        ):
            seen, actions, rewards, poses = map(np.array, zip(*steps, strict=True))
            seen, poses = np.concatenate([[first], seen]), np.concatenate([[start], poses])
            found.append(Trajectory(seen, actions, rewards, poses, info))
        return found

    def _state(self, observations: Any) -> tuple[Array, Array]:
        poses = [each.poses() for each in self._envs.simulations] or [np.empty((self._count, 0))]
        seen = self._envs.as_array(observations, "observation")
        return seen[self._live], np.concatenate(poses)[self._live]
