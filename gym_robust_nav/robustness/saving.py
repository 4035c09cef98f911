"""Writes a report's folder: tables first, since they hold what took time to find."""

import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from gym_robust_nav.board import Board
from gym_robust_nav.maps.arenas import ARENAS
from gym_robust_nav.robustness.episodes import Trial
from gym_robust_nav.robustness.files import EPISODES, FORMAT, MANIFEST, check_unused, write_table
from gym_robust_nav.robustness.measurements import Measurements, Row, labels
from gym_robust_nav.robustness.plots import curves_figure, suite_figure
from gym_robust_nav.robustness.style import figure_pixels, paper_style, save_figure
from gym_robust_nav.robustness.tables import tables_as_text


def save_report(
    report: Measurements, folder: str | os.PathLike[str], sources: Mapping[str, Any]
) -> None:
    folder = Path(folder)
    manifest = {
        "format": FORMAT,
        "version": version("gym-robust-nav"),
        "env_id": report.env_id,
        "seed": report.seed,
        "episodes": len(report.seeds),
        "batch_size": report.batch_size,
        "notes": report.notes,
        "sources": msgspec.to_builtins(sources),
        "trials": [_describe(trial) for trial in report.trials],
    }
    text = json.dumps(manifest, indent=1)
    check_unused(folder)
    folder.mkdir(parents=True, exist_ok=True)
    write_table(folder / EPISODES, report.iter_rows())
    (folder / MANIFEST).write_text(text, "utf-8")
    write_table(folder / "summary.csv", report.summary)
    write_table(folder / "worst.csv", report.worst)
    write_table(folder / "differences.csv", report.differences)
    write_table(folder / "curves.csv", _curve_rows(report))
    tables = tables_as_text(report)
    (folder / "summary.txt").write_text(tables + "\n", "utf-8")

    with Board(folder / "tensorboard") as board, paper_style():
        board.text("summary", tables, 0)
        for suite, stem in _file_names(list(report.suites)).items():
            figures = suite_figure(report, suite), curves_figure(report, suite)
            for name, figure in zip((stem, f"{stem}.curves"), figures, strict=True):
                if figure is not None:
                    save_figure(figure, folder / name)
                    board.image(name, figure_pixels(figure), 0)
    for policy, stem in _file_names(report.policies).items():
        with Board(folder / "tensorboard" / stem) as board:
            for trials in report.suites.values():
                _log_scalars(board, report, trials[policy])


def _describe(trial: Trial) -> Row:
    """All that `gym.make` needs to repeat the trial's episodes, from any working folder."""
    env = trial.task.to_dict()
    if isinstance(env["map"], str) and env["map"] not in ("field", *ARENAS):
        env["map"] = str(Path(env["map"]).expanduser().absolute())
    timing = {"steps": trial.steps, "score_after": trial.condition.score_after}
    return {**labels(trial), **timing, "env": env}


def _curve_rows(report: Measurements) -> Iterator[Row]:
    for trial in report.trials:
        columns = [column.tolist() for column in trial.curve or ()]
        for step, (mean, low, high) in enumerate(zip(*columns, strict=True), 1):
            yield {**labels(trial), "step": step, "mean": mean, "low": low, "high": high}


def _log_scalars(board: Board, report: Measurements, trials: list[Trial]) -> None:
    """TensorBoard's step is the level if all are whole numbers, and else the condition's index."""
    levels = [trial.condition.level for trial in trials]
    steps = [int(x) for x in levels if x is not None and x.is_integer() and 0 <= x < 2**53]
    steps = steps if len(set(steps)) == len(trials) else list(range(len(trials)))
    for step, trial in sorted(zip(steps, trials, strict=True), key=lambda pair: pair[0]):
        suite = trial.suite.name
        means = {f"{suite}/{each}": report.estimate(trial, each).mean for each in trial.metrics}
        board.scalars({tag: mean for tag, mean in means.items() if not math.isnan(mean)}, step)


def _file_names(names: list[str]) -> dict[str, str]:
    """Different and harmless on any file system."""
    stems = [re.sub(r"[^A-Za-z0-9_-]+", "_", name)[-60:] for name in names]
    if len({stem.lower() for stem in stems}) < len(stems):
        stems = [f"{number}-{stem}" for number, stem in enumerate(stems, 1)]
    return dict(zip(names, stems, strict=True))
