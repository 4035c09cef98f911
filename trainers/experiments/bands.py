"""Curves that are means over seeds."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from gym_robust_nav.robustness.intervals import half_width
from gym_robust_nav.robustness.style import plot_band


def new_plot(title: str, seeds: int, x: str, y: str) -> tuple[Figure, Axes]:
    figure = Figure((6, 3.9))
    axes = figure.subplots()
    note = f"Mean of {seeds} seeds, with 95% intervals" if seeds > 1 else "One seed"
    axes.set(title=f"{title}\n{note}", xlabel=x, ylabel=y)
    return figure, axes


def plot_seeds(axes: Axes, x: ArrayLike, samples: ArrayLike, **line: Any) -> None:
    """`samples` is [seed, x]. One seed has no band."""
    values = np.asarray(samples, float)
    mean, n = values.mean(axis=0), len(values)
    half = half_width(values.std(axis=0, ddof=1), n) if n > 1 else 0
    plot_band(axes, x, mean, mean - half, mean + half, **line)


def add_legend(figure: Figure, columns: int) -> None:
    """Below the axes, where it can hide no curve."""
    figure.legend(loc="outside lower center", ncols=columns)
