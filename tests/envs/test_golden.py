"""Recorded episodes of each env. Once it is released, a change to them means a new version.

To record them again: python -m tests.envs.test_golden
"""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from gym_robust_nav import KHEPERA, KHEPERA_V1, LIDAR, NAVIGATION
from tests.episodes import play

GOLDEN = Path(__file__).with_name("golden.json")
FAULTS = [
    {"kind": "noise", "sensor": "random", "value": 0.1, "start": [0, 50]},
    {"kind": "dropout", "sensor": [4, 5], "probability": 0.5},
]
CASES = {
    "navigation": (NAVIGATION, {}),
    "navigation, changing": (NAVIGATION, {"layout": None, "drift_every": 50, "faults": FAULTS}),
    "khepera": (KHEPERA, {}),
    "khepera, changing": (
        KHEPERA,
        {"map": "garden", "disturbance": 1, "sensor_model": "measured", "faults": FAULTS},
    ),
    "khepera v1": (KHEPERA_V1, {}),
    "khepera v1, changing": (
        KHEPERA_V1,
        {"map": "garden", "disturbance": 1, "sensor_range": (0.7, 1.2), "faults": FAULTS},
    ),
    "lidar": (LIDAR, {"beams": 8, "people": 3}),
    "lidar, thicket": (
        LIDAR,
        {"map": "thicket", "robot": "jackal", "beams": 8, "people": 3, "faults": FAULTS},
    ),
}
# Platforms differ in the last bits of sines and square roots. Actions ignore the observations, so
# such differences do not grow, and they stay far below this.
TOLERANCE = 1e-3


def record(env_id, settings):
    """Samples of two episodes, with the obstacles' mean place and the return at each one's end."""
    env, rows = gym.make(env_id, **settings), []
    if env_id == NAVIGATION:
        actions = [{0: 1, 1: 1, 20: 2, 41: 3, 45: 2}.get(step % 70, 0) for step in range(300)]
    elif env_id == LIDAR:
        actions = [(0.1, 0.1) if step % 70 < 55 else (-0.1, -0.2) for step in range(300)]
    else:
        actions = [(1, 0.9) if step % 70 < 55 else (-0.6, 0.2) for step in range(300)]
    for seed in 2024, None:
        first, _ = env.reset(seed=seed)
        steps = play(env, actions)
        summary = [*env.unwrapped.world.obstacle_positions.mean(axis=0), steps[:, len(first)].sum()]
        rows += [first, *steps[::30], summary]
    return [np.round(np.asarray(row, float), 5).tolist() for row in rows]


@pytest.mark.parametrize("name", CASES)
def test_golden(name):
    for row, golden in zip(record(*CASES[name]), json.loads(GOLDEN.read_text())[name], strict=True):
        assert row == pytest.approx(golden, abs=TOLERANCE)


if __name__ == "__main__":
    recorded = json.dumps({name: record(*case) for name, case in CASES.items()})
    GOLDEN.write_text(recorded.replace("], ", "],\n") + "\n")
