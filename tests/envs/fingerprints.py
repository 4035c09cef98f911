"""Prints a hash of every bit of some episodes. `make test-portable` compares two builds by it."""

import hashlib

import gymnasium as gym
import numpy as np

from tests.envs.test_golden import CASES
from tests.episodes import play, script
from tests.wrappers.lanes import actions_for

STEPS = 500


def single(env_id, settings):
    env = gym.make(env_id, **settings)
    for seed in range(4):
        yield env.reset(seed=seed)[0]
        yield play(env, script(env_id, STEPS, seed))


def vector(env_id, settings):
    envs = gym.make_vec(env_id, 67, max_episode_steps=STEPS // 3, **settings)
    yield envs.reset(seed=0)[0]
    for actions in actions_for(envs, STEPS):
        yield from envs.step(actions)[:4]


if __name__ == "__main__":
    for name, case in CASES.items():
        for form in single, vector:
            data = b"".join(np.asarray(array).tobytes() for array in form(*case))
            print(hashlib.sha256(data).hexdigest(), form.__name__, name)
