"""The project's speed targets, each beside its yardstick."""

import importlib.util
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks import evaluation, outside, peers, training
from benchmarks.stepping import (
    DRAWN_FAULTS,
    TWO_FAULTS,
    crowd,
    single,
    single_cartpole,
    vector,
    vector_cartpole,
)
from benchmarks.timing import Spread, Workload, compare, count, rates
from gym_robust_nav import KHEPERA, LIDAR, NAVIGATION
from gym_robust_nav.faults import Noise
from gym_robust_nav.tasks.lidar import barn
from gym_robust_nav.wrappers.vector import BreakSensors

COLUMNS = ("what", "result", "against", "ratio (range)", "must", "goal", "verdict")
TASKS = {"Navigation": NAVIGATION, "Khepera": KHEPERA}
JACKAL: dict[str, Any] = {"robot": "jackal", "map": "thicket"}
Row = tuple[str, ...]


def rows(repeats: int) -> Iterator[Row]:
    def faster(what: str, ours: Workload, name: str, other: Workload, *bars: float) -> Row:
        speed, ratio = compare(ours, other, repeats)
        return what, f"{count(speed.median)}/s", name, ratio.show(".3g"), *_judge(ratio, bars, 1)

    one, many = ("single CartPole", single_cartpole()), ("vector CartPole", vector_cartpole())
    for name, yardstick in one, many:
        yield name, f"{count(rates(yardstick, repeats).median)}/s", *[""] * 5
    for task, env_id in TASKS.items():
        yield faster(f"{task}, gym.make", single(env_id), *one, 3, 5)
    yield faster("Khepera, 1,024 lanes", vector(KHEPERA), *many, 1, 2)
    yield faster("Navigation, 1,024 lanes", vector(NAVIGATION), *many, 0.6, 1.2)
    paper = vector(NAVIGATION, observation="paper")
    yield faster("Navigation, paper senses, 1,024 lanes", paper, *many, 3, 12)
    yield faster("Lidar, Jackal, gym.make", single(LIDAR, **JACKAL), *one, 1.5, 3)
    for what, settings, bars in lidar_worlds():
        # The scripted driver is slow to record, and arrives within so many steps.
        yield faster(f"Lidar, {what}", vector(LIDAR, steps=400, **settings), *many, *bars)
    for task, env_id in TASKS.items():
        yield faster(f"{task}, PettingZoo, 4 robots", crowd(env_id, 4), *one, 2, 4)
    for task, env_id in TASKS.items():
        healthy = "no faults", vector(env_id)
        by_keyword = vector(env_id, faults=TWO_FAULTS)
        wrapped = vector(env_id, wrap=lambda env: BreakSensors(env, TWO_FAULTS))
        yield faster(f"{task}, two faults by keyword", by_keyword, *healthy, 0.7, 0.9)
        yield faster(f"{task}, two faults by wrapper", wrapped, *healthy, 0.7, 0.9)
        drawn = vector(env_id, faults=DRAWN_FAULTS)
        yield faster(f"{task}, faults drawn from distributions", drawn, *healthy, 0.8, 0.9)
    yield faster("trainers.score, 8 recurrent units", training.scored_networks(), *many, 1, 1.5)
    for what, (own, built_in) in users_code().items():
        yield faster(what, own, "the built-in one", built_in, 0.8, 1)
    for champion in "gnp-robust", "gp-robust":
        bare = "its bare rollouts", evaluation.bare_rollouts(champion)
        yield faster(f"evaluate {champion}", evaluation.evaluated(champion), *bare, 0.5, 0.8)
    quick = evaluation.evaluated(champion, path_ratio=False)
    yield faster(f"evaluate {champion} --no-path-ratio", quick, *bare)
    for task, env_id in TASKS.items():
        threaded, alone = vector(env_id, 16_384, threads=2), vector(env_id, 16_384)
        yield faster(f"{task}, 16,384 lanes, 2 threads", threaded, "1 thread", alone, 1.7, 1.9)

    if importlib.util.find_spec("stable_baselines3"):
        for what, settings in ("Jackal", {}), ("Jackal, no held actions", {"action_repeat": 1}):
            ppo = training.ppo_generations(**settings)
            yield faster(f"train ppo, {what}", ppo, *many, 0.01, 0.03)
    if importlib.util.find_spec("deap"):
        ants = {"a leaner ant": peers.lean_ant()}
        if source := os.environ.get("DEAP_SOURCE"):
            ants = {"DEAP's ant": peers.deap_example(Path(source))} | ants
        for how, folded in ("turns folded", True), ("one by one", False):
            terminals = training.gp_terminals(folded)
            for name, ant in ants.items():
                yield faster(f"GP terminals, {how}", terminals, name, ant, 200, 500)
    if importlib.util.find_spec("minigrid"):
        yield faster("Navigation, gym.make", single(NAVIGATION), "Minigrid", peers.minigrid())
    if importlib.util.find_spec("mpe2"):
        yield faster(
            "Khepera, PettingZoo, 4 robots", crowd(KHEPERA, 4), "mpe2", peers.simple_spread()
        )
    if importlib.util.find_spec("irsim"):
        lidar = single(LIDAR, **JACKAL)
        yield faster("Lidar, Jackal, gym.make", lidar, "ir-sim", peers.irsim_steps())
    if importlib.util.find_spec("jaxmarl"):
        lidar = vector(LIDAR, steps=400, **JACKAL)
        yield faster("Lidar, Jackal, thicket", lidar, "JaxNav", peers.jaxnav_steps())

    for line, bars in ("gp --worlds 20", (80, 40)), ("gnp", (280, 130)):
        runs, ratio = compare(training.whole_runs(f"train {line} --preset paper"), many[1], repeats)
        cost = _inverse(ratio, 1e-6)
        yield (
            f"train {line} --preset paper",
            f"{1 / runs.median:.1f} s",
            "million vector CartPole steps",
            cost.show(".0f"),
            *_judge(cost, bars, -1),
        )
    for task, env_id in (TASKS | {"Lidar": LIDAR}).items():
        for when, cached, bars in ("cached", True, (0.7, 0.5)), ("first time", False, (10, 4)):
            start_up = _inverse(
                rates(training.first_step(env_id, cached), repeats if cached else 2), 1
            )
            yield (
                f"{task}, make to first step, {when}",
                f"{start_up.median:.2f} s",
                "seconds",
                start_up.show(".2f"),
                *_judge(start_up, bars, -1),
            )


