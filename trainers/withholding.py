"""Runs a policy without the reward, which a real robot with a broken sensor cannot work out."""

from typing import Any

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.robustness.policy import Policy


class _Unrewarded:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self.name = f"{getattr(policy, 'name', type(policy).__name__)}, reward withheld"
        self.env_id = getattr(policy, "env_id", None)
        self.env_settings = getattr(policy, "env_settings", {})
        self.max_episode_steps = getattr(policy, "max_episode_steps", None)
        self.training_steps = getattr(policy, "training_steps", None)
        self.note = getattr(policy, "note", "")
        if hasattr(policy, "adapt"):
            self.adapt = policy.adapt

    def reset(self, seeds: Array) -> None:
        self._policy.reset(seeds)

    def act(self, observations: Array, rewards: Array) -> Any:
        return self._policy.act(observations, np.zeros(len(observations)))


def withhold_reward(policy: Policy) -> Policy:
    """The same policy, told that every reward is 0. It is still scored on the true ones."""
    return _Unrewarded(policy)
