"""Workloads that train, and others that need a process of their own."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from benchmarks.timing import Timing, Workload, timed
from gym_robust_nav import LIDAR, NAVIGATION
from gym_robust_nav.tasks.khepera.config import KheperaV1
from trainers.env import TrainingEnv
from trainers.gnp.config import GNPSettings
from trainers.gnp.trainer import GNPTrainer
from trainers.gp.breed import breed
from trainers.gp.config import GPSettings
from trainers.gp.controller import Programs
from trainers.gp.trainer import GPTrainer
from trainers.neural.network import Network
from trainers.neural.scoring import score
from trainers.ppo.trainer import PPOTrainer
from trainers.runs.config import RunConfig

_FIRST_STEP = """
import time, gymnasium as gym
began = time.perf_counter()
env = gym.make("gym_robust_nav:{}")
env.reset(seed=0)
env.step(env.action_space.sample())
print(time.perf_counter() - began)
"""
# A child's peak memory starts at its parent's, so the parent must be small.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
child = subprocess.run(sys.argv[1:], capture_output=True, text=True)
if child.returncode:
    sys.exit(child.stderr)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Usage(NamedTuple):
    seconds: float
    megabytes: float  # at the peak


def process(*arguments: str) -> Usage:
    """Run Python in an empty folder. It needs a Unix."""
    launch = [sys.executable, "-c", _LAUNCHER, sys.executable, *arguments]
    with tempfile.TemporaryDirectory() as folder:
        seconds, peak = map(float, subprocess.check_output(launch, cwd=folder).split())
    return Usage(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10))


def command(line: str) -> Usage:
    return process("-m", "trainers.cli", *line.split())


def scored_networks() -> Workload:
    """Random networks that mostly drive forwards, so that they move among the obstacles."""
    task = KheperaV1()
    network = Network.for_spaces(task.observation_space(), task.action_space(), (8,), True)
    parameters = np.random.default_rng(0).normal(0, 0.3, (256, network.size))
    network.layers(parameters)[-1][1][:] += 1
    steps = len(parameters) * 8 * task.step_limit
    return lambda: timed(
        lambda: score(network, parameters, task.env_id, seeds=range(8), threads=1), steps
    )


def whole_runs(line: str) -> Workload:
    """Each pass has a new seed, since runs differ in how much work they need."""
    seeds = iter(range(1_000))
    return lambda: (1, command(f"{line} --threads 2 --seed {next(seeds)}").seconds)


def first_step(env_id: str, cached: bool) -> Workload:
    def run() -> Timing:
        with tempfile.TemporaryDirectory() as empty:
            variables = os.environ if cached else {**os.environ, "NUMBA_CACHE_DIR": empty}
            script = [sys.executable, "-c", _FIRST_STEP.format(env_id)]
            return 1, float(subprocess.check_output(script, env=variables))

    return run


def gp_terminals(folded: bool) -> Workload:
    """Terminals of a population's tenth generation, on one thread. Skipped cycles do not count.

    Without `folded`, every terminal is a step of its own, as in a world with faults or drift.
    """
    settings, generator = GPSettings(seed=1), np.random.default_rng(1)
    env = TrainingEnv(NAVIGATION, {"observation": "paper"}, seed=settings.seed)
    trainer = GPTrainer(settings, env)
    for generation in range(10):
        trainer.step(generation, generator)
    programs = Programs(breed(trainer.ranked, settings, generator), env.task, fold=folded)
    return _simulated(env, lambda: trainer.training.run(programs.controller, None, [0, 1]))


def gnp_generations(env_id: str, **keywords: Any) -> Workload:
    """Steps of the first generations of GNP with the paper's settings, on one thread."""
    env = TrainingEnv(env_id, keywords)
    trainer = GNPTrainer(GNPSettings(), env)
    return _simulated(env, lambda: [trainer.step(i, np.random.default_rng(i)) for i in range(20)])


def ppo_generations(**settings: Any) -> Workload:
    """Steps of PPO with the Jackal's preset, learning included."""
    config = RunConfig.create("ppo", "jackal", None, settings)
    env = TrainingEnv(LIDAR, config.env_settings)
    trainer = PPOTrainer(config.trainer_settings(), env)
    return _simulated(env, lambda: [trainer.step(i, np.random.default_rng(i)) for i in range(3)])


def _simulated(env: TrainingEnv, work: Callable[[], object]) -> Workload:
    def run() -> Timing:
        before, (_, seconds) = env.simulated, timed(work)
        return env.simulated - before, seconds

    return run
