"""A Jackal champion's success in the 50 BARN worlds when an eighth of its beams see nothing.

    python -m benchmarks.blind_beams the-barn-challenge ppo-jackal runs/jackal

Nothing else in an episode is left to chance, so playing every sector once in each world gives the
exact mean for a random one. Scattered beams are drawn as many times, anew for each world.
"""

from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import tyro

from gym_robust_nav import LIDAR
from gym_robust_nav._native import Array
from gym_robust_nav.robustness import Condition
from gym_robust_nav.tasks.lidar import LidarNav
from gym_robust_nav.tasks.lidar.barn import BARN
from trainers import load_policy

BEAMS, BLIND = 64, 8
SECTORS = np.array([np.roll(np.arange(BEAMS) < BLIND, first) for first in range(BEAMS - BLIND + 1)])


def successes(policy: Any, world: Condition, blind: Array) -> Array:
    """Whether it arrives, with each row of `blind` [episode, beam]."""
    envs = gym.make_vec(LIDAR, len(blind), max_episode_steps=world.steps, **world.env)
    observations, _ = envs.reset(seed=0)
    policy.reset(range(len(blind)))
    playing, arrived = policy.active, np.zeros(len(blind), bool)
    while playing.any():
        observations[:, :BEAMS][blind] = 1
        observations, _, terminated, truncated, info = envs.step(policy.act(observations))
        arrived |= playing & info["is_success"]
        playing &= ~(terminated | truncated)
    return arrived


def main(data: Path, policies: list[str], /) -> None:
    worlds = BARN.conditions(LidarNav(), data)
    print("| policy | healthy | random sector | worst sector | scattered |\n" + "|---" * 5 + "|")
    for name in policies:
        policy, generator, rows = load_policy(name), np.random.default_rng(0), []
        for world in worlds:
            blind = [np.zeros(BEAMS, bool), SECTORS, generator.permuted(SECTORS, axis=1)]
            rows.append(successes(policy, world, np.vstack(blind)))
        healthy, sectors, scattered = np.split(np.mean(rows, axis=0), [1, 1 + len(SECTORS)])
        worst = f"{sectors.min():.0%}, from beam {sectors.argmin()}"
        cells = name, f"{healthy[0]:.0%}", f"{sectors.mean():.1%}", worst, f"{scattered.mean():.1%}"
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    tyro.cli(main)
