"""A scripted controller for each task: the baselines that a learned one should beat."""

import math
from typing import Any, ClassVar

import numpy as np

from gym_robust_nav import KHEPERA_V1, NAVIGATION
from gym_robust_nav._native import Array
from gym_robust_nav.sim import navigation as nav


class ScriptedNavigator:
    """Bug algorithm: head for the target; skirt what is in the way until the target is nearer."""

    name = "nav-scripted"
    env_id = NAVIGATION
    env_settings: ClassVar[dict[str, Any]] = {"observation": "rays"}

    _ROOM = 1.05 / nav.SIGHT  # for one move
    _ON_COURSE = math.cos(math.pi / nav.HEADINGS) - 1e-3

    def reset(self, seeds: Array) -> None:
        self._dodge = np.zeros(len(seeds), np.int64)  # the turn away from the obstacle, or 0
        self._met_at = np.zeros(len(seeds), np.float32)  # the target's distance then
        self._turns = np.zeros(len(seeds), np.int64)  # since the last move

    def act(self, observations: Array, rewards: Array) -> Array:
        if observations.shape[1] <= nav.FIRST_RAY:
            raise ValueError(f'{self.name} needs observation="rays"')
        distance, cos, sin, ahead, left, right, *_ = observations.T[nav.DISTANCE :]
        blocked, on_course = ahead < self._ROOM, cos > self._ON_COURSE

        lost = self._turns > 2 * nav.HEADINGS
        way_out = np.where(on_course, ~blocked, (sin > 0) == (self._dodge == nav.LEFT))
        past = way_out & (self._turns == 0) & (distance < self._met_at)
        self._dodge[past | lost] = 0
        meets = (self._dodge == 0) & on_course & blocked
        self._dodge[meets] = np.where(left[meets] >= right[meets], nav.LEFT, nav.RIGHT)
        self._met_at[meets], self._turns[meets] = distance[meets], 0

        seek = np.where(on_course, nav.MOVE, np.where(sin > 0, nav.LEFT, nav.RIGHT))
        can_hug = np.where(self._dodge == nav.LEFT, right, left) >= self._ROOM
        hug = nav.LEFT + nav.RIGHT - self._dodge
        follow = np.where(blocked, self._dodge, np.where(can_hug, hug, nav.MOVE))
        actions = np.where(self._dodge == 0, seek, follow)
        self._turns = (self._turns + 1) * (actions != nav.MOVE)
        return actions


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


SCRIPTED = {policy.name: policy for policy in (ScriptedNavigator, ScriptedWallFollower)}
