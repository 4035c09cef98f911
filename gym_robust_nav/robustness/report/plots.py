"""A report's figures. Call these inside `style.paper_style`."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gym_robust_nav._native import Array
from gym_robust_nav.robustness.intervals import UNKNOWN
from gym_robust_nav.robustness.report.comparison import GROUPED, Comparison, Line
from gym_robust_nav.robustness.rewards import fault_step
from gym_robust_nav.robustness.style import COLOURS, MARKERS, PaperFigure, plot_band

_WIDTH = 5.5  # It is in inches, as the next is.
_MAX_SIZE = 60
_CURVE_POINTS = 100
_MAX_PANELS = 36
_MAX_DOTS = 200
_MAX_LINES = 25  # More lines of dots are split between two panels.


def suite_figure(suite: Comparison) -> Figure:
    """Curves if all conditions have levels, and otherwise dots. Too many make a heat map."""
    trials = [trial for runs in suite.runs.values() for trial in runs[0]]
    methods, lines = list(suite.scores), suite.lines + suite.totals
    if len(methods) == 1 and suite.has_groups:
        return _group_map(suite)
    if len(methods) <= len(COLOURS) and all(trial.condition.level is not None for trial in trials):
        return _level_curves(suite)
    if len(methods) <= len(COLOURS) and max(len(methods), 4) * len(lines) <= _MAX_DOTS:
        return _dots(suite, lines)
    values, titles = _estimates(suite, lines)[0], [line.title for line in lines]
    if len(methods) > len(lines):
        return _heat_map(suite, values, methods, titles, (0, len(suite.lines)))
    return _heat_map(suite, values.T, titles, methods, (len(suite.lines), 0))


def curves_figure(suite: Comparison) -> Figure | None:
    """The reward through the episode, with a panel for each condition that kept it."""
    kept = [trial for runs in suite.runs.values() for trial in runs[0] if trial.condition.curve]
    names = list(dict.fromkeys(trial.condition.name for trial in kept))[:_MAX_PANELS]
    if not names or len(suite.runs) > len(COLOURS):
        return None
    columns = min(len(names), 3)
    rows = math.ceil(len(names) / columns)
    figure = PaperFigure((max(_WIDTH, 2.4 * columns), 1.2 + 1.6 * rows))
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for spare in panels[len(names) :]:
        spare.remove()
    for i, runs in enumerate(suite.runs.values()):
        for trials in zip(*runs, strict=True):
            if (trial := trials[0]).curve and trial.condition.name in names:
                axes = panels[names.index(trial.condition.name)]
                curves = smooth(np.array([each.curve for each in trials]))
                means = curves[:, 0]
                band = (means.min(0), means.max(0)) if len(trials) > 1 else curves[0, 1:]
                steps = smooth(np.arange(1, trial.steps + 1))
                plot_band(axes, steps, means.mean(0), *band, color=COLOURS[i], linewidth=1.2)
                axes.set(title=_wrap(trial.condition.name, 30), xlim=(0, trial.steps))
                if fault := fault_step(trial.task):
                    axes.axvline(fault, color="0.4", linestyle=":", linewidth=1)
    for axes in panels[: len(names)][-columns:]:
        axes.set_xlabel("Step")
    figure.supylabel("Reward a step", fontsize="medium")
    return _finish(
        figure, suite, "bands from the worst seed to the best" if suite.report.methods else None
    )


def smooth(values: Array) -> Array:
    """The means of at most 100 stretches of the last axis."""
    parts = np.array_split(values, min(_CURVE_POINTS, values.shape[-1]), axis=-1)
    return np.stack([part.mean(axis=-1) for part in parts], axis=-1)


def _level_curves(suite: Comparison) -> Figure:
    figure = PaperFigure((_WIDTH, 3.4))
    axes = figure.subplots()
    for i, runs in enumerate(suite.runs.values()):
        trials = sorted(runs[0], key=lambda trial: trial.condition.level or 0)
        mean, low, high = _estimates(suite, [Line("mean", t.condition.name) for t in trials])[:, i]
        plot_band(axes, np.array([t.condition.level for t in trials]), mean, low, high, **_look(i))
    axes.set(
        xlabel=trials[0].suite.axis, ylabel=suite.axis[0], ylim=_limits(suite, suite.lines, 0.02)
    )
    return _finish(figure, suite)


def _dots(suite: Comparison, lines: list[Line]) -> Figure:
    count, panels = len(suite.runs), 1 + (len(lines) > _MAX_LINES)
    rows = math.ceil(len(lines) / panels)
    figure = PaperFigure((_WIDTH + 1.5 * (panels - 1), 1.3 + rows * (0.12 + 0.05 * count)))
    for panel, axes in enumerate(figure.subplots(1, panels, squeeze=False)[0]):
        some = lines[panel * rows : (panel + 1) * rows]
        for i, (mean, *ends) in enumerate(_estimates(suite, some).swapaxes(0, 1)):
            places = np.arange(len(some)) + 0.75 * ((i + 0.5) / count - 0.5)
            dots = {"linestyle": "", "linewidth": 1, "markersize": 3.5, **_look(i)}
            axes.errorbar(mean, places, xerr=abs(ends - mean), **dots)
        for row in range(0, len(some), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="0.96", zorder=0)
        if suite.totals and suite.totals[0] in some:
            axes.axhline(some.index(suite.totals[0]) - 0.5, color="0.3", linewidth=0.8)
        axes.set_yticks(range(len(some)), [_wrap(line.title, 30) for line in some])
        axes.set(xlabel=suite.axis[0], xlim=_limits(suite, lines, 0.02), ylim=(rows - 0.5, -0.5))
        axes.grid(False, axis="y")
    return _finish(figure, suite)


def _group_map(suite: Comparison) -> Figure:
    """One method, with a row for each group and a column for each part of the robot."""
    [scores] = suite.scores.values()
    groups = {line.over for line in suite.lines if line.statistic == "worst"}
    cells = {}
    for trial in next(iter(suite.runs.values()))[0]:
        name = trial.condition.name
        group = trial.condition.group or name.rpartition(", ")[0]
        if group in groups:
            cells[group, name.removeprefix(f"{group}, ")] = scores[Line("mean", name)].mean
    placed = {f"{group}, {part}" for group, part in cells}
    lines = [line for line in suite.lines if line.over not in placed]
    parts = list(dict.fromkeys(part for _, part in cells))
    values = [
        [scores[line].mean, *(cells.get((line.over, part), np.nan) for part in parts)]
        for line in lines
    ]
    rows, columns = [line.title for line in lines], ["worst part", *parts]
    return _heat_map(suite, np.array(values) * suite.axis[1], rows, columns, (0, 1))


def _heat_map(
    suite: Comparison, values: Array, rows: Sequence[str], columns: Sequence[str],
    totals: tuple[int, int],
) -> Figure:  # fmt: skip
    """The totals begin at this row or this column."""
    size = max(_WIDTH, 2 + 0.3 * len(columns)), 1.6 + 0.17 * len(rows)
    figure = PaperFigure((min(size[0], _MAX_SIZE), min(size[1], _MAX_SIZE)))
    axes, (low, high) = figure.subplots(), _limits(suite, suite.lines, 0)
    image = axes.imshow(values, "viridis", vmin=low, vmax=high, aspect="auto", interpolation="none")
    digits = 2 if high - low < 5 else 0
    for (row, column), value in np.ndenumerate(values if max(size) < _MAX_SIZE else values[:0]):
        if not math.isnan(value):
            colour = "black" if value > low + 0.55 * (high - low) else "white"
            style: Any = {"color": colour, "size": 6.5, "ha": "center", "va": "center_baseline"}
            axes.text(column, row, f"{value:z.{digits}f}", **style)
    for draw, first in zip((axes.axhline, axes.axvline), totals, strict=True):
        if first:
            draw(first - 0.5, color="white", linewidth=2.5)
    axes.set_yticks(range(len(rows)), [_wrap(name, 30, 1) for name in rows], size=8)
    titles = [_wrap(name, 30, 1) for name in columns]
    axes.set_xticks(
        range(len(columns)), titles, size=8, rotation=45, ha="right", rotation_mode="anchor"
    )
    axes.grid(False)
    axes.spines[:].set_visible(False)
    figure.colorbar(image, label=suite.axis[0], aspect=30, pad=0.02)
    name = f"{next(iter(suite.runs))} on " if len(suite.runs) == 1 else ""
    _add_title(figure, suite, name, "")
    return figure


def _estimates(suite: Comparison, lines: Sequence[Line]) -> Array:
    """[(mean, low, high), method, line], in the units of the axis."""
    table = [[each.get(line, UNKNOWN)[:3] for line in lines] for each in suite.scores.values()]
    return np.array(np.moveaxis(np.array(table), 2, 0) * suite.axis[1])


def _limits(suite: Comparison, lines: Sequence[Line], margin: float) -> tuple[float, float]:
    """They show 0, all of a range up to 1, and with a margin also the intervals."""
    shown, scale = _estimates(suite, lines)[: 3 if margin else 1].ravel(), suite.axis[1]
    low, high = np.nanmin([0, *shown]), np.nanmax([0, *shown])
    high = scale if suite.bounds[1] == 1 or high == low else high
    return low - margin * (high - low), high + margin * (high - low)


def _add_title(figure: Figure, suite: Comparison, before: str, after: str) -> None:
    title = f"{before}{suite.suite}: {len(suite.report.seeds):,} episodes a condition{after}"
    figure.suptitle(_wrap(title, 80) + f"\n{GROUPED}" * suite.has_groups, fontsize="medium")


def _finish(figure: Figure, suite: Comparison, spread: str | None = None) -> Figure:
    spread = spread or "95% intervals" + " over seeds" * bool(suite.report.methods)
    _add_title(figure, suite, "", f", {spread}")
    handles = [Line2D([], [], **_look(i)) for i in range(len(suite.runs))]
    names = [_wrap(name, 60) for name in suite.runs]
    columns = max(1, 80 // (8 + max(map(len, names))))
    figure.legend(handles, names, loc="outside lower center", ncols=columns)
    return figure


def _look(method: int) -> dict[str, Any]:
    return {"color": COLOURS[method], "marker": MARKERS[method]}


def _wrap(text: str, width: int, lines: int = 2) -> str:
    return textwrap.fill(text, width, max_lines=lines, placeholder="…")
