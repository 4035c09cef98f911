"""Runs and records episodes, for tests that compare them."""

import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav import KHEPERA, KHEPERA_V1, LIDAR, NAVIGATION

# Each task, with what it needs so that obstacles can move and everything else is in use.
TASKS = {
    NAVIGATION: {},
    KHEPERA: {},
    KHEPERA_V1: {},
    LIDAR: {"map": "field", "coverage": 0.05, "people": 2},
}
each_task = pytest.mark.parametrize("env_id", TASKS)


def make(env_id, *limit, **settings):
    return gym.make(env_id, *limit, **TASKS[env_id] | settings)


def make_vec(env_id, *lanes, **settings):
    return gym.make_vec(env_id, *lanes, **TASKS[env_id] | settings)


def script(env_id, steps, seed=0):
    """Random actions that mostly go forward, so that the robot meets things."""
    rng = np.random.default_rng(seed)
    if env_id == NAVIGATION:
        return rng.choice(4, steps, p=[0.8, 0.08, 0.08, 0.04])
    if env_id == LIDAR:
        return rng.uniform((0.3, -0.5), (1, 0.5), (steps, 2)).astype(np.float32)
    return rng.uniform(-0.3, 1, (steps, 2)).astype(np.float32)


def play(env, actions):
    """A row for each step of a single env: observation, reward, flags and pose."""
    rows = []
    for action in actions:
        observation, reward, terminated, truncated, info = env.step(action)
        rows.append(
            [*observation, reward, terminated, truncated, *info.values(), *env.unwrapped.pose]
        )
    return np.array(rows)


def observe(env, actions, **reset):
    """An episode's observations, from the reset's on, of a single env or of a vector's lane 0."""
    if isinstance(env, gym.vector.VectorEnv):
        first = env.reset(**reset)[0][0]
        return np.array([first, *(env.step([action] * env.num_envs)[0][0] for action in actions)])
    return np.array([env.reset(**reset)[0], *(env.step(action)[0] for action in actions)])
