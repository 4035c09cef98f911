"""Curves and cells that are means over seeds."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from rich.text import Text

from gym_robust_nav._native import Array
from gym_robust_nav.robustness.intervals import half_width
from gym_robust_nav.robustness.style import plot_band
from trainers.experiments.findings import mean_cell

_ENOUGH_SEEDS = 6  # with fewer, an interval would fill the whole plot, or pass 100%


def new_plot(title: str, seeds: int, x: str, y: str) -> tuple[Figure, Axes]:
    figure = Figure((6, 3.9))
    axes = figure.subplots()
    axes.set(title=captioned(title, seeds), xlabel=x, ylabel=y)
    return figure, axes


def captioned(title: str, seeds: int) -> str:
    spread = "95% intervals" if seeds >= _ENOUGH_SEEDS else "their range"
    return f"{title}\n" + (f"Mean of {seeds} seeds, with {spread}" if seeds > 1 else "One seed")


def band(samples: ArrayLike) -> tuple[Array, Array, Array]:
    """The mean, low and high of `samples` [seed, x]."""
    values = np.asarray(samples, float)
    mean = values.mean(axis=0)
    if len(values) < _ENOUGH_SEEDS:
        return mean, values.min(axis=0), values.max(axis=0)
    half = half_width(values.std(axis=0, ddof=1), len(values))
    return mean, mean - half, mean + half


def band_cell(samples: ArrayLike, style: str) -> Text:
    """A table's cell for `samples` [seed]."""
    if not 1 < np.size(samples) < _ENOUGH_SEEDS:
        return mean_cell(samples, style)
    mean, low, high = (format(value, style) for value in band(samples))
    return Text.assemble(mean, (f" [{low},{high}]".replace("%", ""), "dim"))


def plot_seeds(axes: Axes, x: ArrayLike, samples: ArrayLike, **line: Any) -> None:
    plot_band(axes, x, *band(samples), **line)


def add_legend(figure: Figure, columns: int) -> None:
    """Below the axes, where it can hide no curve."""
    figure.legend(loc="outside lower center", ncols=columns)
