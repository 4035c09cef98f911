"""The look of every figure, and the curve with a band that most of them are made of."""

import contextlib
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from numpy.typing import ArrayLike

from gym_robust_nav._native import Array

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^vPX"
_STYLE: Any = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "grid.color": "0.9",
    "legend.frameon": False,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.parse_math": False,  # so that a name with dollar signs stays text
    "text.usetex": False,
}


@contextlib.contextmanager
def paper_style() -> Iterator[None]:
    """Build and save figures inside this. Use `Figure()`: pyplot would look for a display."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in another script
        yield


class PaperFigure(Figure):
    """It keeps the style when a user saves it, outside `paper_style`."""

    def savefig(self, *arguments: Any, **keywords: Any) -> None:
        with paper_style():
            super().savefig(*arguments, **keywords)


def plot_band(
    axes: Axes, x: ArrayLike, middle: ArrayLike, low: ArrayLike, high: ArrayLike, **line: Any
) -> None:
    """A curve, in a band of its own colour. `line` goes to `Axes.plot`."""
    [curve] = axes.plot(x, middle, **line)
    axes.fill_between(x, low, high, color=curve.get_color(), alpha=0.18, linewidth=0)


def save_figure(figure: Figure, stem: Path) -> None:
    """Write STEM.png for the screen and STEM.pdf for a paper."""
    figure.savefig(f"{stem}.png", dpi=200)
    figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})


def figure_pixels(figure: Figure) -> Array:
    """An RGB picture for `Board.image`."""
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3]
