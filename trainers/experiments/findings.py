"""What an experiment hands back, and how it looks in a terminal."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike
from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from gym_robust_nav.robustness.intervals import estimate_mean
from gym_robust_nav.terminal import escaping_stdout
from trainers.experiments.jobs import Outcome

Row = dict[str, Any]


@dataclass(frozen=True)
class Findings:
    folder: Path
    outcomes: Mapping[str, Outcome]  # by the name of the run's folder
    rows: list[Row]  # those of results.csv
    parts: Sequence[RenderableType]

    @property
    def failures(self) -> dict[str, str]:
        return {name: it.error for name, it in self.outcomes.items() if it.status == "failed"}

    @escaping_stdout()
    def show(self, console: Console | None = None) -> None:
        console = console or Console()
        for part in self.parts:
            console.print(part)
            console.print()
        counts = Counter(outcome.status for outcome in self.outcomes.values())
        console.print(Text("Runs: " + ", ".join(f"{n} {status}" for status, n in counts.items())))
        for name, error in self.failures.items():
            console.print(Text(f"  {name}: {error}", "red"), soft_wrap=True)

    def check(self) -> None:
        if failed := len(self.failures):
            raise ValueError(
                f"{failed} of {len(self.outcomes)} runs failed, and are left out of the results: "
                "the same command tries them again"
            )


def table(
    title: str, headings: Sequence[str], rows: Iterable[Sequence[object]], labels: int = 1
) -> Table:
    """The first `labels` columns are words. Cells are `Text`, which rich never reads as markup."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    made.title, made.title_justify = Text(title, "bold"), "left"
    made.min_width = max(map(len, title.splitlines()))
    for i, heading in enumerate(headings):
        made.add_column(Text(heading), justify="left" if i < labels else "right", overflow="fold")
    for row in rows:
        made.add_row(*(cell if isinstance(cell, Text) else Text(str(cell)) for cell in row))
    return made


def mean_cell(samples: ArrayLike, style: str) -> Text:
    """The mean over seeds, with half the width of its 95% interval."""
    mean, _, high, n = estimate_mean(samples)
    half = "" if math.isnan(high) else f" ±{high - mean:{style}}".replace("%", "")
    return Text.assemble(format(mean, style) if n else "-", (half, "dim"))
