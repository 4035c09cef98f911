"""How a whole process's time and memory grow when a job is ten times as large."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.targets import Row
from benchmarks.training import Usage, command, process
from gym_robust_nav import LIDAR
from gym_robust_nav.maps import Map, Polygon

COLUMNS = ("what", "usual", "ten times", "time", "memory")

_STEP_LANES = """
import gymnasium as gym
env = gym.make_vec("gym_robust_nav:{}", {}, **{})
env.reset(seed=0)
env.action_space.seed(0)
actions = [env.action_space.sample() for _ in range(32)]
for step in range({}):
    env.step(actions[step % 32])
"""
_TRAINING = (
    ("gp --seed 1", "--parents", 30, 97),  # populations of 960 and 9,603
    ("gp --seed 1", "--worlds", 20, 200),
    ("gp --seed 1", "--generations", 200, 2_000),
    ("gnp --generations 100", "--population", 300, 3_000),
    ("gnp --population 30", "--generations", 1_000, 10_000),
)


def rows(repeats: int) -> Iterator[Row]:
    """Each job runs once, after a small one that compiles."""
    for env_id in "RobustNav-v0", "KheperaWallFollow-v0":
        _, usual, large = (_step(env_id, lanes, 12_000) for lanes in (1, 1_024, 10_240))
        yield _row(f"{env_id}, 1,024 lanes", usual, large)
        usual, long = (_step(env_id, 2_048, steps, threads=2) for steps in (24_000, 240_000))
        yield _row(f"{env_id}, 24,000 steps of 2,048 lanes on 2 threads", usual, long)
    _, lidar = (_step(LIDAR, lanes, 3_000) for lanes in (1, 1_024))
    yield _row(f"{LIDAR}, 1,024 lanes, 3,000 steps", lidar, _step(LIDAR, 10_240, 3_000))
    yield _row(f"{LIDAR}, 64 beams", lidar, _step(LIDAR, 1_024, 3_000, beams=640))
    with tempfile.TemporaryDirectory() as folder:
        halls = (_hall(Path(folder), side) for side in (20, 63))
        usual, large = (_step(LIDAR, 1_024, 3_000, map=hall) for hall in halls)
    yield _row(f"{LIDAR}, a hall of 400 square metres", usual, large)
    for algorithm in "gp", "gnp":
        command(f"train {algorithm} --preset paper --generations 2")
    for line, option, *sizes in _TRAINING:
        usual, large = (command(f"train {line} --preset paper {option} {size}") for size in sizes)
        yield _row(f"train {line} {option} {sizes[0]}", usual, large)


def _hall(folder: Path, side: int) -> str:
    """The path of a square map with a pillar in every square metre."""
    corners, path = range(1, side), folder / f"{side}.json"
    pillars = [Polygon.rectangle(x, y, x + 0.2, y + 0.2) for x in corners for y in corners]
    Map((side, side), pillars).save(path)
    return str(path)


def _step(env_id: str, lanes: int, steps: int, **settings: object) -> Usage:
    return process("-c", _STEP_LANES.format(env_id, lanes, settings, steps))


def _row(what: str, usual: Usage, large: Usage) -> Row:
    sizes = (f"{usage.seconds:.1f} s, {usage.megabytes:.0f} MB" for usage in (usual, large))
    return what, *sizes, *(f"{b / a:.1f}x" for a, b in zip(usual, large, strict=True))
