"""A scripted wall follower, which a learned one should beat."""

from typing import Any, ClassVar

import numpy as np

from gym_robust_nav import KHEPERA_V1
from gym_robust_nav._native import Array


class ScriptedWallFollower:
    """Keeps the wall on its right, by the side, diagonal and front sensors. It has no memory."""

    name = "khepera-scripted"
    env_id = KHEPERA_V1
    env_settings: ClassVar[dict[str, Any]] = {}

    # Any steering costs reward, so small errors are let be. A search on "blocks" and "garden"
    # chose these numbers.
    _AIM, _TOLERANCE, _GAIN = 0.8, 0.23, 3.2

    def reset(self, seeds: Array) -> None:
        pass

    def act(self, observations: Array, rewards: Array) -> Array:
        closeness = np.sqrt(observations)  # falls in a straight line with distance
        front, diagonal, side = closeness[:, 2:4].max(axis=1), closeness[:, 4], closeness[:, 5]
        too_near = side + 1.3 * diagonal + 0.55 * front - self._AIM
        left_turn = np.clip(self._GAIN * too_near, -2, 2) * (abs(too_near) > self._TOLERANCE)
        return np.stack([1 - np.maximum(left_turn, 0), 1 + np.minimum(left_turn, 0)], axis=1)
