"""Every feature through every interface, at several sizes: the place to look for a slow one."""

import functools
import importlib.util
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image

from benchmarks import stepping, training
from benchmarks.targets import TASKS, Row
from benchmarks.timing import Workload, count, rates, timed
from gym_robust_nav import KHEPERA, LIDAR, NAVIGATION
from gym_robust_nav.board import Board
from gym_robust_nav.maps import Map, Polygon
from gym_robust_nav.wrappers import BreakSensors
from trainers.gnp.genome import SUB_NODE
from trainers.runs.checkpoint import Checkpoint

COLUMNS = ("what", *TASKS, "Lidar")
_LIDAR_STEPS = 200  # Its scripted driver is slow to record.


def rows(repeats: int) -> Iterator[Row]:
    def speed(workload: Workload) -> str:
        return f"{count(rates(workload, repeats).median)}/s"

    def for_both(what: str, make: Callable[..., Workload], *args: Any, **kwargs: Any) -> Row:
        return what, *(speed(make(env_id, *args, **kwargs)) for env_id in TASKS.values()), ""

    def for_all(what: str, make: Callable[..., Workload], *args: Any, **kwargs: Any) -> Row:
        steps = {"steps": _LIDAR_STEPS} if make in batched else {}
        lidar = speed(make(LIDAR, *args, **kwargs, **steps))
        return *for_both(what, make, *args, **kwargs)[:-1], lidar

    batched = stepping.vector, stepping.stable_baselines
    yield for_all("steps, gym.make", stepping.single)
    broken = functools.partial(BreakSensors, faults=stepping.TWO_FAULTS)
    yield for_all("steps, gym.make, BreakSensors", stepping.single, broken)
    for lanes in 1, 64, 1_024, 16_384:
        yield for_all(f"steps, vector of {lanes:,}", stepping.vector, lanes)
    for what, settings in {
        "same-step autoreset": {"autoreset_mode": "SameStep"},
        "keeping trails to render": {"render_mode": "rgb_array"},
        "noise on all sensors": {"faults": [{"kind": "noise", "sensor": "all", "value": 0.02}]},
        "all rays misaligned": {"faults": [{"kind": "misaligned", "sensor": "all", "value": 0.1}]},
        "a dead sensor, with fault_info": {"faults": stepping.TWO_FAULTS[:1], "fault_info": True},
    }.items():
        yield for_all(f"steps, 1,024 lanes, {what}", stepping.vector, **settings)
    for what, settings in {
        "drift every 100 steps": {"drift_every": 100, "disturbance": 0.6},
        "garden map": {"map": "garden"},
        "10,000 wall segments": {"map": squares(movable=False)},
        "10,000 movable segments": {"map": squares(movable=True), "disturbance": 0},
        "a round wall of 10,000 segments": {"map": round_room()},
    }.items():
        yield for_both(f"steps, 1,024 lanes, {what}", stepping.vector, **settings)
    for what, settings in {
        "2,048 beams": {"beams": 2_048},
        "64 people": {"people": 64},
        "a range of 30 m": {"max_range": 30},
    }.items():
        workload = stepping.vector(LIDAR, 256, steps=_LIDAR_STEPS, **settings)
        yield f"steps, 256 lanes, {what}", "", "", speed(workload)
    for robots in 4, 16, 64:
        yield for_all(f"agent-steps, PettingZoo, {robots} robots", stepping.crowd, robots)
    if importlib.util.find_spec("stable_baselines3"):
        for lanes in 64, 1_024:
            yield for_all(
                f"steps, Stable-Baselines3, {lanes:,} lanes", stepping.stable_baselines, lanes
            )
    yield for_all("resets, gym.make", _resets, None)
    yield for_all("resets, 1,024 lanes", _resets, 1_024)
    yield for_both("resets, a new layout each", _resets, None, map="field", layout=None)
    yield for_all("frames", _frames)
    champions = "gp-robust", "gnp-robust", "ppo-turtlebot3"
    for name in champions:  # This compiles.
        training.command(f"evaluate {name} --episodes 2 --out report")
    for command in "evaluate", "stress":
        usages = (training.command(f"{command} {name} --out report") for name in champions)
        yield f"{command}, with its defaults", *(f"{usage.seconds:.1f} s" for usage in usages)
    with tempfile.TemporaryDirectory() as folder:
        yield from _files(Path(folder))


def squares(movable: bool) -> Map:
    corners = range(170, 12_500, 250)
    shapes = [Polygon.rectangle(x, y, x + 80, y + 80) for x in corners for y in corners]
    return Map((12_670, 12_670), *([], shapes) if movable else (shapes, []))


def round_room() -> Map:
    angles = np.linspace(0, 2 * np.pi, 10_000, endpoint=False)
    ring = 5_000 + 4_900 * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    return Map((10_000, 10_000), [Polygon(Polygon.rectangle(0, 0, 1e4, 1e4).points, [ring])])


def _resets(env_id: str, lanes: int | None, **settings: Any) -> Workload:
    env = gym.make_vec(env_id, lanes, **settings) if lanes else gym.make(env_id, **settings)
    return lambda: timed(lambda: [env.reset() for _ in range(20)], 20 * (lanes or 1))


def _frames(env_id: str) -> Workload:
    env = gym.make(env_id, render_mode="rgb_array")
    env.reset(seed=0)
    return lambda: timed(lambda: [env.render() for _ in range(10)], 10)


def _files(folder: Path) -> Iterator[Row]:
    plan, rooms = folder / "plan.png", np.random.default_rng(0).random((250, 250)) > 0.2
    Image.fromarray(rooms.repeat(16, axis=0).repeat(16, axis=1)).save(plan)
    script = "import gymnasium as gym; gym.make('gym_robust_nav:{}', map={!r}).reset()"
    usages = [
        training.process("-c", script.format(env, str(plan))) for env in (NAVIGATION, KHEPERA)
    ]
    yield (
        "a process that opens a 4,000 x 4,000 image",
        *(f"{usage.seconds:.1f} s, {usage.megabytes:.0f} MB" for usage in usages),
        "",
    )

    metrics = {f"group/{name}": 1.0 for name in "abcdefg"}
    with Board(folder) as board:
        _, seconds = timed(
            lambda: ([board.scalars(metrics, i) for i in range(1_000)], board.flush())
        )
    yield "logging a generation", f"{seconds * 1e3:.0f} µs", "", ""
    checkpoint = Checkpoint(1, {"ranked": np.zeros((300, 41, 2), SUB_NODE)})
    yield (
        "saving a checkpoint",
        f"{timed(lambda: checkpoint.save(folder / 'c.npz'))[1] * 1e3:.1f} ms",
        "",
        "",
    )
