"""Draw the README's GIF: a shipped controller at work in each task, side by side."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
import tyro
from PIL import Image

import trainers
from gym_robust_nav.robustness.replay import save_gif

FRAMES, HEIGHT = 64, 260


def film(name: str, steps: int, seed: int, **settings: Any) -> Iterator[np.ndarray]:
    policy = trainers.load_policy(name)
    env = gym.make(policy.env_id, render_mode="rgb_array", max_episode_steps=-1, **settings)
    observation, reward, over = env.reset(seed=seed)[0], 0.0, False
    policy.reset([seed])
    for _ in range(FRAMES):
        frame = Image.fromarray(env.render())
        frame.thumbnail((2 * HEIGHT, HEIGHT), Image.Resampling.BOX)
        yield np.asarray(frame)
        for _ in range(steps // FRAMES):
            if not over:
                action = policy.act(observation[None], np.array([reward]))[0]
                observation, reward, over, _, _ = env.step(action)


def main(out: str = "robots.gif", seed: int = 0) -> None:
    lidar = film("ppo-turtlebot3", 512, seed, people=6, target_distance=(7, 9))
    navigation = film("gp-robust", 4_400, seed, disturbance=0.6)
    dead_sensor = {"kind": "stuck", "sensor": 5, "start": 450}
    khepera = film("gnp-robust", 1_280, seed, start="fixed", faults=[dead_sensor])
    save_gif(map(np.hstack, zip(lidar, navigation, khepera, strict=True)), out)


if __name__ == "__main__":
    tyro.cli(main)
