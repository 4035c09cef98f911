"""Checks LidarNav-v0 against the images of ROS maps, which it reads without this package's reader.

    python -m benchmarks.lidar_maps MAP.yaml [MAP.yaml ...]

It compares ranges with a walk through the image's pixels. It also looks for each episode's way with
shapely, among the squares of the blocked pixels, for the circle round the robot.
"""

import math
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import shapely
import tyro
import yaml
from PIL import Image
from scipy import ndimage

from gym_robust_nav import LIDAR
from gym_robust_nav._native import Array

ROBOTS = {"turtlebot3 without noise": {"radius": 0.105, "lidar_noise": 0}, "jackal": "jackal"}
# A beam grazes a corner if it agrees with the image once it is shifted by 0.1 mm.
SHIFTS = 1e-4 * np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])


class RosMap:
    """Places are complex numbers, in pixels from the lower left corner."""

    def __init__(self, path: Path) -> None:
        meta = yaml.safe_load(path.read_text())
        grey = np.asarray(Image.open(path.parent / meta["image"]).convert("L"))[::-1] / 255
        self.blocked = (grey if meta["negate"] else 1 - grey) >= meta["free_thresh"]
        self.pixel, (x, y, self.yaw) = meta["resolution"], meta["origin"]
        self.origin = complex(x, y)

    def place(self, x: float, y: float) -> complex:
        return complex((complex(x, y) - self.origin) * np.exp(-1j * self.yaw) / self.pixel)

    def ranges(self, x: float, y: float, angles: Array, longest: float) -> Array:
        """Each beam is cut where it crosses the grid, and ends at its first blocked piece."""
        start, ways = self.place(x, y), np.exp(1j * (angles - self.yaw))[:, None]
        lines = np.arange(math.ceil(longest / self.pixel) + 2)
        cuts = [
            (lines + np.where(way > 0, -at % 1, at % 1)) / np.abs(way)
            for at, way in ((start.real, ways.real), (start.imag, ways.imag))
        ]
        lengths = np.sort(np.hstack(cuts))
        middles = start + ways * (lengths[:, :-1] + lengths[:, 1:]) / 2
        pixels = np.floor([middles.imag, middles.real])
        hits = ndimage.map_coordinates(self.blocked, pixels, order=0, cval=True)
        return np.asarray(
            np.where(hits, self.pixel * lengths[:, :-1], longest).min(1).clip(0, longest)
        )

    def regions(self, radius: float) -> Any:
        """The separate regions where the centre of a disc can be."""
        row, edge = np.nonzero(np.diff(np.pad(~self.blocked, ((0, 0), (1, 1))), axis=1))
        free = shapely.union_all(shapely.box(edge[::2], row[::2], edge[1::2], row[::2] + 1))
        return shapely.get_parts(free.buffer(-radius / self.pixel, quad_segs=16))


def check(path: Path, robot: str, episodes: int) -> str:
    env: Any = gym.make(LIDAR, map=path, robot=ROBOTS[robot]).unwrapped
    image, model, angles = RosMap(path), env.task.model, env.task.angles
    regions, errors, ways = image.regions(env.task.radius), [], 0
    for seed in range(episodes):
        observation, _ = env.reset(seed=seed)
        x, y, heading = env.pose
        ends = image.place(x, y), image.place(*env.target)
        ways += np.all([shapely.contains_xy(regions, e.real, e.imag) for e in ends], axis=0).any()
        x, y = (
            x + model.lidar_offset * math.cos(heading),
            y + model.lidar_offset * math.sin(heading),
        )
        expected = [
            image.ranges(x + dx, y + dy, heading + angles, model.max_range).clip(model.min_range)
            for dx, dy in SHIFTS
        ]
        errors.append(np.abs(observation[: len(angles)] * model.max_range - np.array(expected)))
    is_off = np.greater(errors, 1e-3)
    return (
        f"{path}, {robot}: {ways:,} of {episodes:,} episodes have a way. Of {is_off[:, 0].size:,} "
        f"ranges, {is_off[:, 0].sum()} are over 1 mm off, and {is_off.all(axis=1).sum()} of those "
        "do not graze a corner."
    )


def main(maps: list[Path], /, episodes: int = 1_000) -> None:
    for path in maps:
        for robot in ROBOTS:
            print(check(path, robot, episodes), flush=True)


if __name__ == "__main__":
    tyro.cli(main)
