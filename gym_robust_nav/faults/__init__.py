"""Faults as data. Each can also be written as a dict, such as `{"kind": "stuck", "sensor": 5}`."""

from gym_robust_nav.faults.base import Fault, SensorFault, register_fault
from gym_robust_nav.faults.kinds import (
    ActionDelay,
    Bias,
    Burst,
    Delay,
    Drift,
    Dropout,
    Frozen,
    Gain,
    Misaligned,
    Noise,
    Slip,
    Spike,
    Stuck,
    WeakWheel,
)
from gym_robust_nav.faults.reading import Faults, OneOf, read_faults

__all__ = [
    "ActionDelay",
    "Bias",
    "Burst",
    "Delay",
    "Drift",
    "Dropout",
    "Fault",
    "Faults",
    "Frozen",
    "Gain",
    "Misaligned",
    "Noise",
    "OneOf",
    "SensorFault",
    "Slip",
    "Spike",
    "Stuck",
    "WeakWheel",
    "read_faults",
    "register_fault",
]
