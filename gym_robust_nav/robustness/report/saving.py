"""Writes a report's folder: tables first, since they hold what took time to find."""

import json
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from gym_robust_nav.board import Board
from gym_robust_nav.robustness.cases import Trial
from gym_robust_nav.robustness.report.files import (
    EPISODES,
    FORMAT,
    MANIFEST,
    check_unused,
    write_table,
)
from gym_robust_nav.robustness.report.measurements import Measurements, Row, labels
from gym_robust_nav.robustness.report.plots import curves_figure, smooth, suite_figure
from gym_robust_nav.robustness.style import figure_pixels, paper_style, save_figure
from gym_robust_nav.settings import plain


def save_episodes(report: Measurements, folder: Path, sources: Mapping[str, Any]) -> None:
    """Make the folder, with the files that a replay needs."""
    manifest = {
        "format": FORMAT,
        "version": version("gym-robust-nav"),
        "env_id": report.env_id,
        "outside": not report.trials[0].task.is_simulated,
        "seed": report.seed,
        "episodes": len(report.seeds),
        "batch_size": report.trials[0].batch_size,
        "methods": report.methods,
        "notes": report.notes,
        "sources": msgspec.to_builtins(sources),
        "trials": [_describe(trial) for trial in report.trials],
    }
    text = json.dumps(manifest, indent=1, default=repr)
    check_unused(folder)
    folder.mkdir(parents=True, exist_ok=True)
    write_table(folder / EPISODES, report.iter_rows())
    (folder / MANIFEST).write_text(text, "utf-8")


def save_report(report: Any, folder: str | os.PathLike[str], sources: Mapping[str, Any]) -> None:
    save_episodes(report, folder := Path(folder), sources)
    write_table(folder / "summary.csv", report.summary)
    write_table(folder / "worst.csv", report.worst)
    write_table(folder / "differences.csv", report.differences)
    write_table(folder / "curves.csv", _curve_rows(report))
    write_table(folder / "methods.csv", report.method_summary)
    write_table(folder / "method_differences.csv", report.method_differences)
    _save_trajectories(report, folder / "trajectories.npz")
    (folder / "table.tex").write_text(report.latex(), "utf-8")
    tables = report.as_text()
    (folder / "summary.txt").write_text(tables + "\n", "utf-8")

    with Board(folder / "tensorboard") as board, paper_style():
        board.text("summary", tables, 0)
        for suite, stem in _file_names(list(report.suites)).items():
            figures = (
                suite_figure(report.comparisons[suite]),
                curves_figure(report.comparisons[suite]),
            )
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
    if trial.task.is_simulated:
        maps = [m if trial.task.is_built_in(m) else _absolute(m) for m in trial.task.maps]
        env["map"] = maps if isinstance(env["map"], list) else maps[0]
    timing = {"steps": trial.steps, "score_after": trial.condition.score_after}
    return {**labels(trial), **timing, "env": env, "own_env": trial.make is not None}


def _absolute(source: Any) -> Any:
    is_path = isinstance(source, str | os.PathLike)
    return str(Path(source).expanduser().absolute()) if is_path else plain(source)


def _save_trajectories(report: Measurements, path: Path) -> None:
    """An array's name is that of a field, after the episode's row."""
    arrays: dict[str, Any] = {
        f"{i * len(report.seeds) + episode}/{name}": array
        for i, trial in enumerate(report.trials)
        for episode, trajectory in enumerate(trial.trajectories)
        for name, array in trajectory._asdict().items()
        if name != "info"
    }
    if arrays:
        np.savez_compressed(path, **arrays)


def _curve_rows(report: Measurements) -> Iterator[Row]:
    for trial in report.trials:
        columns = [column.tolist() for column in trial.curve or ()]
        for step, (mean, low, high) in enumerate(zip(*columns, strict=True), 1):
            yield {**labels(trial), "step": step, "mean": mean, "low": low, "high": high}


def _log_scalars(board: Board, report: Measurements, trials: list[Trial]) -> None:
    """TensorBoard's x axis is a whole level of a condition, or a step of an episode."""
    points: dict[int, dict[str, float]] = defaultdict(dict)
    levels, suite = [trial.condition.level for trial in trials], trials[0].suite.name
    whole = {x for x in levels if x is not None and x.is_integer() and 0 <= x < 2**53}
    for trial, level in zip(trials, levels, strict=True):
        for metric in trial.metrics if len(whole) == len(trials) else ():
            points[int(level or 0)][f"{suite}/{metric}"] = report.estimate(trial, metric).mean
        if trial.curve:
            steps, means = smooth(np.array([np.arange(1, trial.steps + 1), trial.curve.mean]))
            for step, mean in zip(steps, means, strict=True):
                points[int(step)][f"{suite} reward/{trial.condition.name}"] = mean
    for step, values in sorted(points.items()):
        board.scalars({tag: value for tag, value in values.items() if not math.isnan(value)}, step)


def _file_names(names: list[str]) -> dict[str, str]:
    """Different and harmless on any file system."""
    stems = [re.sub(r"[^A-Za-z0-9_-]+", "_", name)[-60:] for name in names]
    if len({stem.lower() for stem in stems}) < len(stems):
        stems = [f"{number}-{stem}" for number, stem in enumerate(stems, 1)]
    return dict(zip(names, stems, strict=True))
