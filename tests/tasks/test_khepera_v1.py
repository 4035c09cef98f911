"""What KheperaWallFollow-v1 adds: a noise floor, whole counts, and a cost for all reversing."""

import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav import KHEPERA, KHEPERA_V1, evaluate
from gym_robust_nav.maps import Map
from gym_robust_nav.multi_agent import khepera_wall_follow_v1
from tests.oracles import tasks
from trainers import load_policy


def counts_at_rest(env_id, lanes=500, **settings):
    """[step, lane, sensor]"""
    env = gym.make_vec(env_id, lanes, **settings)
    env.reset(seed=0)
    return 1023 * np.array([env.step(np.zeros((lanes, 2)))[0] for _ in range(20)], float)


def test_an_idle_sensor_reads_whole_counts_of_a_noise_floor():
    counts = counts_at_rest(KHEPERA_V1, map="box", start=(500, 500, 0))
    assert np.abs(counts - counts.round()).max() < 1e-3
    shares = np.histogram(counts, [-0.5, 0.5, 7.5, 14.5])[0] / counts.size
    assert shares == pytest.approx([0.48, 0.43, 0.09], abs=0.01)
    now_and_before = np.hstack([counts[1:].reshape(-1, 8), counts[:-1].reshape(-1, 8)])
    assert np.abs(np.corrcoef(now_and_before.T) - np.eye(16)).max() < 0.05


@pytest.mark.parametrize(("noise", "most"), [(0, 0.5), (1, 15)])
def test_the_floor_is_added_to_the_readings_of_v0(noise, most):
    new, old = (counts_at_rest(env_id, noise=noise) for env_id in (KHEPERA_V1, KHEPERA))
    assert (new - old).min() > -0.501 and 0.9 * most < (new - old).max() < most + 0.001
    assert np.abs(new - new.round()).max() < 1e-3 and new.max() <= 1023


def test_each_sensor_keeps_a_range_of_its_own_for_an_episode():
    cell = {"map": Map((109, 109)), "start": (54.5, 54.5, 0), "noise": 0}
    readings = counts_at_rest(KHEPERA, sensor_range=(0.7, 1.1), **cell) / 1023
    assert (readings == readings[0]).all()
    scales = (54.5 - 23) / (50 - 25 * np.sqrt(readings[0][:, [0, 5, 6, 7]]))
    for column in scales.T:
        assert np.abs(np.sort(column) - np.linspace(0.7, 1.1, len(column))).max() < 0.03
    assert np.abs(np.corrcoef(scales.T) - np.eye(4)).max() < 0.15


def test_a_longer_range_sees_farther():
    settings = {"map": "box", "start": (500, 23 + 90, 0), "noise": 0, "sensor_range": (2, 2)}
    assert counts_at_rest(KHEPERA, 1, **settings)[0, 0, 5] == pytest.approx(1023 * 0.2**2, 1e-3)


def test_every_reward_is_the_documented_one():
    env, generator = gym.make_vec(KHEPERA_V1, 32), np.random.default_rng(0)
    env.reset(seed=0)
    kinds = set()
    for step in range(200):
        if step % 40 == 0:
            actions = generator.uniform(-1, 1, (32, 2)).astype(np.float32)
        observations, rewards, *_, info = env.step(actions)
        expected = list(map(tasks.khepera_v1_reward, actions, observations, info["bumped"]))
        assert rewards == pytest.approx(expected, abs=1e-5)
        kinds |= set(zip(np.sign(rewards), info["bumped"], strict=True))
    assert kinds == {(1, False), (0, False), (0, True), (-1, False), (-1, True)}


class Rocker:
    """Faces the wall, and goes in and out of the band that earns a reward."""

    def __init__(self, wriggles):
        self.backwards = [(-1, 0), (0, -1)] if wriggles else [(-1, -1)] * 2

    def reset(self, seeds):
        self.step = 0

    def act(self, observations, rewards):
        self.step += 1
        in_band = observations.max(axis=1, keepdims=True) > 0.1
        return np.where(in_band, self.backwards[self.step % 2], 1.0)


@pytest.mark.parametrize("wriggles", [False, True])
def test_rocking_earns_nothing(wriggles):
    def score(env_id):
        report = evaluate(Rocker(wriggles), env_id, "nominal", 8, map="box", start=(900, 500, 0))
        return report.trials[0].outcomes["score"].mean()

    assert score(KHEPERA) > 0.15
    assert score(KHEPERA_V1) < 0.01


def test_pettingzoo_has_the_floor_too():
    env = khepera_wall_follow_v1.parallel_env(robots=3)
    counts = 1023 * np.array([*env.reset(seed=0)[0].values()])
    assert np.abs(counts - counts.round()).max() < 1e-3 and ((counts > 0) & (counts < 15)).any()


def test_a_policy_from_v0_meets_the_rules_of_v1_there():
    policy = load_policy("gnp-paper")
    policy.env_settings = gym.make(KHEPERA).unwrapped.task.to_dict()
    policies = {"old": policy, "new": load_policy("khepera-scripted")}
    assert evaluate(policies, None, "nominal", 1).env_id == KHEPERA
    policies["new"].env_settings = {"start": "wall"}
    report = evaluate(policies, None, "nominal", 4)
    policy.env_settings = {}
    plain = evaluate(policy, KHEPERA_V1, "nominal", 4)
    assert report.env_id == KHEPERA_V1
    assert (report.trials[0].outcomes["score"] == plain.trials[0].outcomes["score"]).all()