def lidar_worlds() -> Iterator[tuple[str, dict[str, Any], tuple[float, float]]]:
    """Set BARN_WORLD to a world of BARN, and ROS_MAP to a map's YAML file, to time those too."""
    yield "Jackal, thicket", JACKAL, (0.085, 0.25)
    yield "Jackal, thicket, 720 beams", JACKAL | {"beams": 720}, (0.02, 0.04)
    if world := os.environ.get("BARN_WORLD"):
        trip = {"start": barn.START, "target": barn.TARGET, "target_radius": 1}
        yield f"Jackal, {Path(world).stem}", JACKAL | trip | {"map": world}, (0.085, 0.25)
    for name in filter(None, ["rooms", os.environ.get("ROS_MAP")]):
        people = {"map": name, "people": 8}
        yield f"TurtleBot3, {Path(name).parent.name or name}, 8 people", people, (0.085, 0.25)


def users_code() -> dict[str, tuple[Workload, Workload]]:
    """Each does the same work twice: with a user's functions, and with the package's."""
    own, gnp = outside.OwnKhepera.env_id, training.gnp_generations
    noisy = (gnp(KHEPERA, faults=[kind("all", 0.1)]) for kind in (outside.OwnNoise, Noise))
    return {
        "A user's copy of the Khepera, 1,024 lanes": (vector(own), vector(KHEPERA)),
        "A user's copy of the Khepera, in training": (gnp(own), gnp(KHEPERA)),
        "A user's reward, in training": (gnp(outside.OwnReward.env_id), gnp(KHEPERA)),
        "A user's kind of fault, in training": (next(noisy), next(noisy)),
    }


def _inverse(values: Spread, scale: float) -> Spread:
    return Spread(scale / values.median, scale / values.high, scale / values.low)


def _judge(result: Spread, bars: tuple[float, ...], sign: int) -> Row:
    """`sign` is 1 where more is better, and -1 where less is."""
    if not bars:
        return "", "", ""
    reached = sum(sign * result.median >= sign * bar for bar in bars)
    return *(f"{bar:g}" for bar in bars), ("missed", "must", "goal")[reached]
