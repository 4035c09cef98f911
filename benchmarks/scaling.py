"""How a whole process's time and memory grow when a job is ten times as large."""

from collections.abc import Iterator

from benchmarks.targets import Row
from benchmarks.training import Usage, command, process

COLUMNS = ("what", "usual", "ten times", "time", "memory")

_STEP_LANES = """
import gymnasium as gym
env = gym.make_vec("gym_robust_nav:{}", {}, threads={})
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
    for algorithm in "gp", "gnp":
        command(f"train {algorithm} --preset paper --generations 2")
    for line, option, *sizes in _TRAINING:
        usual, large = (command(f"train {line} --preset paper {option} {size}") for size in sizes)
        yield _row(f"train {line} {option} {sizes[0]}", usual, large)


def _step(env_id: str, lanes: int, steps: int, threads: int = 1) -> Usage:
    return process("-c", _STEP_LANES.format(env_id, lanes, threads, steps))


def _row(what: str, usual: Usage, large: Usage) -> Row:
    sizes = (f"{usage.seconds:.1f} s, {usage.megabytes:.0f} MB" for usage in (usual, large))
    return what, *sizes, *(f"{b / a:.1f}x" for a, b in zip(usual, large, strict=True))
