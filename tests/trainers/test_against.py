"""A run trains against the findings of a stress search, and stores them."""

import json
import shutil
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

import trainers
from gym_robust_nav import KHEPERA_V1, LIDAR, NAVIGATION
from gym_robust_nav.maps import Disc, Map
from gym_robust_nav.seeds import Purpose
from tests.trainers.small import SMALL, result
from trainers.cli import main
from trainers.env import TrainingEnv
from trainers.neural.network import Network
from trainers.runs.config import RunConfig
from trainers.training import trainer_for

SUITE = """
[[conditions]]
name = "healthy"
[[conditions]]
name = "single"
env.faults = [{ kind = "bias", sensor = 0, value = 0.5, start = 500 }]
[[conditions]]
name = "pair"
env.faults = [{ kind = "stuck", sensor = 0 }, { kind = "stuck", sensor = 1 }]
[[conditions]]
name = "hopeless"
env.faults = [{ kind = "frozen", sensor = "all" }]
"""
WORLD = Map((200, 100), [], [Disc((100, 50), 9), Disc((60, 80), 9)], (20, 50, 0), (180, 50))
SMALL_WORLD = WORLD.scaled(0.04)
OPTIONS = {
    "gp": SMALL["gp"],
    "gnp": SMALL["gnp"],
    "cma": {"population": 8, "episodes": 8, "max_episode_steps": 20},
    "ppo": {"envs": 8, "rollout_steps": 8, "validation_episodes": 4, "max_episode_steps": 20},
}


def findings(folder, env_id, world=None):
    (folder / "worlds").mkdir(parents=True)
    (folder / "suite.toml").write_text(SUITE)
    (folder / "report.json").write_text(json.dumps({"env_id": env_id}))
    if world:
        world.save(folder / "worlds" / "world-1.json")
    return folder


def training_env(algorithm, env, **options):
    config = RunConfig.create(algorithm, None, env, options)
    made = TrainingEnv(config.env_id, config.env_settings)
    made.add_findings(config.added_faults, config.added_worlds)
    return made


def test_half_the_episodes_have_one_whole_finding_that_could_be_survived(tmp_path):
    envs = training_env("gnp", KHEPERA_V1, against=findings(tmp_path, KHEPERA_V1)).vector_env(800)
    envs.reset(seed=0)
    drawn = envs.unwrapped.drawn_faults
    counts = Counter(tuple((f["kind"], f["sensor"], f["start"]) for f in each) for each in drawn)
    expected = {(): 400, (("bias", 0, 0),): 200, (("stuck", 0, 0), ("stuck", 1, 0)): 200}
    assert counts == pytest.approx(expected, abs=45)


def test_a_pair_that_leaves_no_sensor_is_left_out(tmp_path):
    [mixed] = training_env("gp", NAVIGATION, against=findings(tmp_path, NAVIGATION)).task.faults
    assert [fault.kind for fault in mixed.faults] == ["bias"]


def test_a_quarter_of_the_episodes_are_in_a_found_world_and_the_others_are_ever_new(tmp_path):
    made = training_env("cma", LIDAR, against=findings(tmp_path, LIDAR, SMALL_WORLD))
    envs, distances = made.vector_env(400), []
    for seed in 0, 1_000:
        distances += (10 * envs.reset(seed=seed)[0][:, made.task.beams]).tolist()
    assert np.isclose(distances, 6.4).sum() == 200 and len({*distances}) == 601

    made.step_limit, spaces = 1, (made.observation_space, made.action_space)
    idle = Network.for_spaces(*spaces, [1]).controller()
    for purpose, share in (Purpose.TRAINING, 0.25), (Purpose.HELD_OUT, 0):
        poses = made.evaluator(400, 1, purpose).run(idle)["pose"][0]
        is_found = np.isclose(poses, SMALL_WORLD.start).all(axis=1)
        assert is_found.mean() == pytest.approx(share, abs=share / 4)


@pytest.mark.parametrize(
    ("algorithm", "env", "world"),
    [
        ("gp", NAVIGATION, WORLD),
        ("gnp", KHEPERA_V1, None),
        ("gnp", "CartPole-v1", None),
        ("cma", LIDAR, SMALL_WORLD),
        ("ppo", LIDAR, SMALL_WORLD),
    ],
)
def test_a_run_resumes_without_the_folder_and_its_champion_keeps_the_plain_env(
    algorithm, env, world, tmp_path
):
    if algorithm == "ppo":
        pytest.importorskip("stable_baselines3")
    folder = findings(tmp_path / "found", env, world)
    options = OPTIONS[algorithm] | {"env": env, "generations": 4}
    plain = trainers.train(algorithm, out=tmp_path / "plain", **options)
    whole = trainers.train(algorithm, out=tmp_path / "whole", against=folder, **options)
    assert whole.champion.env_settings == plain.champion.env_settings

    def stop(done, *_):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trainers.train(algorithm, out=tmp_path / "cut", against=folder, progress=stop, **options)
    shutil.rmtree(folder)
    cut = trainers.resume(tmp_path / "cut")
    assert result(cut.folder) == result(whole.folder)
    assert result(whole.folder)[1] != result(plain.folder)[1]


def test_an_env_of_ones_own_gets_the_faults_until_the_run_ends(tmp_path):
    envs, folder = gym.make_vec(NAVIGATION, 64), findings(tmp_path / "found", NAVIGATION, WORLD)
    broken = []
    options = SMALL["gp"] | {"progress": lambda *_: broken.extend(filter(None, envs.drawn_faults))}
    with pytest.warns(UserWarning, match="against the faults alone"):
        trainers.train(
            "gp", env=envs, out=tmp_path / "run", against=folder, generations=2, **options
        )
    assert broken and not any(envs.drawn_faults)
    assert trainers.load_champion(tmp_path / "run").env_settings["faults"] == []


@pytest.mark.parametrize("env", ["CartPole-v1", lambda: gym.make("CartPole-v1")])
def test_an_outside_env_gets_the_faults_except_in_held_out_episodes(env, tmp_path):
    options = {"against": findings(tmp_path, "CartPole-v1")}
    with trainer_for(RunConfig.create("gnp", None, env, options), env, 1) as (made, _):
        for purpose, share in (Purpose.TRAINING, 0.25), (Purpose.HELD_OUT, 0):
            envs = made.env.vector_env(1, purpose)
            seen = np.concatenate([envs.reset(seed=seed)[0] for seed in range(0, 8_000, 1_000)])
            assert (seen[:, 0] > 0.4).mean() == pytest.approx(share, abs=share / 3)


def test_the_wrong_folder_is_refused_before_anything_is_written(tmp_path, capsys):
    folder, out = findings(tmp_path / "found", KHEPERA_V1), tmp_path / "run"
    for given, cause in (folder, "are for KheperaWallFollow-v1"), (tmp_path, "no suite.toml"):
        assert main(["train", "gp", "--against", str(given), "--out", str(out)]) == 2
        assert cause in " ".join(capsys.readouterr().err.split()) and not out.exists()
