"""The Khepera's own suites. Its faults strike in mid-episode, and the last steps are scored."""

from functools import partial
from typing import TYPE_CHECKING, Any

from gym_robust_nav.robustness.conditions import Condition
from gym_robust_nav.robustness.fault_suites import (
    dead_sensors,
    each_sensor_faults,
    random_sensor_faults,
)
from gym_robust_nav.robustness.suites import SuiteMaker, arenas

if TYPE_CHECKING:
    from gym_robust_nav.tasks.khepera.config import Khepera

ACCIDENT_STEP = 500
_ACCIDENT: dict[str, Any] = {"start": ACCIDENT_STEP, "steps": 2_000, "score_after": 1_000}


def _arenas(task: "Khepera") -> list[Condition]:
    return arenas() if isinstance(task.start, str) else arenas(start="wall")


def _sensor_models(task: "Khepera") -> list[Condition]:
    return [Condition(model, {"sensor_model": model}) for model in ("simulator", "measured")]


SUITES = {
    "dead-sensors-v0": SuiteMaker(partial(dead_sensors, curve=True, **_ACCIDENT)),
    "faults-v0": SuiteMaker(partial(random_sensor_faults, **_ACCIDENT)),
    "faults-v1": SuiteMaker(partial(each_sensor_faults, **_ACCIDENT)),
    "arenas-v0": SuiteMaker(_arenas),
    "sensor-model-v0": SuiteMaker(_sensor_models),
}
