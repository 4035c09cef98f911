"""Trains a grid of settings and seeds, and gathers the scores into one table."""

import math
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from rich.table import Table

from gym_robust_nav.robustness.intervals import estimate_mean
from trainers.evolve import Progress
from trainers.experiments.experiment import Compute, replace_table, run_jobs
from trainers.experiments.findings import Findings, Row, mean_cell, table
from trainers.experiments.grid import Cell, label, read_grid
from trainers.experiments.jobs import Job, Outcome
from trainers.experiments.measures import CONDITION, sweep_scores


def sweep(
    file: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    compute: Compute | None = None,
    progress: Progress | None = None,
) -> Findings:
    """Do the runs of a TOML file that `out` still lacks. By default `out` is runs/FILE."""
    grid = read_grid(Path(file))
    folder = Path("runs", Path(file).stem) if out is None else Path(out)
    measure = partial(sweep_scores, grid.suite, grid.episodes)
    jobs = [Job(name, config, measure) for cell in grid.cells for name, config in cell.runs.items()]
    outcomes = run_jobs("sweep", jobs, folder, compute or Compute(), progress)

    metrics = list({name: 0 for outcome in outcomes.values() for name in outcome.measured or ()})
    rows = [
        {
            **_columns(cell),
            "seed": config.settings["seed"],
            **{metric: (outcomes[name].measured or {}).get(metric, math.nan) for metric in metrics},
            "run": f"runs/{name}",
            "error": outcomes[name].error,
        }
        for cell in grid.cells
        for name, config in cell.runs.items()
    ]
    summary = [
        {**_columns(cell), "metric": metric}
        | estimate_mean(_samples(cell, metric, outcomes))._asdict()
        for cell in grid.cells
        for metric in metrics
    ]
    replace_table(folder / "results.csv", rows)
    replace_table(folder / "summary.csv", summary)
    return Findings(folder, outcomes, rows, [_table(grid.cells, metrics, outcomes)])


def _columns(cell: Cell) -> Row:
    return {k: v if isinstance(v, int | float) else label(v) for k, v in cell.values.items()}


def _samples(cell: Cell, metric: str, outcomes: Mapping[str, Outcome]) -> list[float]:
    return [(outcomes[name].measured or {}).get(metric, math.nan) for name in cell.runs]


def _table(cells: list[Cell], metrics: list[str], outcomes: Mapping[str, Outcome]) -> Table:
    keys = list(cells[0].values)
    shown = [metric for metric in metrics if not metric.startswith(CONDITION)]
    headings = [name.replace("/", "\n").replace("_", " ") for name in shown]
    rows = (
        [
            *map(label, cell.values.values()),
            str(sum(outcomes[name].status != "failed" for name in cell.runs)),
            *(mean_cell(_samples(cell, metric, outcomes), ".3f") for metric in shown),
        ]
        for cell in cells
    )
    return table("Means over seeds, ± 95% interval", [*keys, "seeds", *headings], rows, len(keys))
