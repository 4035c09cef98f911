"""Compares the stress search with random sampling, by the distinct failing worlds that each finds.

    python -m benchmarks.failing_worlds

Both get the same number of steps, and the scan at a reset counts as one. Each world that either
names is then made as an ordinary env, which proves a way to the target for the circle round the
robot, and is played to its end on a new seed. It counts only if it fails again, and is distinct:

- Every try has a newly generated building or thicket, so no two worlds share one.
- Of failures whose paths are alike, only the first counts. Paths are alike if, seen from their
  starts, all of nine evenly spaced points along them are within one robot radius.

A nudge, or an obstacle that the robot never meets, leaves the path alike.
"""

import time
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
import tyro

import trainers
from gym_robust_nav import LIDAR
from gym_robust_nav.maps import Map
from gym_robust_nav.robustness.episodes import Execution
from gym_robust_nav.robustness.planning import Home
from gym_robust_nav.robustness.search.changes import keywords_for
from gym_robust_nav.robustness.search.moves import own_worlds
from gym_robust_nav.robustness.search.tester import Tester
from gym_robust_nav.robustness.search.traps import Traps, waypoints

COLUMNS = (
    *("policy", "seed", "random", "search", "ratio", "failed again"),
    *("ratio if the replays count", "ratio a second"),
)
_SAMPLED = 32


def sample(tester: Tester) -> Iterator[list[Map]]:
    while True:
        trial = tester.run({}, seeds := tester.new_seeds(_SAMPLED))
        tester.steps += _SAMPLED
        yield own_worlds(trial.task, seeds[tester.scores(trial) == 0])


def search(tester: Tester) -> Iterator[list[Map]]:
    traps = Traps(tester)
    while True:
        resets, failures = traps.try_batch()
        tester.steps += resets
        yield [failure.world for failure in failures]


def replay(tester: Tester, world: Map) -> tuple[Any, bool]:
    """The path, in robot radii from the start's pose, and whether the episode failed."""
    keywords = vars(tester.task) | keywords_for(tester.task, world) | {"floor": "all"}
    env: Any = gym.make(LIDAR, **keywords).unwrapped
    tester.policy.reset(seeds := tester.new_seeds(1))
    (observation, info), reward, over = env.reset(seed=int(seeds[0])), 0.0, False
    robot = env.simulation.robot(0)
    path, heading = [complex(robot.x, robot.y)], complex(robot.cos, robot.sin)
    while not over and len(path) <= tester.healthy.steps:
        [action] = tester.policy.act(observation[None], np.array([reward]))
        observation, reward, over, _, info = env.step(action)
        path.append(complex(robot.x, robot.y))
    return (np.array(path) - path[0]) / heading / tester.task.radius, not info["is_success"]


def measure(name: str, method: Any, seed: int, steps: int) -> dict[str, float]:
    policy, worlds = trainers.load_policy(name), []
    home = Home(LIDAR, policy.env_settings, {}, None)
    tester = Tester(name, policy, home, Execution(2_048, 1, False, {}, 0), seed, 10, None, False)
    batches, began = method(tester), time.process_time()
    tester.steps *= method is search  # The search learns the robot's speed from healthy episodes.
    while tester.steps < steps:
        worlds += next(batches)
    seconds, replays = time.process_time() - began, [replay(tester, world) for world in worlds]
    distinct: list[Any] = []
    for path in (failed := [waypoints(path) for path, has_failed in replays if has_failed]):
        distinct += [path] * all(abs(path - other).max() > 1 for other in distinct)
    replayed = sum(len(path) for path, _ in replays) * (method is search)
    return {
        "distinct": len(distinct),
        "again": len(failed) / max(len(worlds), 1),
        "a step": len(distinct) / tester.steps,
        "with replays": len(distinct) / (tester.steps + replayed),
        "a second": len(distinct) / seconds,
    }


def main(
    policies: tuple[str, ...] = ("ppo-jackal", "ppo-turtlebot3", "lidar-scripted"),
    seeds: tuple[int, ...] = (1, 2, 3),
    steps: int = 100_000,
) -> None:
    """Print a Markdown table. A last batch runs over, so ratios go by the steps really taken."""
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    for name in policies:
        for seed in seeds:
            random, found = (measure(name, method, seed, steps) for method in (sample, search))
            ratio, *others = (
                f"{found[key] / random[key]:.1f}" if random[key] else "–"
                for key in ("a step", "with replays", "a second")
            )
            counts = random["distinct"], found["distinct"], ratio, f"{found['again']:.0%}", *others
            print("|", " | ".join(map(str, [f"`{name}`", seed, *counts])), "|", flush=True)


if __name__ == "__main__":
    tyro.cli(main)
