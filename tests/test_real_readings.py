"""The benchmark that drives policies on recorded readings, here from a made-up recording."""

import gymnasium as gym
import numpy as np
import pytest

from benchmarks.real_readings import Recording, recorded_score, scores
from gym_robust_nav import KHEPERA, KHEPERA_V1, evaluate
from trainers import load_policy, withhold_reward


def record(path, sensor_model):
    """The simulator's own readings beside the box's right wall, in no particular order."""
    env = gym.make(KHEPERA, map="box", noise=0, sensor_model=sensor_model)
    rows = []
    for angle in range(0, 360, 3):
        for gap in range(49, 4, -2):
            readings = env.reset(options={"pose": (972.5 - gap, 500, np.radians(angle))})[0]
            rows.append([gap, angle, *np.round(1023 * readings)])
    header = "distance_mm,angle_deg," + ",".join(f"s{sensor}" for sensor in range(8))
    np.savetxt(path, rows, "%d", ",", header=header, comments="")
    return Recording(path)


def test_lookups_beside_any_wall_are_what_was_recorded(tmp_path):
    recording = record(tmp_path / "wall.csv", "simulator")
    env = gym.make(KHEPERA, map="box", noise=0)
    poses = [(56.5, 400, 27), (300, 54.5, 6), (947.5, 700, 231), (600, 941.5, 123), (500, 500, 0)]
    for x, y, degrees in poses:
        pose = x, y, np.radians(degrees)
        found = recording.read(*np.array(pose)[:, None], np.random.default_rng(0))
        assert found[0] == pytest.approx(env.reset(options={"pose": pose})[0], abs=1e-3)

    policy = load_policy("khepera-scripted")
    [trial] = evaluate(policy, KHEPERA_V1, "nominal", 16, map="box").trials
    for own_reward in False, True:
        found = recorded_score(policy, recording, 16, own_reward)
        assert found == pytest.approx(trial.outcomes["score"].mean(), abs=0.04)


@pytest.mark.parametrize("wrap", [lambda policy: policy, withhold_reward])
def test_the_shipped_champion_does_not_hang_on_one_simulator(wrap, tmp_path):
    found = scores(wrap(load_policy("gnp-robust")), record(tmp_path / "wall.csv", "measured"), 16)
    for bias in 0.002, 0.01, 0.02:
        assert found[f"bias {bias}"] > found["plain"] - 0.05 > 0.7
    assert found["recording"] > 0.7
