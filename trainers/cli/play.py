"""`robust-nav play`: drives a robot with the keyboard."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import gymnasium as gym

from gym_robust_nav.envs.keyboard import KEYS, drive, open_window
from gym_robust_nav.task import find_task
from trainers.cli.parsing import parse


@dataclass(frozen=True)
class Options:
    """Drive a robot with the arrow keys, or with W, A, S and D. R restarts, and Esc quits."""

    env: str = "RobustNav-v0"
    """The id of a task. For your own, give MODULE:ID."""
    map: str | None = None
    """A built-in map's name, or a JSON, ROS YAML, image or MovingAI file."""
    scale: float | None = None
    """Units a pixel or cell of an imported map. By default, the robot fits its corridors."""
    coverage: float | None = None
    """The share of the floor under generated clutter."""
    layout: int | None = None
    """The seed of the clutter's places."""
    disturbance: float | None = None
    """The share of the obstacles that each episode moves."""
    drift_every: int | None = None
    """Disturb the world again every this many steps."""
    faults: str | None = None
    """JSON, such as '[{"kind": "stuck", "sensor": 5, "start": 100}]'."""
    seed: int = 0
    """Of the first episode."""


def main(arguments: Sequence[str]) -> None:
    options = parse(Options, "play", arguments)
    settings = {name: value for name, value in vars(options).items() if value is not None}
    env_id, seed = settings.pop("env"), settings.pop("seed")
    if options.faults is not None:
        try:
            settings["faults"] = json.loads(options.faults)
        except json.JSONDecodeError as error:
            raise ValueError(f"--faults is not valid JSON: {error}") from None
    with gym.make(find_task(env_id).env_id, render_mode="human", **settings) as env:
        open_window(env, seed)
        print(KEYS, flush=True)
        for number, episode in enumerate(drive(env), 1):
            print(
                f"episode {number}: {episode.ending} after {episode.steps:,} steps, "
                f"return {episode.reward:.1f}",
                flush=True,
            )
