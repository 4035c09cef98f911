"""A report's figures. Call these inside `style.paper_style`."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gym_robust_nav._native import Array
from gym_robust_nav.robustness.measurements import Measurements
from gym_robust_nav.robustness.rewards import fault_step
from gym_robust_nav.robustness.style import COLOURS, MARKERS, plot_band

_CURVE_POINTS = 100
_MAX_PANELS = 36
_MAX_HEIGHT = 60  # inches


def suite_figure(report: Measurements, suite: str) -> Figure:
    """The main measure under each condition: curves if all have levels, and otherwise dots."""
    policies = report.suites[suite]
    everyone = [trial for trials in policies.values() for trial in trials]
    names = list(dict.fromkeys(trial.condition.name for trial in everyone))
    has_levels = all(trial.condition.level is not None for trial in everyone)
    height = 3.0 if has_levels else 1.0 + len(names) * (0.12 + 0.08 * len(policies))
    figure = Figure((5.2, min(height + 0.2 * len(policies), _MAX_HEIGHT)))
    axes = figure.subplots()
    label, scale = everyone[0].metrics[everyone[0].main].axis
    for i, trials in enumerate(policies.values()):
        if has_levels:
            trials = sorted(trials, key=lambda trial: trial.condition.level or 0)
        mean, low, high, _ = scale * np.array([report.estimate(trial) for trial in trials]).T
        if has_levels:
            levels = np.array([trial.condition.level for trial in trials])
            plot_band(axes, levels, mean, low, high, **_look(i))
        else:
            places = np.array([names.index(trial.condition.name) for trial in trials])
            places = places + 0.6 * ((i + 0.5) / len(policies) - 0.5)
            axes.errorbar(mean, places, xerr=abs([low, high] - mean), linestyle="", **_look(i))
    lowest = min(0, *(scale * report.estimate(trial).mean for trial in everyone))
    limits = lowest - 0.02 * scale, 1.02 * scale
    if has_levels:
        axes.set(xlabel=everyone[0].suite.axis, ylabel=label, ylim=limits)
    else:
        axes.set_yticks(range(len(names)), [_wrap(name, 30) for name in names])
        axes.set(xlabel=label, xlim=limits, ylim=(len(names) - 0.5, -0.5))
    _finish(figure, report, suite)
    return figure


def curves_figure(report: Measurements, suite: str) -> Figure | None:
    """The reward through the episode, with a panel for each condition that kept it."""
    kept = [trial for trial in report.trials if trial.suite.name == suite and trial.curve]
    names = list(dict.fromkeys(trial.condition.name for trial in kept))[:_MAX_PANELS]
    if not names:
        return None
    columns = min(len(names), 3)
    rows = math.ceil(len(names) / columns)
    figure = Figure((max(5.2, 2.4 * columns), 1.2 + 1.6 * rows))
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for spare in panels[len(names) :]:
        spare.remove()
    for trial in kept:
        if trial.curve and trial.condition.name in names:
            axes = panels[names.index(trial.condition.name)]
            colour = _look(report.policies.index(trial.policy))["color"]
            steps = np.arange(1, trial.steps + 1)
            plot_band(axes, *map(_smooth, (steps, *trial.curve)), color=colour, linewidth=1.2)
            axes.set(title=_wrap(trial.condition.name, 30), xlim=(0, trial.steps))
            if fault := fault_step(trial.task):
                axes.axvline(fault, color="0.4", linestyle=":", linewidth=1)
    for axes in panels[: len(names)][-columns:]:
        axes.set_xlabel("Step")
    figure.supylabel("Reward a step", fontsize="medium")
    _finish(figure, report, suite)
    return figure


def _finish(figure: Figure, report: Measurements, suite: str) -> None:
    title = f"{suite}: {len(report.seeds):,} episodes a condition, 95% intervals"
    figure.suptitle(_wrap(title, 70), fontsize="medium")
    handles = [Line2D([], [], **_look(i)) for i in range(len(report.policies))]
    names = [_wrap(name, 60) for name in report.policies]
    columns = max(1, 60 // (8 + max(map(len, names))))
    figure.legend(handles, names, loc="outside lower center", ncols=columns)


def _look(policy: int) -> dict[str, Any]:
    return {"color": COLOURS[policy % len(COLOURS)], "marker": MARKERS[policy % len(MARKERS)]}


def _smooth(values: Array) -> Array:
    return np.array(
        [part.mean() for part in np.array_split(values, min(_CURVE_POINTS, len(values)))]
    )


def _wrap(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=2, placeholder="…")
