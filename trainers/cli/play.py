"""`robust-nav play`: drives a robot with the keyboard."""

from collections.abc import Sequence
from dataclasses import dataclass

import gymnasium as gym

from gym_robust_nav.envs.keyboard import KEYS, drive, open_window
from gym_robust_nav.task import find_task
from trainers.cli.parsing import options_of, parse_with, peek


@dataclass(frozen=True)
class Options:
    """Drive a robot with the arrow keys, or with W, A, S and D. R restarts, and Esc quits."""

    env: str = "RobustNav-v0"
    """The id of a task."""
    seed: int = 0
    """Of the first episode."""


def main(arguments: Sequence[str]) -> None:
    task = find_task(peek(arguments, "--env") or Options.env)
    options, keywords = parse_with(Options, "play", arguments, environment=options_of([task]))
    with gym.make(task.env_id, render_mode="human", **keywords) as env:
        open_window(env, options.seed)
        print(KEYS, flush=True)
        for number, episode in enumerate(drive(env), 1):
            print(
                f"episode {number}: {episode.ending} after {episode.steps:,} steps, "
                f"return {episode.reward:.1f}",
                flush=True,
            )
