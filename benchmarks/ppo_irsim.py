"""Runs a TurtleBot3 policy, unchanged, here and in ir-sim, an independent simulator.

    pip install ir-sim
    python -m benchmarks.ppo_irsim

Both get the same generated rooms, starts and targets. ir-sim moves the robot, casts the beams, and
judges arrival and contact by itself.
"""

import math
from collections import Counter
from typing import Any

import gymnasium as gym
import numpy as np
import tyro

from benchmarks.peers import irsim_env
from gym_robust_nav import LIDAR
from gym_robust_nav.maps import Disc
from gym_robust_nav.seeds import Purpose, derive_seeds
from trainers import load_policy

BEAMS, RANGE, STEPS = 64, 3.5, 1_000
LIMITS = np.array([0.22, 2.84])


def peer_of(env: Any) -> Any:
    """The episode that `env` has just begun, in ir-sim."""
    width, height = env.world.size
    border = [[0, 0], [width, 0], [width, height], [0, height], [0, 0]]
    obstacles = [{"shape": {"name": "linestring", "vertices": border}, "state": [0, 0, 0]}]
    for shape in env.world.walls:
        if isinstance(shape, Disc):
            outline, place = {"name": "circle", "radius": shape.radius}, shape.centre.tolist()
        else:
            outline, place = {"name": "polygon", "vertices": shape.points.tolist()}, [0, 0]
        obstacles.append({"shape": outline, "state": [*place, 0]})
    # Its fan includes both ends, so it has one beam more, which repeats the first.
    lidar = {"angle_range": math.tau, "number": BEAMS + 1, "range_min": 0.12, "range_max": RANGE}
    robot = {
        "kinematics": {"name": "diff"},
        "shape": {"name": "circle", "radius": 0.105},
        "state": list(env.pose),
        "goal": [*env.target, 0],
        "goal_threshold": 0.25,
        "vel_min": (-LIMITS).tolist(),
        "vel_max": LIMITS.tolist(),
        "acce": [2.5, 3.2],
        "sensors": [{"name": "lidar2d", "noise": True, "std": 0.01, **lidar}],
    }
    world = {"width": width, "height": height, "step_time": 0.1}
    return irsim_env({"world": world, "robot": [robot], "obstacle": obstacles})


def play_there(peer: Any, policy: Any) -> str:
    robot = peer.robot
    robot.lidar.step(robot.state)
    for _ in range(STEPS):
        (x, y, heading), (goal_x, goal_y, _) = robot.state.ravel(), robot.goal.ravel()
        bearing = math.atan2(goal_y - y, goal_x - x) - heading
        goal = (
            min(math.dist((x, y), (goal_x, goal_y)) / 10, 1),
            math.cos(bearing),
            math.sin(bearing),
        )
        ranges, speeds = robot.lidar.range_data[:BEAMS] / RANGE, robot.velocity.ravel() / LIMITS
        action = policy.act(np.concatenate([ranges, goal, speeds])[None])[0]
        peer.step((action * LIMITS)[:, None])
        if robot.collision or robot.arrive:
            return "contact" if robot.collision else "success"
    return "time-out"


def play_here(env: Any, observation: Any, policy: Any) -> str:
    for _ in range(STEPS):
        observation, _, terminated, _, info = env.step(policy.act(observation[None])[0])
        if terminated:
            return "success" if info["is_success"] else "contact"
    return "time-out"


def main(policy: str = "ppo-turtlebot3", episodes: int = 100) -> None:
    driver, env = load_policy(policy), gym.make(LIDAR).unwrapped
    here, there = Counter[str](), Counter[str]()
    for seed in derive_seeds(Purpose.TEST, episodes).tolist():
        observation, _ = env.reset(seed=seed)
        driver.reset([seed])
        there[play_there(peer_of(env), driver)] += 1
        driver.reset([seed])
        here[play_here(env, observation, driver)] += 1
    for name, outcomes in ("gym-robust-nav", here), ("ir-sim", there):
        print(f"{name}:", ", ".join(f"{kind} {n}/{episodes}" for kind, n in outcomes.most_common()))


if __name__ == "__main__":
    tyro.cli(main)
