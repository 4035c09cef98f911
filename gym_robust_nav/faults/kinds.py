"""The built-in kinds of fault."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from gym_robust_nav import rng
from gym_robust_nav._native import Record
from gym_robust_nav.faults.base import Channels, Fault, Moment, SensorFault, Signal, register_fault
from gym_robust_nav.settings import REQUIRED, setting

MAX_DELAY = 1_000
_LARGEST = 10**9  # Sums and products of such values stay within a float32.


def _check_value(fault: Fault, sensor: int, least: float, most: float) -> None:
    for value in fault.span("value"):
        if not np.float32(least) <= np.float32(value) <= np.float32(most):
            raise ValueError(
                f"value must be from {least:g} to {most:g} for sensor {sensor}, in observation "
                f"units, not {value:g}"
            )


@register_fault
@dataclass(frozen=True)
class Stuck(SensorFault):
    """Reads one value. The default, 0, is a dead sensor."""

    kind = "stuck"
    value: float = setting(0.0, "The reading.", -_LARGEST, _LARGEST)

    @staticmethod
    def effect(reading: float, fault: Record, now: Moment) -> Any:
        return fault.value

    def check(self, sensor: int, low: float, high: float) -> None:
        _check_value(self, sensor, low, high)


@register_fault
@dataclass(frozen=True)
class Frozen(SensorFault):
    """Keeps its last good reading."""

    kind = "frozen"
    memory_size = 1

    @staticmethod
    def effect(reading: float, fault: Record, now: Moment) -> Any:
        if now.age < 1 or now.step == 0:
            now.memory[0] = reading
        return now.memory[0]


@register_fault
@dataclass(frozen=True)
class Noise(SensorFault):
    """Adds Gaussian noise."""

    kind = "noise"
    value: float = setting(REQUIRED, "The standard deviation.", 0, _LARGEST)

    @staticmethod
    def effect(reading: float, fault: Record, now: Moment) -> Any:
        return reading + fault.value * rng.normal(now.key)

    def check(self, sensor: int, low: float, high: float) -> None:
        _check_value(self, sensor, 0, high - low)


@register_fault
@dataclass(frozen=True)
class Bias(SensorFault):
    """Adds a constant."""

    kind = "bias"
    value: float = setting(REQUIRED, "What is added.", -_LARGEST, _LARGEST)

    @staticmethod
    def effect(reading: float, fault: Record, now: Moment) -> Any:
        return reading + fault.value

    def check(self, sensor: int, low: float, high: float) -> None:
        _check_value(self, sensor, low - high, high - low)


@register_fault
@dataclass(frozen=True)
class Gain(SensorFault):
    """Multiplies the reading."""

    kind = "gain"
    mildest = 1.0
    value: float = setting(REQUIRED, "The factor.", -_LARGEST, _LARGEST)

    @staticmethod
    def effect(reading: float, fault: Record, now: Moment) -> Any:
        return reading * fault.value

    def check(self, sensor: int, low: float, high: float) -> None:
        _check_value(self, sensor, -np.inf if low < 0 else 0, np.inf)


@register_fault
@dataclass(frozen=True)
class Drift(Bias):
    """Adds a constant for each step since it began."""

    kind = "drift"
    value: float = setting(REQUIRED, "What each step adds.", -_LARGEST, _LARGEST)

    @staticmethod
    def effect(reading: float, fault: Record, now: Moment) -> Any:
        return reading + fault.value * now.age


@register_fault
@dataclass(frozen=True)
class Dropout(SensorFault):
    """Now and then reads 0."""

    kind = "dropout"
    intermittent = True
    probability: float = setting(REQUIRED, "The chance of reading 0, in each step.", 0, 1)

    @staticmethod
    def effect(reading: float, fault: Record, now: Moment) -> Any:
        return 0.0 if rng.uniform(now.key) < fault.probability else reading


@register_fault
@dataclass(frozen=True)
class Burst(Stuck):
    """Reads one value in runs of steps. The default chances are those of a real robot's sonars."""

    kind = "burst"
    intermittent = True
    memory_size = 1
    value: float = setting(REQUIRED, "The reading during a run.", -_LARGEST, _LARGEST)
    probability: float = setting(0.028, "The chance that a run begins, in each step.", 0, 1)
    persistence: float = setting(0.82, "The chance that a run goes on, in each step.", 0, 1)

    @staticmethod
    def effect(reading: float, fault: Record, now: Moment) -> Any:
        chance = fault.persistence if now.memory[0] else fault.probability
        now.memory[0] = rng.uniform(now.key) < chance
        return fault.value if now.memory[0] else reading


