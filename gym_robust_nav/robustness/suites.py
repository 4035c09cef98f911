"""The suites that every task has, and how they are found.

A change to what one of them tests needs a new version in its name.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gym_robust_nav.robustness.conditions import Condition, Suite, read_suite
from gym_robust_nav.robustness.fault_suites import (
    dead_sensors,
    each_sensor_faults,
    random_sensor_faults,
)
from gym_robust_nav.settings import unknown_name
from gym_robust_nav.task import Task


@dataclass(frozen=True)
class SuiteMaker:
    """Makes a named suite for a task with any keywords."""

    conditions: Callable[..., list[Condition]]  # It is given the task, and then any `data` folder.
    axis: str = "level"
    unfit: Callable[[Task], str | None] = lambda task: None  # It says why it would test nothing.
    needs_data: bool = False
    metrics: Sequence[Any] = ()
    episodes: int | None = None
    sample_of: str | None = None


def _disturbance(task: Task) -> list[Condition]:
    return [
        Condition(f"{percent}%", {"disturbance": percent / 100}, level=percent)
        for percent in range(0, 101, 10)
    ]


def _drift(task: Task) -> list[Condition]:
    return [
        Condition(
            f"every {steps} steps" if steps else "still", {"disturbance": 0.2, "drift_every": steps}
        )
        for steps in (None, 2_000, 1_000, 500, 200, 100, 50)
    ]


def _layouts(task: Task) -> list[Condition]:
    return [
        Condition("own layout", {"disturbance": 0.2}),
        Condition("new layouts", {"disturbance": 0.2, "layout": None}),
    ]


def _nothing_moves(task: Task) -> str | None:
    if not task.is_simulated:
        return "the env is not one of this package's tasks"
    if not task.displacement:
        return "displacement is 0"
    return None if task.can_move() else "nothing on the map can move (coverage= adds obstacles)"


def _no_clutter(task: Task) -> str | None:
    return None if task.has_clutter() else "the map has no generated clutter (coverage= adds some)"


def _no_sensors(task: Task) -> str | None:
    return None if task.sensors() else "the env's observation is no Box, and so has no sensors"


def without_own_map(task: type[Task]) -> dict[str, Any]:
    """Keywords that undo whatever described the policy's own map."""
    names = "scale", "size", "coverage", "gap", "disturbance", "drift_every"
    return dict.fromkeys(names) | {"layout": 0, "displacement": task.displacement}


def arenas(**keywords: Any) -> list[Condition]:
    """The built-in arenas."""
    fresh = without_own_map(Task) | keywords
    return [Condition(name, {**fresh, "map": name}) for name in ("box", "blocks", "maze", "garden")]


SUITES = {
    "nominal-v0": SuiteMaker(lambda task: [Condition("nominal")]),
    "disturbance-v0": SuiteMaker(_disturbance, "Obstacles moved (%)", _nothing_moves),
    "drift-v0": SuiteMaker(_drift, unfit=_nothing_moves),
    "layouts-v0": SuiteMaker(_layouts, unfit=_no_clutter),
    "dead-sensors-v0": SuiteMaker(dead_sensors, unfit=_no_sensors),
    "faults-v0": SuiteMaker(random_sensor_faults),
    "faults-v1": SuiteMaker(each_sensor_faults),
}


def unversioned(name: str) -> str:
    return name.rpartition("-v")[0] or name


def unfit_suites(task: Task) -> dict[str, str]:
    """The task's suites that would test nothing with these keywords, each with the reason."""
    reasons = {
        unversioned(name): each.unfit(task) for name, each in task.suites({**SUITES}).items()
    }
    return {name: why for name, why in reasons.items() if why}


def left_out(given: Any, task: Task, unfit: Mapping[str, str]) -> list[str]:
    """A note for each suite that `find_suites` drops from "all"."""
    names = task.usual_suites if "all" in _items(given, task, unfit) else ()
    return [
        f"The suite {name} is left out, because {unfit[name]}." for name in names if name in unfit
    ]


def find_suites(
    given: Any, task: Task, unfit: Mapping[str, str] | None = None, data: Path | None = None
) -> list[Suite]:
    """The suites that `evaluate`'s argument means, for a policy whose home is `task`.

    The `unfit` ones are left out of "all", and refused if they are named.
    """
    unfit = unfit_suites(task) if unfit is None else unfit
    makers, suites, loose, reads_data = task.suites({**SUITES}), [], [], False
    latest = {unversioned(name): name for name in makers}
    for item in _items(given, task, unfit):
        if isinstance(item, Suite):
            suites.append(item)
        elif isinstance(item, os.PathLike) or str(item).lower().endswith(".toml"):
            suites.append(read_suite(item))
        elif isinstance(item, str):
            usual = [name for name in task.usual_suites if name not in unfit]
            for name in (latest.get(each, each) for each in (usual if item == "all" else [item])):
                if name not in makers:
                    raise ValueError(unknown_name("suite", name, [*latest, "all", "FILE.toml"]))
                if why := unfit.get(unversioned(name)):
                    raise ValueError(f"the suite {name} would test nothing, because {why}")
                suites.append(_make(name, makers[name], task, data))
                reads_data |= makers[name].needs_data
        else:
            loose.append(item)
    if data is not None and not reads_data:
        raise ValueError("data would have no effect, because none of these suites reads any")
    if loose or not suites:
        suites.append(Suite("custom", loose))
    names = [suite.name for suite in suites]
    if len(set(names)) < len(names):
        raise ValueError(f"the suite {max(names, key=names.count)!r} is given twice")
    return suites


def _items(given: Any, task: Task, unfit: Mapping[str, str]) -> list[Any]:
    if given is None:
        return ["all" if task.usual_suites[0] in unfit else task.usual_suites[0]]
    return list(given) if isinstance(given, list | tuple) else [given]


def _make(name: str, maker: SuiteMaker, task: Task, data: Path | None) -> Suite:
    if maker.needs_data and not (data and data.is_dir()):
        found = f", and {data} is no folder" if data else ""
        raise ValueError(f"the suite {name} needs its folder, as data (--data FOLDER){found}")
    conditions = maker.conditions(task, data) if maker.needs_data else maker.conditions(task)
    return Suite(name, conditions, maker.axis, maker.metrics, maker.episodes, maker.sample_of)
