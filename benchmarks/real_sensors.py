"""Compares the Khepera's sensor models with a recording of a real robot facing a flat wall.

    python benchmarks/real_sensors.py RECORDING.csv

Columns: `distance_mm`, the gap between body and wall; `angle_deg`, 0 when the robot faces the wall
and growing as it turns left; and the readings `s0` to `s7`, from 0 to 1023.
"""

import math
from pathlib import Path

import gymnasium as gym
import numpy as np
import tyro

from gym_robust_nav import KHEPERA
from gym_robust_nav._native import Array
from gym_robust_nav.tasks.khepera.step import FULL_READING, RADIUS

SIDE = 1_000  # of the empty box, whose right wall stands in for the real one


def simulate(model: str, recording: Array) -> Array:
    """Noiseless readings [row, sensor] at the recorded poses."""
    env = gym.make(KHEPERA, map="box", noise=0, sensor_model=model)
    poses = [
        (SIDE - RADIUS - gap, SIDE / 2, math.radians(angle))
        for gap, angle in recording[["distance_mm", "angle_deg"]].tolist()
    ]
    return FULL_READING * np.array([env.reset(options={"pose": pose})[0] for pose in poses])


def main(recording: Path, /) -> None:
    """Print how well each sensor model fits a recording."""
    rows = np.genfromtxt(recording, delimiter=",", names=True)
    real = np.transpose([rows[f"s{sensor}"] for sensor in range(8)])
    print(f"{len(rows):,} poses, {real.size:,} readings")
    for model in "measured", "simulator":
        simulated = simulate(model, rows)
        overall = np.corrcoef(real.ravel(), simulated.ravel())[0, 1]
        each = np.corrcoef(real.T, simulated.T).diagonal(8)
        error = np.sqrt(np.mean((real - simulated) ** 2))
        print(
            f"{model}: correlation {overall:.3f} (by sensor, {each.min():.3f} to "
            f"{each.max():.3f}), RMS error {error:.0f}"
        )


if __name__ == "__main__":
    tyro.cli(main)
