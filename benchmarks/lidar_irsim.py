"""Compares the lidar's ranges with those of ir-sim, an independent simulator, in a BARN world.

    pip install ir-sim
    python -m benchmarks.lidar_irsim the-barn-challenge/jackal_helper/worlds/BARN/world_150.world

The posts are read for ir-sim without this package's reader. It draws each as a polygon of 64 sides.
"""

import math
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import gymnasium as gym
import numpy as np
import tyro

from benchmarks.peers import irsim_env
from gym_robust_nav import LIDAR

RANGE, FOV, OFFSET = 5.0, 1.5 * math.pi, 0.055  # These are the Jackal's.


def peer_lidar(world: Path, beams: int) -> Any:
    posts = [
        {
            "shape": {"name": "circle", "radius": float(radius)},
            "state": [*map(float, model.findtext("pose", "").split()[:2]), 0],
        }
        for model in ElementTree.parse(world).iterfind("world/model")
        if (radius := model.findtext("link/collision/geometry/cylinder/radius"))
    ]
    lidar = {"range_max": RANGE, "angle_range": FOV, "number": beams, "offset": [OFFSET, 0, 0]}
    robot = {"kinematics": {"name": "diff"}, "sensors": [{"name": "lidar2d", **lidar}]}
    scene = {"world": {"width": 30, "height": 30, "offset": [-15, -10]}, "robot": [robot]}
    return irsim_env(scene | {"obstacle": posts})


def main(world: Path, /, poses: int = 200, beams: int = 720) -> None:
    """Scan from random poses between the world's side walls."""
    env: Any = gym.make(LIDAR, map=world, robot="jackal", beams=beams).unwrapped
    peer, ours, theirs, seed = peer_lidar(world, beams), list[Any](), [], 0
    while len(ours) < poses:
        observation, _ = env.reset(seed=(seed := seed + 1))
        if -4.5 < env.pose[0] < 0 < env.pose[1] < 9.6:
            peer.robot.lidar.step(np.reshape(env.pose, (3, 1)))
            ours.append(RANGE * observation[:beams])
            theirs.append(peer.robot.lidar.range_data.copy())
    errors = 1_000 * np.abs(np.subtract(ours, theirs))
    print(f"{errors.size:,} beams, of which {np.mean(np.less(theirs, RANGE)):.0%} meet a post")
    print(f"half are within {np.median(errors):.3f} mm, 99% {np.quantile(errors, 0.99):.2f} mm")
    print(f"more than 5 mm apart: {np.mean(errors > 5):.3%}")
    # A polygon lies inside its circle, so a beam that grazes a post may pass it in ir-sim.
    print(f"the most by which ours is longer: {1_000 * np.subtract(ours, theirs).max():.3f} mm")


if __name__ == "__main__":
    tyro.cli(main)
