"""Scores Khepera policies on a real robot's readings, and on sensors that are slightly off.

    python -m benchmarks.real_readings RECORDING.csv POLICY [POLICY ...]

The recording has the columns that `real_sensors.py` lists, for every pair of its distances and
angles. In the empty box, each reading is then looked up in it.
"""

from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import tyro

from gym_robust_nav import KHEPERA_V1, evaluate
from gym_robust_nav._native import Array
from gym_robust_nav.faults import Bias
from gym_robust_nav.robustness import Condition
from gym_robust_nav.seeds import Purpose, derive_seeds
from gym_robust_nav.tasks.khepera.step import (
    FULL_READING,
    NEAR_WALL,
    RADIUS,
    SENSOR_ANGLES,
    TOO_NEAR,
)
from trainers import load_policy, withhold_reward

SIDE = 1_000  # of the empty box
STEPS = 1_000
BIASES = 0.002, 0.01, 0.02
_WALL_BEARINGS = np.array([0, 90, 180, 270])  # of the right, top, left and bottom walls


class Recording:
    """The readings of a real robot beside one flat wall."""

    def __init__(self, path: Path) -> None:
        rows = np.sort(
            np.genfromtxt(path, delimiter=",", names=True), order=["distance_mm", "angle_deg"]
        )
        self._gaps, self._angles = np.unique(rows["distance_mm"]), np.unique(rows["angle_deg"])
        if len(rows) != len(self._gaps) * len(self._angles) or len(self._gaps) < 2:
            raise ValueError(
                f"{path} must have one row for each angle at each of several distances"
            )
        readings = np.transpose([rows[f"s{sensor}"] for sensor in range(8)]) / FULL_READING
        self._table = readings.reshape(len(self._gaps), len(self._angles), 8)
        turns = np.radians(rows["angle_deg"])[:, None] + SENSOR_ANGLES
        self._idle = readings[np.cos(turns) < 0]  # of the sensors that face away from the wall

    def read(self, x: Array, y: Array, heading: Array, generator: np.random.Generator) -> Array:
        """Readings [robot, sensor] in the box, from the nearest recorded poses.

        In a corner the larger reading counts. Away from all walls, sensors read as idle ones did.
        """
        gaps = np.transpose([SIDE - x, SIDE - y, x, y]) - RADIUS
        angles = np.degrees(heading)[:, None] - _WALL_BEARINGS
        rows = np.abs(gaps[..., None] - self._gaps).argmin(axis=-1)
        columns = np.abs((angles[..., None] - self._angles + 180) % 360 - 180).argmin(axis=-1)
        in_range = gaps <= self._gaps[-1] + (self._gaps[-1] - self._gaps[-2]) / 2
        seen = (self._table[rows, columns] * in_range[..., None]).max(axis=1)
        idle = generator.choice(self._idle, seen.shape)
        return np.where(in_range.any(axis=1, keepdims=True), seen, idle)


def recorded_score(policy: Any, recording: Recording, episodes: int, own_reward: bool) -> float:
    """The mean reward a step: the env's own, or else the one that the recorded readings earn."""
    env = gym.make_vec(KHEPERA_V1, episodes, map="box")
    each = env.unwrapped.simulation.each  # type: ignore[attr-defined]
    seeds, generator = derive_seeds(Purpose.TEST, episodes, 0), np.random.default_rng(0)

    def read() -> Array:
        return recording.read(each("x"), each("y"), np.arctan2(each("sin"), each("cos")), generator)

    env.reset(seed=seeds.tolist())
    policy.reset(seeds)
    readings, rewards, total = read(), np.zeros(episodes), 0.0
    for _ in range(STEPS):
        actions = policy.act(readings, rewards)
        _, rewards, _, _, info = env.step(actions)
        readings = read()
        if not own_reward:
            rewards = _rewards(actions, readings, info["bumped"])
        total += rewards.mean()
    return total / STEPS


def _rewards(actions: Array, readings: Array, bumped: Array) -> Array:
    """The reward of `KheperaWallFollow-v1`, for readings that it did not make."""
    left, right = np.clip(actions, -1, 1).T
    speed, largest = (left + right) / 2, readings.max(axis=1)
    earns = (largest > NEAR_WALL) & (largest < TOO_NEAR) & ~bumped
    return np.where(speed < 0, speed, speed * (1 - np.sqrt(np.abs(right - left) / 2)) * earns)


def scores(policy: Any, recording: Recording, episodes: int) -> dict[str, float]:
    """The reward a step under each condition, and the share of the walls that is covered."""
    biased = [
        Condition(f"bias {bias}", {"faults": [Bias(tuple(range(8)), bias)]}) for bias in BIASES
    ]
    report = evaluate(policy, KHEPERA_V1, [Condition("plain"), *biased], episodes, start="wall")
    found = {trial.condition.name: report.estimate(trial).mean for trial in report.trials}
    found["recording"] = recorded_score(policy, recording, episodes, own_reward=False)
    found["recording, env's reward"] = recorded_score(policy, recording, episodes, own_reward=True)
    report = evaluate(policy, KHEPERA_V1, "dead-sensors", episodes, start="wall")
    healthy, *dead = (report.estimate(trial).mean for trial in report.trials)
    wall = float(report.trials[0].outcomes["wall_covered"].mean())
    return found | {"healthy": healthy, "worst dead": min(dead), "wall": wall}


def main(recording: Path, policies: list[str], /, episodes: int = 200) -> None:
    """Print each policy's scores as a table, with the reward given to it and withheld."""
    real = Recording(recording)
    rows = {
        f"{name} | {reward}": scores(wrap(load_policy(name)), real, episodes)
        for reward, wrap in [("given", lambda policy: policy), ("withheld", withhold_reward)]
        for name in policies
    }
    print("| policy | reward |", " | ".join(next(iter(rows.values()))), "|")
    for label, row in rows.items():
        print(f"| {label} |", " | ".join(f"{score:.2f}" for score in row.values()), "|")


if __name__ == "__main__":
    tyro.cli(main)
