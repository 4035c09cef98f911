"""Reads a sweep's TOML file, and checks every run that it asks for."""

import hashlib
import itertools
import json
import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from gym_robust_nav.robustness.conditions import map_beside, read_suite
from gym_robust_nav.robustness.planning import Home, plan
from gym_robust_nav.settings import REQUIRED, Settings, setting, whole_number
from gym_robust_nav.task import TASKS
from trainers.experiments.experiment import MAX_RUNS
from trainers.runs.config import RunConfig, stored_env_id
from trainers.runs.files import reading
from trainers.training import trainer_for

_LONGEST_NAME = 60  # Windows allows a whole path 260 characters


@dataclass(frozen=True, kw_only=True)
class SweepFile(Settings):
    algorithm: str = setting(REQUIRED, '"gp", "gnp", or the name of your own trainer.')
    preset: str | None = setting(None, "By default, that of `robust-nav train`.")
    env: str | None = setting(None, "The id of the env. By default, the algorithm's own.")
    seeds: int | list[int] = setting(1, "How many seeds each cell is run with, or a list of them.")
    suite: str | None = setting(None, "A suite to test each champion on: a name or a TOML file.")
    episodes: int | None = setting(
        None, "For each condition of the suite. By default, as in `evaluate`.", 1, 1_000_000
    )
    settings: Any = setting(None, "A table of the settings and env keywords that all runs share.")
    grid: Any = setting(None, "A table of those that vary, each with a list. `preset` may be one.")


class Cell(NamedTuple):
    """One combination of the grid's values."""

    values: dict[str, Any]  # as the file gives them
    runs: dict[str, RunConfig]  # one for each seed, by the name of its folder


class Grid(NamedTuple):
    cells: list[Cell]
    suite: Any
    episodes: int | None


def read_grid(path: Path) -> Grid:
    with reading(path):
        file = SweepFile.from_dict(tomllib.loads(path.read_text("utf-8-sig")))
    try:
        return _expand(file, path.parent)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def label(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str, sort_keys=True)


def folder_name(values: Mapping[str, Any], seed: int) -> str:
    """Legal on any system, and distinct even where file names ignore case."""
    exact = [f"{key}={label(values[key])}" for key in sorted(values)]
    parts = [re.sub(r"[^a-z0-9_.=+-]+", "-", part.lower()).strip("-.") for part in exact]
    if len(name := ",".join(parts)) > _LONGEST_NAME or parts != exact:
        digest = hashlib.sha256(json.dumps(exact).encode()).hexdigest()[:8]
        name = f"{name[:_LONGEST_NAME]}~{digest}"
    return f"{name},seed={seed}".lstrip(",")


def _expand(file: SweepFile, home: Path) -> Grid:
    shared, axes = _tables(file)
    count = file.seeds if isinstance(file.seeds, int) else len(file.seeds)
    whole_number("the number of seeds", count, 1, MAX_RUNS)
    seeds = list(range(count)) if isinstance(file.seeds, int) else file.seeds
    if (runs := count * math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise ValueError(f"it asks for {runs:,} runs; the limit is {MAX_RUNS:,}")
    for key, listed in {"seeds": seeds, **axes}.items():
        if len({label(value) for value in listed}) < len(listed):
            raise ValueError(f"{key} lists a value twice")
    if file.suite == "all":
        raise ValueError('a sweep takes one suite, not "all": use `robust-nav evaluate` for that')
    if file.episodes and not file.suite:
        raise ValueError("episodes is for a suite: name one, or move episodes under [settings]")
    suite: Any = file.suite
    if suite and suite.lower().endswith(".toml"):
        suite = read_suite(home / suite)

    cells, tried, env_id = [], set(), stored_env_id(file.env, {})
    for combination in itertools.product(*axes.values()):
        values = dict(zip(axes, combination, strict=True))
        options = {key: _meaning(key, value, home) for key, value in (shared | values).items()}
        preset = label(options.pop("preset")) if "preset" in options else None
        config = RunConfig.create(file.algorithm, preset, env_id, options)
        _try_trainer(config)
        if suite is not None and (env := label(config.env_settings)) not in tried:
            _try_suite(config, suite)
            tried.add(env)
        cells.append(Cell(values, {folder_name(values, s): _seeded(config, s) for s in seeds}))
    return Grid(cells, suite, file.episodes)


def _tables(file: SweepFile) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    shared: Any = {} if file.settings is None else file.settings
    axes: Any = {} if file.grid is None else file.grid
    for name, table in ("settings", shared), ("grid", axes):
        if not isinstance(table, dict):
            raise ValueError(f"{name} must be a table, begun by the line [{name}]")
        for key in sorted(table.keys() & {"algorithm", "env", "seed", "seeds", "suite"}):
            fix = "seeds" if key == "seed" else "it"
            raise ValueError(f"{key} cannot be under [{name}]: give {fix} above the first table")
    if file.preset is not None:
        if "preset" in shared:
            raise ValueError("preset is given twice")
        shared = {"preset": file.preset, **shared}
    for key, values in axes.items():
        if key in shared:
            raise ValueError(f"{key} is both fixed and in the grid")
        if not isinstance(values, list) or not values:
            raise ValueError(f"{key} in the grid must list one or more values, not {values!r}")
    return shared, axes


def _meaning(key: str, value: Any, home: Path) -> Any:
    if value == "None":  # TOML has no such value
        return None
    return map_beside(home, value) if key == "map" else value


def _seeded(config: RunConfig, seed: int) -> RunConfig:
    seed = whole_number("a seed", seed, 0, 2**63 - 1)
    return msgspec.structs.replace(config, settings=config.settings | {"seed": seed})


def _try_trainer(config: RunConfig) -> None:
    """Some faults, such as a start inside a wall, show only when the worlds are built."""
    with trainer_for(config, None, threads=1):
        pass


def _try_suite(config: RunConfig, suite: Any) -> None:
    env_id = str(config.env_id)
    if env_id not in TASKS:
        raise ValueError(f"a suite runs only in {' or '.join(TASKS)}, not in {env_id}")
    steps = config.trainer_settings().max_episode_steps
    plan({"champion": Home(env_id, config.env_settings, {}, steps)}, suite)
