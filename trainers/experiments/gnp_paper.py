"""Park, Mabu and Hirasawa's experiments: training, and a sensor that dies in mid-episode."""

import csv
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from rich.console import RenderableType

from gym_robust_nav._native import Array
from gym_robust_nav.robustness.style import COLOURS, MARKERS
from gym_robust_nav.tasks.khepera.suites import ACCIDENT_STEP
from trainers.experiments.accidents import Accidents, StopsLearning, accidents
from trainers.experiments.bands import add_legend, band, band_cell, captioned, new_plot, plot_seeds
from trainers.experiments.claims import Verdict, judge
from trainers.experiments.findings import Row, table
from trainers.experiments.jobs import Job
from trainers.runs.config import RunConfig
from trainers.runs.folder import RunFolder
from trainers.training import Run

EPISODES = 200
SARSA, STOPPED, PLAIN = "SARSA", "learning stopped", "plain GNP"
_COLOUR = dict(zip((SARSA, STOPPED, PLAIN), COLOURS, strict=False))
_WORKING = 0.35  # in reward a step and in the share of wall covered; the paper gives no number
_RECOVERED = 0.5  # of the healthy score
_STEPS_A_POINT = 25


class Trained(NamedTuple):
    fitness: Array  # [generation, (best, mean)]
    tests: dict[str, Accidents]  # by controller


Measured = dict[str, Trained]  # SARSA's run, and plain GNP's


def jobs(seed: int, preset: str, episodes: int, **options: Any) -> dict[str, Job]:
    return {
        controller: Job(
            f"{name},seed={seed}",
            RunConfig.create("gnp", preset, None, {**options, "seed": seed, "learning": learning}),
            partial(_measure, controller, episodes),
        )
        for controller, name, learning in [(SARSA, "sarsa", True), (PLAIN, "plain", False)]
    }


def _measure(controller: str, episodes: int, run: Run, threads: int) -> Trained:
    policies = {controller: run.champion.policy()}
    if controller == SARSA:
        policies[STOPPED] = StopsLearning(run.champion.policy())
    with RunFolder(run.folder).metrics.open(encoding="utf-8", newline="") as file:
        fitness = [(row["fitness/best"], row["fitness/mean"]) for row in csv.DictReader(file)]
    tests = {name: accidents(policy, episodes, threads) for name, policy in policies.items()}
    return Trained(np.array(fitness, float), tests)


def rows(measured: Measured) -> list[Row]:
    return [
        {
            "controller": name,
            "condition": condition,
            "score": float(test.scores[i]),
            "worst": int(i == test.worst),
            "wall_covered": float(test.walls[i]),
        }
        for trained in measured.values()
        for name, test in trained.tests.items()
        for i, condition in enumerate(test.conditions)
    ]


def tables(seeds: Sequence[Measured]) -> list[RenderableType]:
    lines: list[list[Any]] = []
    for name in _COLOUR:
        tests = _tests(seeds, name)
        lines.append([name])
        for scores in [it.scores[0] for it in tests], [it.scores[it.worst] for it in tests]:
            lines[-1] += [band_cell(scores, ".3f"), f"{np.median(scores):.3f}"]
        lines[-1].append(f"{np.mean([it.walls[0] for it in tests]):.0%}")
    title = captioned("GNP: reward a step in the accident test", len(seeds))
    return [
        table(title, ["controller", "healthy", "median", "worst dead", "median", "wall"], lines)
    ]


