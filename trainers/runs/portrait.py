"""A picture of a champion's path, for TensorBoard."""

from typing import Any

import gymnasium as gym
import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.seeds import Purpose, derive_seeds
from gym_robust_nav.task import TASKS
from trainers.champion import Champion


def portrait(champion: Champion, steps: int | None) -> Array | None:
    """The last frame of one held-out episode. Only the project's own envs draw a path."""
    if champion.env_id not in TASKS:
        return None
    env = gym.make(
        gym.spec(str(champion.env_id)), steps, render_mode="rgb_array", **champion.env_settings
    )
    seeds, policy = derive_seeds(Purpose.HELD_OUT, 1), champion.policy()
    policy.reset(seeds)
    observation, _ = env.reset(seed=int(seeds[0]))
    reward: Any = 0.0
    terminated = truncated = False
    while not (terminated or truncated):
        action = policy.act(observation[None], np.array([reward]))[0]
        observation, reward, terminated, truncated, _ = env.step(action)
    return np.asarray(env.render())
