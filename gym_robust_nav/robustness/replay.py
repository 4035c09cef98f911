"""Runs an episode of a saved report again, through `gym.make`, and films it."""

import io
import math
import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.robustness.outside import Factory, build
from gym_robust_nav.robustness.planning import inner_limit
from gym_robust_nav.robustness.policy import adapt, as_policy
from gym_robust_nav.robustness.report.reading import SavedEpisode
from gym_robust_nav.settings import whole_number
from gym_robust_nav.task import TASKS

FRAMES = 150
_MAX_FRAMES = 1_000
_FRAME_MS, _LAST_FRAME_MS = 60, 1_500


def film(
    episode: SavedEpisode,
    policy: Any,
    frames: int = FRAMES,
    make: Factory | None = None,
    wrappers: Sequence[Factory] = (),
) -> list[Array]:
    """At most this many RGB frames, from the reset to the end. It must go as the report says."""
    every = math.ceil(episode.steps / (whole_number("frames", frames, 2, _MAX_FRAMES) - 1))
    actor, trial = as_policy(policy), episode.trial
    if trial.own_env and not (make or wrappers):
        raise ValueError(
            "a report never picks code to run: give its env's --env or --wrappers again"
        )
    make = make or partial(gym.make, gym.spec(episode.env_id), **trial.env)
    task = TASKS[episode.env_id].from_dict(trial.env)
    limit = inner_limit(trial.steps, trial.score_after)
    adapt(actor, task)
    env = build(make, task, limit, wrappers, render_mode="rgb_array")
    if not isinstance(env, gym.Env):
        raise ValueError("a film needs a single env: give a function that makes one")
    with env:
        observation, _ = env.reset(seed=episode.seed)
        # A neural network's rounding varies with the batch, so copies fill one of the same size.
        size = episode.batch_size
        actor.reset(np.full(size, episode.seed, np.uint64))
        pictures: list[Any] = [env.unwrapped.render()]
        steps, reward, total, over = 0, 0.0, 0.0, False
        while not over and steps < episode.steps:
            actions = np.asarray(actor.act(np.stack([observation] * size), np.full(size, reward)))
            if actions.shape[:1] != (size,):
                raise ValueError(f"policy {trial.policy!r} gave {actions!r} for a batch of {size}")
            observation, earned, terminated, truncated, _ = env.step(actions[episode.place])
            reward, over = float(earned), terminated or truncated or steps + 1 == trial.steps
            steps, total = steps + 1, total + reward
            if over or steps % every == 0:
                pictures.append(env.unwrapped.render())
    if not (over and steps == episode.steps and math.isclose(total, episode.total, abs_tol=1e-6)):
        raise ValueError(
            f"row {episode.row} did not repeat: the report has a return of {episode.total:.6f} in "
            f"{episode.steps:,} steps, but this run had {total:.6f} after {steps:,}. The policy or "
            "the map has changed, or the policy's actions depend on more than its own episode"
        )
    return pictures


def save_gif(frames: Iterable[Array], path: str | os.PathLike[str]) -> None:
    """Write a new looping GIF, which pauses on its last frame."""
    from PIL import Image

    frames = list(frames)
    # With one palette for all, each frame stores only what has changed, and nothing flickers.
    samples = np.concatenate([frames[0], frames[len(frames) // 2], frames[-1]])
    palette = Image.fromarray(samples).quantize(255, Image.Quantize.FASTOCTREE)
    first, *rest = (
        Image.fromarray(frame).quantize(palette=palette, dither=Image.Dither.NONE)
        for frame in frames
    )
    gif, times = io.BytesIO(), [_FRAME_MS] * len(rest) + [_LAST_FRAME_MS]
    first.save(gif, "GIF", save_all=True, append_images=rest, duration=times, loop=0)
    with Path(path).open("xb") as file:
        file.write(gif.getvalue())