def claims(seeds: Sequence[Measured]) -> list[Verdict]:
    best = np.array([seed[SARSA].fitness[:, 0] for seed in seeds])
    gain = best[:, -max(1, best.shape[1] // 10) :].mean(axis=1) - best[:, 0]
    healthy, worst = _healthy(seeds, SARSA), _worst(seeds, SARSA)
    kept = "worst sensor over healthy"
    return [
        judge("Fitness rises in training (figure 7).", "gain of the best", gain, True, 0),
        judge(
            "The healthy robot works well (figure 8).",
            "the lesser of reward a step and wall covered",
            healthy,
            True,
            _WORKING,
        ),
        judge(
            "Without SARSA, a dead sensor stops the robot (figure 9).",
            kept,
            _kept(seeds, PLAIN),
            False,
            _RECOVERED,
        ),
        judge(
            "With SARSA, the robot recovers (figure 10).",
            kept,
            _kept(seeds, SARSA),
            True,
            _RECOVERED,
        ),
        judge(
            "Learning after the accident helps.",
            "lead over stopping, worst sensor",
            worst - _worst(seeds, STOPPED),
            True,
            0,
        ),
        judge(
            "GNP-SARSA is more robust than plain GNP.",
            "its lead, worst sensor",
            worst - _worst(seeds, PLAIN),
            True,
            0,
        ),
    ]


def figures(seeds: Sequence[Measured]) -> dict[str, Figure]:
    return {
        "figure-7": _fitness_figure(seeds),
        "figure-8": _reward_figure(seeds, "The healthy robot", [SARSA, PLAIN], []),
        "figure-9": _reward_figure(
            seeds, "The worst sensor dies: without SARSA", [STOPPED, PLAIN], [STOPPED, PLAIN]
        ),
        "figure-10": _reward_figure(
            seeds, "The worst sensor dies: with SARSA and without", [SARSA], [SARSA, STOPPED, PLAIN]
        ),
        "sensors": _sensors_figure(seeds),
    }


def _fitness_figure(seeds: Sequence[Measured]) -> Figure:
    figure, axes = new_plot("Fitness in training", len(seeds), "Generation", "Fitness")
    for name in SARSA, PLAIN:
        fitness = np.array([seed[name].fitness for seed in seeds])
        for i, (which, width) in enumerate([("best", 1.5), ("mean", 0.6)]):
            line = {"color": _COLOUR[name], "linewidth": width, "label": f"{name}, {which}"}
            plot_seeds(axes, range(fitness.shape[1]), fitness[..., i], **line)
    axes.set_ylim(bottom=0)
    add_legend(figure, 2)
    return figure


def _reward_figure(
    seeds: Sequence[Measured], title: str, healthy: list[str], broken: list[str]
) -> Figure:
    figure, axes = new_plot(title, len(seeds), "Step", "Reward a step")
    for name, colour in _COLOUR.items():
        tests = _tests(seeds, name)
        steps = _smooth(np.arange(tests[0].curves.shape[1]) + 1)
        curves = np.array([_smooth(test.curves[0]) for test in tests])
        if name in broken:
            after = [_smooth(test.curves[test.worst]) for test in tests]
            plot_seeds(axes, steps, after, color=colour, label=name, zorder=2 + (name == SARSA))
            if name in healthy:
                axes.plot(steps, curves.mean(axis=0), ":", color=colour, label=f"{name}, healthy")
        elif name in healthy:
            plot_seeds(axes, steps, curves, color=colour, label=name)
    if broken:
        axes.axvline(ACCIDENT_STEP, color="0.3", linewidth=0.8)
        axes.annotate(" accident", (ACCIDENT_STEP, 0.99), color="0.3", va="top")
    axes.set(ylim=(-0.02, 1))
    add_legend(figure, 2)
    return figure


def _sensors_figure(seeds: Sequence[Measured]) -> Figure:
    figure, axes = new_plot(
        "The score after each accident", len(seeds), "Dead sensor", "Reward a step"
    )
    sensors = [name.split()[1] for name in _tests(seeds, SARSA)[0].conditions[1:]]
    places = np.arange(1 + len(sensors))
    for i, (name, colour) in enumerate(_COLOUR.items()):
        mean, low, high = band([test.scores for test in _tests(seeds, name)])
        axes.plot(places + (i - 1) / 5, mean, MARKERS[i], color=colour, label=name)
        axes.vlines(places + (i - 1) / 5, low, high, colour, linewidth=1)
    axes.set_xticks(places, ["none", *sensors])
    axes.set(ylim=(-0.02, 1))
    add_legend(figure, 3)
    return figure


def _smooth(curve: Array) -> Array:
    return np.asarray(curve.reshape(-1, _STEPS_A_POINT).mean(axis=1))


def _tests(seeds: Sequence[Measured], name: str) -> list[Accidents]:
    return [seed[PLAIN if name == PLAIN else SARSA].tests[name] for seed in seeds]


def _healthy(seeds: Sequence[Measured], name: str) -> Array:
    return np.array([test.merits[0] for test in _tests(seeds, name)])


def _worst(seeds: Sequence[Measured], name: str) -> Array:
    return np.array([test.merits[1:].min() for test in _tests(seeds, name)])


def _kept(seeds: Sequence[Measured], name: str) -> Array:
    """NaN for a network that earns nothing even when it is healthy."""
    healthy = _healthy(seeds, name)
    return np.asarray(_worst(seeds, name) / np.where(healthy > 0, healthy, np.nan))
