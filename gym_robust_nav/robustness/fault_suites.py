"""The conditions of the suites that break a robot.

A task that gives a `start` has its faults strike at that step. `timing` goes to each `Condition`.
"""

from collections.abc import Mapping
from typing import Any

from gym_robust_nav.robustness.conditions import Condition
from gym_robust_nav.task import Task

_SEVERITIES = {  # the field that says how bad a kind of fault is, and three values of it
    "stuck": ("value", (0.0, 0.5, 1.0)),
    "noise": ("value", (0.05, 0.15, 0.5)),
    "bias": ("value", (0.1, 0.3, 0.6)),
    "gain": ("value", (0.75, 0.5, 0.25)),
    "drift": ("value", (0.0001, 0.0003, 0.001)),
    "dropout": ("probability", (0.1, 0.3, 0.6)),
    "delay": ("steps", (2, 5, 20)),
}


def dead_sensors(task: Task, start: int = 0, **timing: Any) -> list[Condition]:
    dead = {f"sensor {i} dead": {"kind": "stuck", "sensor": i} for i in task.sensors()}
    return _broken(dead, start, timing)


def random_sensor_faults(task: Task, start: int = 0, **timing: Any) -> list[Condition]:
    faults: dict[str, dict[str, Any]] = {"frozen": {"kind": "frozen", "sensor": "random"}}
    for kind, (field, values) in _SEVERITIES.items():
        for value in values:
            faults[f"{kind} {value:g}"] = {"kind": kind, "sensor": "random", field: value}
    for wheel in ("left", "right") if task.has_wheels else ():
        for share in 0.9, 0.7, 0.5:
            fault = {"kind": "weak_wheel", "wheel": wheel, "fraction": share}
            faults[f"{wheel} wheel {share:g}"] = fault
    return _broken(faults, start, timing)


def _broken(faults: Mapping[str, Any], start: int, timing: Mapping[str, Any]) -> list[Condition]:
    listed = {name: [{**fault, "start": start}] for name, fault in faults.items()}
    return [
        Condition(name, {"faults": fault}, **timing)
        for name, fault in {"healthy": [], **listed}.items()
    ]
