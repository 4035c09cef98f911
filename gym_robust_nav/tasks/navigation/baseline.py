"""A scripted navigator, which a learned one should beat."""

import math
from typing import Any, ClassVar

import numpy as np

from gym_robust_nav import NAVIGATION
from gym_robust_nav._native import Array
from gym_robust_nav.tasks.navigation import step as nav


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
