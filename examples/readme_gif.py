"""Draw the README's GIF: both shipped robust controllers at work, side by side."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
import tyro
from PIL import Image

import trainers
from gym_robust_nav.robustness.replay import save_gif

FRAMES, HEIGHT = 110, 340


def film(name: str, steps: int, **settings: Any) -> Iterator[np.ndarray]:
    policy = trainers.load_policy(name)
    env = gym.make(policy.env_id, render_mode="rgb_array", max_episode_steps=-1, **settings)
    observation, reward, arrived = env.reset(seed=0)[0], 0.0, False
    policy.reset([0])
    for _ in range(FRAMES):
        frame = Image.fromarray(env.render())
        frame.thumbnail((2 * HEIGHT, HEIGHT), Image.Resampling.LANCZOS)
        yield np.asarray(frame)
        for _ in range(steps // FRAMES):
            if not arrived:
                action = policy.act(observation[None], np.array([reward]))[0]
                observation, reward, arrived, _, _ = env.step(action)


def main(out: str = "robots.gif") -> None:
    navigation = film("gp-robust", 4_400, disturbance=0.6)
    dead_sensor = {"kind": "stuck", "sensor": 5, "start": 450}
    khepera = film("gnp-robust", 1_320, start="fixed", faults=[dead_sensor])
    save_gif(map(np.hstack, zip(navigation, khepera, strict=True)), out)


if __name__ == "__main__":
    tyro.cli(main)
