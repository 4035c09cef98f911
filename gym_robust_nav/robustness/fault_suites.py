"""The conditions of the suites that break a robot.

A task that gives a `start` has its faults strike at that step. `timing` goes to each `Condition`.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gym_robust_nav.faults.injector import Injector, channels_of
from gym_robust_nav.robustness.conditions import Condition
from gym_robust_nav.sim.assembly import channels_by_signal
from gym_robust_nav.task import Task
from gym_robust_nav.wrappers.breaker import Breaker

_MOST_SENSORS = 16  # More than these are tried in sectors.
_SECTORS = 8
# Each kind has a field that says how bad it is, and some values of that.
_ON_A_RANDOM_SENSOR = {
    "stuck": ("value", (0.0, 0.5, 1.0)),
    "noise": ("value", (0.05, 0.15, 0.5)),
    "bias": ("value", (0.1, 0.3, 0.6)),
    "gain": ("value", (0.75, 0.5, 0.25)),
    "drift": ("value", (0.0001, 0.0003, 0.001)),
    "dropout": ("probability", (0.1, 0.3, 0.6)),
    "delay": ("steps", (2, 5, 20)),
}
_ON_EACH_SENSOR = {
    "stuck": ("value", (0.0, 1.0)),
    "noise": ("value", (0.01, 0.15)),
    "bias": ("value", (0.01, 0.3)),
    "gain": ("value", (0.9, 0.5)),
    "drift": ("value", (0.0003,)),
    "dropout": ("probability", (0.05, 0.3)),
    "delay": ("steps", (1, 5)),
    "burst": ("value", (1.0,)),
    "spike": ("probability", (0.016,)),
    "misaligned": ("value", (0.05, 0.3)),
}
_ON_THE_ROBOT = {"slip": ("value", (0.1, 0.5)), "action_delay": ("steps", (1, 5))}


def dead_sensors(task: Task, start: int = 0, **timing: Any) -> list[Condition]:
    space, dead = task.observation_space(), {}
    low, high = (each.reshape(-1, (space.shape or (1,))[-1]) for each in channels_of(space)[:2])
    for name, sensor in sectors(task).items():
        # A sensor that cannot read 0 gives the nearest value that it can.
        value = float(np.clip(0, low[:, sensor].max(), high[:, sensor].min()))
        dead[f"{name} dead"] = {"kind": "stuck", "sensor": sensor} | (
            {"value": value} if value else {}
        )
    return _broken(dead, start, timing)


def random_sensor_faults(task: Task, start: int = 0, **timing: Any) -> list[Condition]:
    kinds = {"frozen": {"kind": "frozen"}} | _severities(_ON_A_RANDOM_SENSOR)
    faults = {name: fault | {"sensor": "random"} for name, fault in kinds.items()}
    for wheel in ("left", "right") if task.has_wheels else ():
        for share in 0.9, 0.7, 0.5:
            fault = {"kind": "weak_wheel", "wheel": wheel, "fraction": share}
            faults[f"{wheel} wheel {share:g}"] = fault
    return _broken(faults, start, timing)


def each_sensor_faults(task: Task, start: int = 0, **timing: Any) -> list[Condition]:
    """A fault on each sensor in turn makes a group, whose worst stands for it.

    The same fault on all the sensors stands alone, or it would hide how one bad sensor is borne.
    """
    conditions = _broken({}, start, timing)
    for name, group, fault in _candidates(task):
        if applies(task, fault):
            env = {"faults": [fault | {"start": start}]}
            conditions.append(Condition(name, env, group=group, **timing))
    return conditions


def _candidates(task: Task) -> Iterator[tuple[str, str | None, dict[str, Any]]]:
    kinds = _severities(_ON_EACH_SENSOR) | {"frozen": {"kind": "frozen"}}
    for group, fault in kinds.items():
        for part, sensor in sectors(task, named=True).items():
            yield f"{group}, {part}", group, fault | {"sensor": sensor}
    for group, fault in _severities({"weak_wheel": ("fraction", (0.9, 0.7))}).items():
        for wheel in "left", "right":
            yield f"{group}, {wheel}", group, fault | {"wheel": wheel}
    for name, fault in _severities(_ON_THE_ROBOT).items():
        yield name, None, fault
    for name, fault in kinds.items() if len(task.sensors()) > 1 else ():
        yield f"{name}, all", None, fault | {"sensor": "all"}


def applies(task: Task, fault: dict[str, Any]) -> bool:
    """A robot may lack wheels or rays, and a sensor's range may rule a value out."""
    try:
        if task.is_simulated:
            Injector(1, channels_by_signal(task)).with_faults(0, fault)
        else:
            Breaker(task.observation_space(), task.action_space(), fault)
    except ValueError:
        return False
    return True


def sectors(task: Task, named: bool = False) -> dict[str, Any]:
    """Each sensor, or each run of neighbours where there are very many."""
    sensors = task.sensors()
    if len(sensors) <= _MOST_SENSORS:
        return {task.sensor_name(i) if named else f"sensor {i}": i for i in sensors}
    return {
        f"sensors {run[0]}-{run[-1]}": run.tolist() for run in np.array_split(sensors, _SECTORS)
    }


def _severities(kinds: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    return {
        f"{kind.replace('_', ' ')} {value:g}": {"kind": kind, field: value}
        for kind, (field, values) in kinds.items()
        for value in values
    }


def _broken(faults: Mapping[str, Any], start: int, timing: Mapping[str, Any]) -> list[Condition]:
    listed = {name: [{**fault, "start": start}] for name, fault in faults.items()}
    return [
        Condition(name, {"faults": fault}, **timing)
        for name, fault in {"healthy": [], **listed}.items()
    ]
