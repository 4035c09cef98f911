"""Runs that take a moment, and what the tests read from them."""

import contextlib
import csv
import importlib.util
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from trainers import train
from trainers.env import TrainingEnv
from trainers.runs.config import RunConfig
from trainers.trainer import trainer_named

TRAINERS = {name: trainer_named(name) for name in ("gp", "gnp")}
SMALL = {
    "gp": {
        "parents": 5,
        "worlds": 4,
        "warm_up": 1,
        "validation_episodes": 8,
        "max_episode_steps": 300,
    },
    # Three generations of the robust preset have islands, then none, then accidents.
    "gnp": {"population": 16, "warm_up": 2, "validation_episodes": 2, "max_episode_steps": 100},
}
needs_sb3 = pytest.mark.skipif(
    not importlib.util.find_spec("stable_baselines3"), reason="it needs the sb3 extra"
)
each_algorithm = pytest.mark.parametrize("algorithm", TRAINERS)
each_preset = pytest.mark.parametrize(
    ("algorithm", "preset"),
    [(name, preset) for name, trainer in TRAINERS.items() for preset in trainer.presets],
)


def small_run(algorithm, out, preset="paper", generations=3, **options):
    options = SMALL[algorithm] | options
    return train(algorithm, preset=preset, out=out, generations=generations, **options)


def small_trainer(algorithm, preset="paper", **options):
    config = RunConfig.create(algorithm, preset, None, SMALL[algorithm] | options)
    settings = config.trainer_settings()
    made = TrainingEnv(
        config.env_id, config.env_settings, settings.max_episode_steps, 1, settings.seed
    )
    return TRAINERS[algorithm](settings, made)


def arguments(algorithm):
    """`SMALL` on the command line."""
    return [f"--{name.replace('_', '-')}={value}" for name, value in SMALL[algorithm].items()]


def result(folder):
    """What must not depend on threads, processes or breaks."""
    return (folder / "champion.json").read_text(), (folder / "metrics.csv").read_text()


def read(path):
    """The rows of a CSV file."""
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def column(folder, name):
    return [float(row[name]) for row in read(folder / "metrics.csv")]


def events(folder):
    accumulator = EventAccumulator(str(folder), size_guidance={"tensors": 0})
    accumulator.Reload()
    return accumulator


def steps_shown(folder, tag="fitness/best"):
    return [event.step for event in events(folder).Tensors(tag)]


def stop_after(generations):
    """A `progress` that presses Ctrl-C."""

    def progress(done, total, metrics):
        if done == generations:
            raise KeyboardInterrupt

    return progress


def play(policy, env, seed):
    """One episode through Gymnasium: its return, steps and success."""
    with contextlib.closing(env):
        observation, _ = env.reset(seed=seed)
        policy.reset([seed])
        total, reward, steps, terminated, truncated = 0.0, 0.0, 0, False, False
        while not (terminated or truncated):
            action = policy.act(observation[None], np.array([reward]))[0]
            observation, reward, terminated, truncated, _ = env.step(action)
            total, steps = total + reward, steps + 1
    return total, steps, terminated
