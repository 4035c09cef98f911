"""Chongstitvatana's experiments: robustness by the number of training worlds, and under drift."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from rich.console import RenderableType

from gym_robust_nav._native import Array
from gym_robust_nav.robustness.style import COLOURS, MARKERS
from trainers.experiments.bands import add_legend, band_cell, captioned, new_plot, plot_seeds
from trainers.experiments.claims import Verdict, judge
from trainers.experiments.findings import Row, table
from trainers.experiments.jobs import Job
from trainers.experiments.measures import suite_scores
from trainers.runs.config import RunConfig
from trainers.training import Run

EPISODES = 2_000
WORLDS = (1, 5, 10, 15, 20)
PAPER_AT_60 = {1: 0.3, 20: 0.8}  # the only points of figure 2 that its text gives
DISTURBANCE, DRIFT = "disturbance-v0", "drift-v0"
_DRIFT_SHARE = 4  # a drifting episode has no cycles to skip, so there are this many times fewer

Measured = dict[int, dict[str, dict[str, float]]]  # success by worlds, suite and condition


def jobs(seed: int, preset: str, episodes: int, **options: Any) -> dict[int, Job]:
    """The paper's numbers of worlds, and the preset's own."""
    own = RunConfig.create("gp", preset, None, {}).settings["worlds"]
    drift = {DRIFT: -(-episodes // _DRIFT_SHARE)}
    return {
        n: job(
            seed, preset, n, {DISTURBANCE: episodes} | (drift if n in (1, 20, own) else {}), options
        )
        for n in sorted({*WORLDS, own})
    }


def job(
    seed: int, preset: str, worlds: int, episodes: Mapping[str, int], options: Mapping[str, Any]
) -> Job:
    """Each seed has a layout of its own. `episodes` is by suite."""
    settings = {**options, "seed": seed, "layout": seed, "worlds": worlds}
    config = RunConfig.create("gp", preset, None, settings)
    return Job(f"worlds={worlds},seed={seed}", config, partial(_measure, episodes))


def _measure(episodes: Mapping[str, int], run: Run, threads: int) -> dict[str, dict[str, float]]:
    return {suite: suite_scores(run.champion, suite, n, threads) for suite, n in episodes.items()}


def rows(measured: Measured) -> list[Row]:
    return [
        {"worlds": worlds, "suite": suite, "condition": condition, "success": success}
        for worlds, suites in measured.items()
        for suite, rates in suites.items()
        for condition, success in rates.items()
    ]


def tables(seeds: Sequence[Measured]) -> list[RenderableType]:
    return [disturbance_table(seeds), _drift_table(seeds)]


def disturbance_table(seeds: Sequence[Measured]) -> RenderableType:
    shown = ["20%", "60%", "100%"]
    lines = [
        [
            str(n),
            *(band_cell(_rate(seeds, n, DISTURBANCE, level), ".0%") for level in shown),
            f"{PAPER_AT_60[n]:.0%}" if n in PAPER_AT_60 else "",
        ]
        for n in seeds[0]
    ]
    title = captioned("GP: success by the share of obstacles moved", len(seeds))
    return table(title, ["training worlds", *shown, "paper, at 60%"], lines)


def claims(seeds: Sequence[Measured]) -> list[Verdict]:
    # At 0% every champion that solved its own world ties, so the range begins at 10%.
    curves = np.stack([_rates(seeds, n, DISTURBANCE)[:, 1:] for n in WORLDS], axis=1)
    one, twenty = (_rate(seeds, n, DISTURBANCE, "60%") for n in (1, 20))
    slopes = np.polyfit(WORLDS, curves.mean(axis=2).T, 1)[0].round(12)  # so that flat is 0
    return [
        judge(
            "More training worlds give more robustness.", "success gained a world", slopes, True, 0
        ),
        judge("At 60% disturbance, 20 worlds beat one.", "the difference", twenty - one, True, 0),
        judge(
            "At 60%, one world gives no more than 30% success.",
            "success",
            one,
            False,
            PAPER_AT_60[1],
        ),
        judge(
            "At 60%, 20 worlds give 80% success or more.", "success", twenty, True, PAPER_AT_60[20]
        ),
        judge(
            "20 worlds are the best at every disturbance.",
            "their least lead",
            curves[:, -1:] - curves[:, :-1],
            True,
            0,
        ),
        judge(
            "The program from 20 worlds is robust in a drifting world.",
            "success at the hardest rate of drift",
            _rates(seeds, 20, DRIFT)[:, 1:],
            True,
            PAPER_AT_60[20],
        ),
    ]


def figures(seeds: Sequence[Measured]) -> dict[str, Figure]:
    return {"figure-2": disturbance_figure(seeds), "drift": _drift_figure(seeds)}


def disturbance_figure(seeds: Sequence[Measured]) -> Figure:
    title = "GP in unseen variants, by the number of training worlds n"
    figure, axes = new_plot(title, len(seeds), "Obstacles moved (%)", "Success (%)")
    levels = [int(name.removesuffix("%")) for name in seeds[0][1][DISTURBANCE]]
    for n in seeds[0]:
        plot_seeds(axes, levels, 100 * _rates(seeds, n, DISTURBANCE), **_line(n))
    for n, rate in PAPER_AT_60.items():
        star: dict[str, Any] = _line(n) | {"marker": "*", "label": f"paper, n = {n}"}
        axes.plot(60, 100 * rate, **star, ls="", markersize=11, mec="black", mew=0.6, zorder=3)
    axes.set(xlim=(-1, 101), ylim=(0, 102))
    add_legend(figure, 4)
    return figure


def _drift_figure(seeds: Sequence[Measured]) -> Figure:
    title = "GP in a drifting world, by the number of training worlds n"
    across = "Steps between moves of 20% of the obstacles"
    figure, axes = new_plot(title, len(seeds), across, "Success (%)")
    names = [name.removeprefix("every ").removesuffix(" steps") for name in seeds[0][1][DRIFT]]
    for n in _drifted(seeds):
        plot_seeds(axes, range(len(names)), 100 * _rates(seeds, n, DRIFT), **_line(n))
    axes.set_xticks(range(len(names)), names)
    axes.set(ylim=(0, 102))
    add_legend(figure, 4)
    return figure


def _drift_table(seeds: Sequence[Measured]) -> RenderableType:
    lines = [
        [name, *(band_cell(_rate(seeds, n, DRIFT, name), ".0%") for n in _drifted(seeds))]
        for name in seeds[0][1][DRIFT]
    ]
    return table(
        "GP: success under drift", ["drift", *(f"n = {n}" for n in _drifted(seeds))], lines
    )


def _drifted(seeds: Sequence[Measured]) -> list[int]:
    return [n for n, suites in seeds[0].items() if DRIFT in suites]


def _line(worlds: int) -> dict[str, Any]:
    i = WORLDS.index(worlds) if worlds in WORLDS else len(WORLDS)
    return {"color": COLOURS[i], "marker": MARKERS[i], "label": f"n = {worlds}"}


def _rates(seeds: Sequence[Measured], worlds: int, suite: str) -> Array:
    """[seed, condition]."""
    return np.array([list(seed[worlds][suite].values()) for seed in seeds])


def _rate(seeds: Sequence[Measured], worlds: int, suite: str, condition: str) -> Array:
    return np.array([seed[worlds][suite][condition] for seed in seeds])