@register_fault
@dataclass(frozen=True)
class Spike(SensorFault):
    """Now and then reads a random value, for one step."""

    kind = "spike"
    intermittent = True
    probability: float = setting(0.016, "The chance of a spike, in each step.", 0, 1)

    @staticmethod
    def effect(reading: float, fault: Record, now: Moment) -> Any:
        spike = now.low + rng.second_uniform(now.key) * (now.high - now.low)
        return spike if rng.uniform(now.key) < fault.probability else reading

    def check(self, sensor: int, low: float, high: float) -> None:
        if not math.isfinite(high - low):
            raise ValueError(f"sensor {sensor} has no bounds to draw a spike between")


@register_fault
@dataclass(frozen=True)
class Delay(SensorFault):
    """Reads late."""

    kind = "delay"
    steps: int = setting(REQUIRED, "How many steps late.", 0, MAX_DELAY)

    @property
    def memory_size(self) -> int:
        return _ring_size(self)

    @staticmethod
    def effect(reading: float, fault: Record, now: Moment) -> Any:
        return _delayed(reading, now, max(now.step - int(fault.steps), 0))


@register_fault
@dataclass(frozen=True)
class ActionDelay(Fault):
    """Commands take effect late."""

    kind = "action_delay"
    signal = Signal.ACTION
    steps: int = setting(REQUIRED, "How many steps late.", 0, MAX_DELAY)

    @property
    def memory_size(self) -> int:
        return _ring_size(self)

    @staticmethod
    def effect(reading: float, fault: Record, now: Moment) -> Any:
        earlier = now.step - int(fault.steps)
        command = _delayed(reading, now, max(earlier, 1))
        return now.idle if earlier < 1 and not math.isnan(now.idle) else command


@register_fault
@dataclass(frozen=True)
class Misaligned(SensorFault):
    """A sensor's ray is turned."""

    kind = "misaligned"
    signal = Signal.RAYS
    value: float = setting(REQUIRED, "The angle, in radians to the left.", -3.15, 3.15)

    effect = staticmethod(Bias.effect)


@register_fault
@dataclass(frozen=True)
class WeakWheel(Fault):
    """A wheel gives a fraction of its speed."""

    kind = "weak_wheel"
    mildest = 1.0
    signal = Signal.WHEELS
    wheel: Literal["left", "right", "random"] = setting(REQUIRED, '"left", "right" or "random".')
    fraction: float = setting(REQUIRED, "The share of its speed that the wheel gives.", 0, 1)

    @staticmethod
    def effect(reading: float, fault: Record, now: Moment) -> Any:
        return reading * fault.fraction

    def runs(self, channels: Channels) -> list[tuple[int, int, int]]:
        return [(int(self.wheel == "right"), int(self.wheel != "left"), 1)]

    def placed(self, first: int, width: int, channels: Channels) -> dict[str, Any]:
        return {"wheel": ("left", "right")[first]}


@register_fault
@dataclass(frozen=True)
class Slip(Fault):
    """The robot moves and turns less than it is told to, by another amount in each step."""

    kind = "slip"
    signal = Signal.WHEELS
    value: float = setting(REQUIRED, "The most that is lost, as a share. The mean is half.", 0, 1)

    @staticmethod
    def effect(reading: float, fault: Record, now: Moment) -> Any:
        both_wheels = rng.draw(rng.draw(fault.key, -1), now.step)
        return reading * (1 - fault.value * rng.uniform(both_wheels))


def _ring_size(fault: Fault) -> int:
    """A power of 2, so that a step finds its place without a division."""
    return 1 << int(fault.span("steps")[1]).bit_length()


def _delayed(reading: float, now: Moment, step: int) -> Any:
    now.memory[now.step & (len(now.memory) - 1)] = reading
    return now.memory[step & (len(now.memory) - 1)]
