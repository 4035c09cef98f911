"""A preset suits any map, length and wrapper, and never overrides what the user asked for."""

import json

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers

from gym_robust_nav import KHEPERA, KHEPERA_V1, NAVIGATION
from tests.trainers.small import result, small_run, small_trainer
from trainers import load_champion, resume, train
from trainers.cli import main
from trainers.runs.config import RunConfig

TRAIN = ["train", "gp", "--map", "box", "--generations", "1", "--parents", "3", "--worlds", "2"]


def test_the_default_preset_trains_where_nothing_can_move(tmp_path):
    assert main([*TRAIN, "--out", str(tmp_path)]) == 0
    assert load_champion(tmp_path).env_settings["disturbance"] is None


def test_a_disturbance_that_was_asked_for_is_still_refused_there(tmp_path, capsys):
    assert main([*TRAIN, "--disturbance", "1.0", "--out", str(tmp_path)]) == 2
    assert "movable obstacles" in capsys.readouterr().err


TINY = {"population": 8, "validation_episodes": 1, "max_episode_steps": 20}


def stored(folder):
    return json.loads((folder / "config.json").read_text())


@pytest.mark.parametrize(("preset", "env_id"), [("robust", KHEPERA_V1), ("paper", KHEPERA)])
def test_each_preset_has_its_version_of_the_env(preset, env_id, tmp_path):
    options = ["--population=8", "--generations=1", "--max-episode-steps=20"]
    assert main(["train", "gnp", f"--preset={preset}", *options, f"--out={tmp_path}"]) == 0
    assert (
        load_champion(tmp_path).env_id == RunConfig.create("gnp", preset, None, {}).env_id == env_id
    )


@pytest.mark.parametrize(("generations", "warm_up"), [(1, 0), (2, 1), (7, 4), (100, 57)])
def test_a_short_run_meets_accidents(generations, warm_up, tmp_path):
    options = [f"--{name.replace('_', '-')}={value}" for name, value in TINY.items()]
    assert (
        main(["train", "gnp", f"--generations={generations}", *options, f"--out={tmp_path}"]) == 0
    )
    assert stored(tmp_path)["settings"]["warm_up"] == warm_up


def test_an_extended_run_keeps_its_warm_up():
    train("gnp", out="part", generations=7, **TINY)
    whole = train("gnp", out="whole", generations=12, warm_up=4, **TINY)
    assert result(resume("part", generations=12).folder) == result(whole.folder)


WRAPPED = {
    "vector": lambda env_id: wrappers.vector.TransformReward(gym.make_vec(env_id, 16), np.square),
    "env": lambda env_id: wrappers.TransformReward(gym.make(env_id), np.square),
    "function": lambda env_id: lambda: wrappers.TransformReward(gym.make(env_id), np.square),
}


@pytest.mark.parametrize("form", WRAPPED)
@pytest.mark.parametrize(("algorithm", "env_id"), [("gnp", KHEPERA_V1), ("gp", NAVIGATION)])
def test_the_recipe_holds_under_wrappers(algorithm, env_id, form):
    bare, wrapped = (
        RunConfig.create(algorithm, None, env, {}).settings for env in (None, WRAPPED[form](env_id))
    )
    changed = {name for name in bare if bare[name] != wrapped[name]}
    assert changed <= {"training_range", "displacement_factor"}


def test_accidents_are_met_under_a_wrapper_that_changes_the_observations():
    env = wrappers.vector.RescaleObservation(
        gym.make_vec(KHEPERA_V1, 64), np.float32(-1), np.float32(1)
    )
    run = train("gnp", env=env, generations=2, **TINY)
    assert "worst_dead_sensor" in run.champion.held_out
    assert not stored(run.folder)["settings"]["mirror"]


@pytest.mark.parametrize(("given", "used"), [(None, 1.0), (0.4, 0.4)])
def test_a_wrapped_env_gets_the_presets_disturbance_unless_it_has_its_own(given, used):
    def make():
        return gym.make_vec(NAVIGATION, 64, disturbance=given)

    def first_sight(env):
        return env.reset(seed=0)[0].tobytes(), [
            env.unwrapped.simulation.world(lane) for lane in range(3)
        ]

    env, short = make(), {"generations": 2, "max_episode_steps": 150}
    own = small_run("gp", "own", "robust", env=env, **short)
    asked = gym.make_vec(NAVIGATION, 64, disturbance=used)
    assert result(own.folder) == result(small_run("gp", "b", "robust", env=asked, **short).folder)
    assert own.champion.env_settings["disturbance"] == used
    assert first_sight(env) == first_sight(make())
    assert resume("own", generations=3, env=env).generations_run == 1


def test_sensors_vary_in_training_but_not_in_the_champions_env():
    def scores(**options):
        trainer = small_trainer("gnp", "robust", **options)
        metrics = trainer.step(0, np.random.default_rng(0))
        return metrics, trainer.held_out(load_champion("gnp-robust").controller), trainer.ranked

    varied, plain = scores(), scores(training_range=None)
    assert varied[0] != plain[0] and varied[1] == plain[1]
    champion = small_run("gnp", "run", "robust", generations=1).champion
    assert champion.env_settings == gym.make(KHEPERA_V1).unwrapped.task.to_dict()
    assert varied[2]["value"][:, :24].min() >= 0.04


def test_the_robust_preset_withholds_the_reward_in_every_other_generation():
    def learned(generation):
        trainer = small_trainer("gnp", "robust")
        trainer.rank(trainer._breeder.random_networks(np.random.default_rng(0)), generation)
        return trainer.ranked["q"].any()

    assert learned(0) and not learned(1)
