"""Runs of CMA-ES and PPO on the lidar task keep the promises that all runs make."""

import contextlib
import dataclasses
import errno
import itertools
import os
import pickle
import random
import subprocess
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav import LIDAR
from gym_robust_nav.envs.vector import RobotVectorEnv
from gym_robust_nav.seeds import Purpose, derive_seeds
from tests.maps.grids import write
from tests.maps.test_gazebo import room, world
from tests.trainers.small import needs_sb3, play, result, steps_shown, stop_after
from tests.trainers.test_resume import COMMAND, exit_code_of, fail_at_write, needs_fork
from trainers import load_policy, resume, train
from trainers.fitness import CompiledEvaluator
from trainers.ppo.config import PPOSettings
from trainers.runs.checkpoint import Checkpoint
from trainers.runs.config import RunConfig
from trainers.trainer import trainer_named

each_algorithm = pytest.mark.parametrize("algorithm", ["cma", pytest.param("ppo", marks=needs_sb3)])
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

SMALL = {
    "cma": {"population": 4, "starts": 1, "episodes": 2, "units": 2},
    "ppo": {"envs": 8, "rollout_steps": 4, "hidden": (4,), "validation_episodes": 4},
}
CURVE = {"cma": "fitness/mean", "ppo": "return/mean"}
WORLD = {
    "robot": {"length": 0.3, "width": 0.2, "max_speed": 1},
    "beams": 8,
    "people": 2,
    "faults": [{"kind": "noise", "sensor": "random", "value": 0.1}],
    "max_episode_steps": 20,
}


def small_run(algorithm, out, generations=2, **options):
    options = SMALL[algorithm] | WORLD | options
    return train(algorithm, env=LIDAR, out=out, generations=generations, **options).folder


@each_algorithm
def test_threads_change_nothing_and_seeds_do(algorithm):
    before = pickle.dumps([random.getstate(), np.random.get_state()])
    seeds = 0, 2**32, 2**63 - 1
    alone = [result(small_run(algorithm, str(seed), seed=seed, threads=1)) for seed in seeds]
    assert result(small_run(algorithm, "two", threads=2)) == alone[0]
    assert len({metrics for _, metrics in alone}) == 3
    assert pickle.dumps([random.getstate(), np.random.get_state()]) == before


@each_algorithm
def test_training_validation_held_out_and_test_episodes_never_overlap(algorithm, monkeypatch):
    seeds, begin, reset = {}, CompiledEvaluator.begin, RobotVectorEnv.reset

    def record(owner, given):
        seeds.setdefault(owner, set()).update(map(int, given))

    monkeypatch.setattr(CompiledEvaluator, "begin", lambda e, s: record(e, s) or begin(e, s))
    monkeypatch.setattr(
        RobotVectorEnv, "reset", lambda e, **given: record(e, given["seed"]) or reset(e, **given)
    )
    small_run(algorithm, "run")
    record("test", derive_seeds(Purpose.TEST, 2_000, 0))
    groups = set(map(frozenset, seeds.values()))  # Each report plays the held-out episodes again.
    assert len(groups) >= 3
    assert len(set().union(*groups)) == sum(map(len, groups))


@each_algorithm
def test_the_saved_champion_repeats_its_held_out_score_in_gymnasium(algorithm):
    policy = load_policy(small_run(algorithm, "run"))
    env = gym.make(policy.env_id, policy.max_episode_steps, **policy.env_settings)
    seeds = derive_seeds(Purpose.HELD_OUT, trainer_named(algorithm).held_out_episodes, 0).tolist()
    mean = np.mean([play(policy, env, seed)[0] for seed in seeds])
    assert policy.champion.held_out["return"] == pytest.approx(mean, rel=1e-9)


@each_algorithm
def test_a_new_process_resumes_a_run_whose_gazebo_world_has_gone(algorithm, every_checkpoint):
    path = write(Path(), "room.world", world(room()))
    whole = small_run(algorithm, "whole", 4, map=path, threads=1)
    with pytest.raises(KeyboardInterrupt):
        small_run(algorithm, "part", 4, map=path, threads=1, progress=stop_after(2))
    path.unlink()
    subprocess.run([*COMMAND, "resume", "part", "--threads=2"], check=True, capture_output=True)
    assert result(Path("part")) == result(whole)
    assert steps_shown(Path("part"), CURVE[algorithm]) == [0, 1, 2, 3]


@each_algorithm
def test_a_full_disk_in_any_write(algorithm, every_checkpoint):
    def no_space():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    whole = small_run(algorithm, "whole")
    for number in itertools.count(1):  # Before the first write, there is no run to resume.
        with pytest.MonkeyPatch.context() as patch, contextlib.suppress(OSError):
            fail_at_write(number, no_space, patch.setattr)
            small_run(algorithm, str(number))
            break
        assert result(resume(str(number)).folder) == result(whole)
    assert number >= 8


@needs_fork
@each_algorithm
def test_a_fork_after_training_trains_alike(algorithm):
    parent = small_run(algorithm, "parent", threads=2)
    assert exit_code_of(lambda: small_run(algorithm, "child", threads=2)) == 0
    assert result(Path("child")) == result(parent)


def changed(field, value):
    if field.name == "updates":
        return 1
    if field.name == "initial_action":
        return [-0.5, 0.5]
    if isinstance(value, bool):
        return not value
    if isinstance(value, list):
        return [*value, 3]
    if isinstance(value, float):
        return 0.01 if value != 0.01 else 0.5
    return 3 if value != 3 else 2


@needs_sb3
@pytest.mark.parametrize("field", dataclasses.fields(PPOSettings), ids=lambda field: field.name)
def test_each_setting_of_ppo_has_an_effect(field):
    base = {"faults": [{"kind": "stuck", "sensor": 3, "value": 0.5}], "action_repeat": 1}
    base["batch_size"] = 8  # Nothing is clipped in an update's first batch.
    usual = small_run("ppo", "usual", **base)
    value = changed(field, RunConfig.load(usual / "config.json").settings[field.name])
    other = small_run("ppo", "other", **base | {field.name: value})
    if field.name == "validation_episodes":  # These only pick the champion.
        returns = [Checkpoint.load(run / "checkpoint.npz").state for run in (usual, other)]
        assert returns[0]["best_return"] != returns[1]["best_return"]
    else:
        assert result(usual)[1] != result(other)[1]
