"""Eight scripted robots cross one world through PettingZoo's parallel API. One loses a sensor."""

import numpy as np

from gym_robust_nav.faults import Stuck
from gym_robust_nav.multi_agent import robust_nav_v0

MOVE, LEFT, RIGHT = range(3)
AHEAD = 5  # the ray that looks straight ahead
chance = np.random.default_rng(0)


def steer(observation):
    """Head for the target, but not into things. Now and then turn at random, to get unstuck."""
    _, _, _, cos, sin, ahead, left, right, *_ = observation
    if chance.random() < 0.05:
        return chance.choice([LEFT, RIGHT])
    if ahead < 0.1:
        return LEFT
    if cos < 0.9 and (left if sin > 0 else right) > 0.3:
        return LEFT if sin > 0 else RIGHT
    return MOVE


env = robust_nav_v0.parallel_env(robots=8, faults={"robot_0": [Stuck(AHEAD, 1.0, start=100)]})
observations, infos = env.reset(seed=0)
steps = 0
while env.agents:
    actions = {agent: steer(observations[agent]) for agent in env.agents}
    observations, rewards, terminated, truncated, infos = env.step(actions)
    steps += 1
    for agent in actions:
        if terminated[agent] or truncated[agent]:
            print(f"{agent} {'arrived' if terminated[agent] else 'gave up'} at step {steps:,}")
