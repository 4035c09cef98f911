"""A run trains against the findings of a stress search, and stores them."""

import json
import shutil
from collections import Counter

import gymnasium as gym
import pytest

import trainers
from gym_robust_nav import KHEPERA_V1, LIDAR, NAVIGATION
from gym_robust_nav.maps import Disc, Map
from tests.trainers.small import SMALL
from trainers.cli import main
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
"""
WORLD = Map((200, 100), [], [Disc((100, 50), 9), Disc((60, 80), 9)], (20, 50, 0), (180, 50))


def findings(folder, env_id, world=None):
    (folder / "worlds").mkdir(parents=True)
    (folder / "suite.toml").write_text(SUITE)
    (folder / "report.json").write_text(json.dumps({"env_id": env_id}))
    if world:
        world.save(folder / "worlds" / "world-1.json")
    return folder


def test_half_the_episodes_have_one_whole_finding_and_a_quarter_a_found_world(tmp_path):
    options = {"against": findings(tmp_path, NAVIGATION, WORLD), "disturbance": 0}
    keywords = RunConfig.create("gp", None, None, options).env_settings
    envs = gym.make_vec(NAVIGATION, 800, **keywords)
    envs.reset(seed=0)
    drawn = envs.unwrapped.drawn_faults
    counts = Counter(tuple((f["kind"], f["sensor"], f["start"]) for f in each) for each in drawn)
    expected = {(): 400, (("bias", 0, 0),): 200, (("stuck", 0, 0), ("stuck", 1, 0)): 200}
    assert counts == pytest.approx(expected, abs=45)
    worlds = Counter(map(envs.unwrapped.simulation.world, range(0, 800, 4)))
    own = gym.make(NAVIGATION, disturbance=0).unwrapped.simulation
    own.reset(own.new_observations(), None, [0])
    assert worlds == pytest.approx({WORLD: 50, own.world(0): 150}, abs=20)


def test_generated_worlds_stay_beside_the_found_ones(tmp_path):
    folder = findings(tmp_path, LIDAR, world := WORLD.scaled(0.04))
    maps = RunConfig.create("cma", None, LIDAR, {"against": folder}).env_settings["map"]
    worlds = [*map(Map.from_dict, maps)]
    share = sum(each.start == world.start for each in worlds) / len(worlds)
    assert len({*worlds}) == 129 and share == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize(
    ("algorithm", "env", "world"),
    [("gp", NAVIGATION, WORLD), ("gnp", KHEPERA_V1, None), ("gnp", "CartPole-v1", None)],
)
def test_a_run_resumes_without_the_folder(algorithm, env, world, tmp_path):
    folder = findings(tmp_path / "found", env, world)
    options = SMALL[algorithm] | {"env": env, "preset": "paper", "generations": 6}
    trainers.train(algorithm, out=tmp_path / "plain", **options)
    trainers.train(algorithm, out=tmp_path / "whole", against=folder, **options)
    trainers.train(algorithm, out=tmp_path / "cut", against=folder, **options | {"generations": 1})
    shutil.rmtree(folder)
    trainers.resume(tmp_path / "cut", generations=6)
    plain, whole, cut = (
        (tmp_path / n / "metrics.csv").read_text() for n in ("plain", "whole", "cut")
    )
    assert cut == whole
    assert whole != plain


def test_an_outside_env_gets_the_faults(tmp_path):
    options = {"against": findings(tmp_path, "CartPole-v1")}
    with trainer_for(RunConfig.create("gnp", None, "CartPole-v1", options), None, 1) as (made, _):
        seen, _ = made.env.vector_env(1).reset(seed=0)
    assert 0.15 < (seen[:, 0] > 0.4).mean() < 0.35


def test_the_wrong_folder_is_refused_before_anything_is_written(tmp_path, capsys):
    folder, out = findings(tmp_path / "found", KHEPERA_V1), tmp_path / "run"
    for given, cause in (folder, "are for KheperaWallFollow-v1"), (tmp_path, "no suite.toml"):
        assert main(["train", "gp", "--against", str(given), "--out", str(out)]) == 2
        assert cause in " ".join(capsys.readouterr().err.split()) and not out.exists()
