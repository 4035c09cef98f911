"""The lidar task's own suites. Their faults last for the whole episode."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from gym_robust_nav.robustness.conditions import Condition
from gym_robust_nav.robustness.suites import SuiteMaker, without_own_map
from gym_robust_nav.tasks.lidar.barn import BARN

if TYPE_CHECKING:
    from gym_robust_nav.tasks.lidar.config import LidarNav


def _people(task: "LidarNav") -> list[Condition]:
    return [Condition(f"{n} people", {"people": n}, level=n) for n in (0, 2, 4, 8, 16)]


def _clutter(task: "LidarNav") -> list[Condition]:
    fresh = without_own_map(type(task)) | {"start": None, "target": None}
    worlds: dict[str, dict[str, Any]] = {name: {"map": name} for name in ("rooms", "thicket")}
    for share in 0.1, 0.2:
        worlds[f"field, {share:.0%} covered"] = {"map": "field", "coverage": share, "layout": None}
    return [Condition(name, fresh | world) for name, world in worlds.items()]


def _lidar_faults(task: "LidarNav") -> list[Condition]:
    """Sizes are in metres and angles, so that they mean the same for every lidar."""
    metre, offsets = 1 / task.model.max_range, np.abs(task.angles)
    ahead = np.flatnonzero(offsets <= max(math.radians(15), offsets.min()) + 1e-9).tolist()
    eighth = {"sensor": "random", "width": math.ceil(task.beams / 8)}
    faults: dict[str, dict[str, Any]] = {
        "an eighth sees nothing": {"kind": "stuck", "value": 1.0, **eighth},
        "an eighth reads 0": {"kind": "stuck", "value": 0.0, **eighth},
        "blind straight ahead": {"kind": "stuck", "value": 1.0, "sensor": ahead},
        "noise of 5 cm": {"kind": "noise", "value": 0.05 * metre},
        "10 cm too far": {"kind": "bias", "value": 0.1 * metre},
        "5% read 0": {"kind": "dropout", "probability": 0.05},
        "bursts of nothing": {"kind": "burst", "value": 1.0},
        "spikes": {"kind": "spike"},
        "turned by 5 degrees": {"kind": "misaligned", "value": math.radians(5)},
        "3 steps late": {"kind": "delay", "steps": 3},
    }
    broken = [Condition(name, {"faults": [{"sensor": "all"} | f]}) for name, f in faults.items()]
    return [Condition("healthy", {"faults": []}), *broken]


def _delay(task: "LidarNav") -> list[Condition]:
    return [
        Condition(f"delay {n}", {"faults": [{"kind": "action_delay", "steps": n}]}, level=n)
        for n in (0, 1, 2, 3, 5)
    ]


def _slip(task: "LidarNav") -> list[Condition]:
    return [
        Condition(f"up to {n}%", {"faults": [{"kind": "slip", "value": n / 100}]}, level=n)
        for n in (0, 25, 50, 75, 100)
    ]


SUITES = {
    "people-v0": SuiteMaker(_people, "People"),
    "clutter-v0": SuiteMaker(_clutter),
    "lidar-faults-v0": SuiteMaker(_lidar_faults),
    "delay-v0": SuiteMaker(_delay, "Delay of commands (steps)"),
    "slip-v0": SuiteMaker(_slip, "Most motion lost in a step (%)"),
    "barn-v0": BARN,
}
