"""The built-in suites. A change to what one of them tests needs a new version in its name."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from gym_robust_nav import KHEPERA, KHEPERA_V1, NAVIGATION
from gym_robust_nav.robustness.conditions import Condition, Suite, read_suite
from gym_robust_nav.settings import unknown_name
from gym_robust_nav.sim.scenario import can_move, has_clutter
from gym_robust_nav.task import Task

ACCIDENT_STEP = 500
_ACCIDENT: dict[str, Any] = {"steps": 2_000, "score_after": 1_000}

_SEVERITIES = {  # the field that says how bad a kind of fault is, and three values of it
    "stuck": ("value", (0.0, 0.5, 1.0)),
    "noise": ("value", (0.05, 0.15, 0.5)),
    "bias": ("value", (0.1, 0.3, 0.6)),
    "gain": ("value", (0.75, 0.5, 0.25)),
    "drift": ("value", (0.0001, 0.0003, 0.001)),
    "dropout": ("probability", (0.1, 0.3, 0.6)),
    "delay": ("steps", (2, 5, 20)),
}


def _disturbance(config: Task) -> list[Condition]:
    return [
        Condition(f"{percent}%", {"disturbance": percent / 100}, level=percent)
        for percent in range(0, 101, 10)
    ]


def _drift(config: Task) -> list[Condition]:
    return [
        Condition(
            f"every {steps} steps" if steps else "still", {"disturbance": 0.2, "drift_every": steps}
        )
        for steps in (None, 2_000, 1_000, 500, 200, 100, 50)
    ]


def _layouts(config: Task) -> list[Condition]:
    return [
        Condition("own layout", {"disturbance": 0.2}),
        Condition("new layouts", {"disturbance": 0.2, "layout": None}),
    ]


def _dead_sensors(config: Task) -> list[Condition]:
    dead = {
        f"sensor {sensor} dead": {"kind": "stuck", "sensor": sensor}
        for sensor in range(config.observation_space().shape[0])
    }
    return _broken(config, dead, curve=config.task == "khepera")


def _faults(config: Task) -> list[Condition]:
    faults: dict[str, dict[str, Any]] = {"frozen": {"kind": "frozen", "sensor": "random"}}
    for kind, (field, values) in _SEVERITIES.items():
        for value in values:
            faults[f"{kind} {value:g}"] = {"kind": kind, "sensor": "random", field: value}
    for wheel in ("left", "right") if config.has_wheels else ():
        for share in 0.9, 0.7, 0.5:
            fault = {"kind": "weak_wheel", "wheel": wheel, "fraction": share}
            faults[f"{wheel} wheel {share:g}"] = fault
    return _broken(config, faults, curve=False)


def _broken(config: Task, faults: Mapping[str, Mapping[str, Any]], curve: bool) -> list[Condition]:
    """On the Khepera, the accident test. A crossing is short, so its faults are there at once."""
    start, timing = (ACCIDENT_STEP, _ACCIDENT) if config.task == "khepera" else (0, {})
    listed = {name: [{**fault, "start": start}] for name, fault in faults.items()}
    return [
        Condition(name, {"faults": fault}, curve=curve, **timing)
        for name, fault in {"healthy": [], **listed}.items()
    ]


def _arenas(config: Task) -> list[Condition]:
    # Whatever described the policy's own map would not fit another.
    fresh: dict[str, Any] = dict.fromkeys(["scale", "size", "coverage", "gap", "disturbance"])
    fresh |= {"layout": 0, "drift_every": None, "displacement": Task.displacement}
    if config.env_id == NAVIGATION:
        fresh |= {"start": None, "target": None, "coverage": 0.05}
    elif not isinstance(config.to_dict()["start"], str):
        fresh["start"] = "wall"
    return [Condition(name, {**fresh, "map": name}) for name in ("box", "blocks", "maze", "garden")]


def _sensor_model(config: Task) -> list[Condition]:
    return [Condition(model, {"sensor_model": model}) for model in ("simulator", "measured")]


SUITES: dict[str, Callable[[Task], list[Condition]]] = {
    "nominal-v0": lambda config: [Condition("nominal")],
    "disturbance-v0": _disturbance,
    "drift-v0": _drift,
    "layouts-v0": _layouts,
    "dead-sensors-v0": _dead_sensors,
    "faults-v0": _faults,
    "arenas-v0": _arenas,
    "sensor-model-v0": _sensor_model,
}
_AXES = {"disturbance-v0": "Obstacles moved (%)"}
LATEST = {name.rpartition("-")[0]: name for name in SUITES}
# What "all" means. The first is the default.
USUAL = {
    NAVIGATION: ["disturbance", "drift", "layouts", "dead-sensors", "faults", "arenas"],
    KHEPERA: ["dead-sensors", "faults", "arenas", "sensor-model"],
}
USUAL[KHEPERA_V1] = USUAL[KHEPERA]


def unfit_suites(config: Task) -> dict[str, str]:
    """The built-in suites that would test nothing in this world, each with the reason."""
    unfit = {}
    if not has_clutter(config):
        unfit["layouts"] = "the map has no generated clutter (coverage= adds some)"
    if not (can_move(config) and config.displacement):
        why = "nothing on the map can move (coverage= adds obstacles)"
        unfit |= dict.fromkeys(
            ["disturbance", "drift"], why if config.displacement else "displacement is 0"
        )
    return unfit


def left_out(given: Any, env_id: str, unfit: Mapping[str, str]) -> list[str]:
    """A note for each suite that `find_suites` drops from "all"."""
    if "all" not in _items(given, env_id, unfit):
        return []
    names = [name for name in USUAL[env_id] if name in unfit]
    return [f"The suite {name} is left out, because {unfit[name]}." for name in names]


def find_suites(given: Any, config: Task, unfit: Mapping[str, str] | None = None) -> list[Suite]:
    """The suites that `evaluate`'s argument means, for a policy whose home is `config`.

    The `unfit` ones are left out of "all", and refused if they are named.
    """
    unfit = unfit_suites(config) if unfit is None else unfit
    suites, loose = [], []
    for item in _items(given, config.env_id, unfit):
        if isinstance(item, Suite):
            suites.append(item)
        elif isinstance(item, os.PathLike) or (isinstance(item, str) and item.endswith(".toml")):
            suites.append(read_suite(item))
        elif isinstance(item, str):
            usual = [name for name in USUAL[config.env_id] if name not in unfit]
            suites += [
                _built_in(name, config, unfit) for name in (usual if item == "all" else [item])
            ]
        else:
            loose.append(item)
    if loose or not suites:
        suites.append(Suite("custom", loose))
    names = [suite.name for suite in suites]
    if len(set(names)) < len(names):
        raise ValueError(f"the suite {max(names, key=names.count)!r} is given twice")
    return suites


def _items(given: Any, env_id: str, unfit: Mapping[str, str]) -> list[Any]:
    if given is None:
        default = USUAL[env_id][0]
        return ["all" if default in unfit else default]
    return list(given) if isinstance(given, list | tuple) else [given]


def _built_in(name: str, config: Task, unfit: Mapping[str, str]) -> Suite:
    name = LATEST.get(name, name)
    if name not in SUITES:
        raise ValueError(unknown_name("suite", name, [*LATEST, "all", "FILE.toml"]))
    if why := unfit.get(name.rpartition("-")[0]):
        raise ValueError(f"the suite {name} would test nothing, because {why}")
    return Suite(name, SUITES[name](config), _AXES.get(name, "level"))
