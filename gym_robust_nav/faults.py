"""Faults as data. Each can also be written as a dict, such as `{"kind": "stuck", "sensor": 5}`."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

from gym_robust_nav.jit import Array
from gym_robust_nav.settings import REQUIRED, Settings, setting, unknown_name
from gym_robust_nav.sim import faults as codes

MAX_FAULTS = 256
MAX_DELAY = 1_000
_LAST_STEP = 10**9
_LARGEST = 10**9  # of a value, so that sums and products stay within a float32


@dataclass(frozen=True)
class Fault(Settings):
    """Something that goes wrong for part of an episode."""

    kind: ClassVar[str]
    code: ClassVar[int]

    _: KW_ONLY
    start: int | tuple[int, int] = setting(
        0,
        "The first step affected, or a range to draw it from. 0 includes the reset.",
        0,
        _LAST_STEP,
    )
    stop: int | tuple[int, int] | None = setting(
        None, "The first step that is sound again, or a range to draw it from.", 0, _LAST_STEP
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in "start", "stop":
            earliest, latest = step_range(getattr(self, name))
            if earliest > latest:
                raise ValueError(f"{name} must be (earliest, latest), not {(earliest, latest)}")
        if step_range(self.stop)[1] <= step_range(self.start)[0]:
            raise ValueError(
                f"stop must come after start, but is {self.stop} with start {self.start}"
            )

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, **super().to_dict()}

    @property
    def parameter(self) -> float:
        """The one number that the kernel needs."""
        return float(getattr(self, "value", 0))

    @property
    def is_random(self) -> bool:
        """Whether it can differ from one episode to the next."""
        has_range = isinstance(self.start, tuple) or isinstance(self.stop, tuple)
        return has_range or "random" in vars(self).values() or isinstance(self, Noise | Dropout)

    def channels(self, bounds: Array, wheels: bool) -> list[int | None]:
        """The sensors or wheels that it acts on, checked against an env's. None is a random one."""
        raise NotImplementedError


@dataclass(frozen=True)
class SensorFault(Fault):
    sensor: int | tuple[int, ...] | Literal["random"] = setting(
        REQUIRED, 'An index into the observation, a list of them, or "random".', 0
    )

    def channels(self, bounds: Array, wheels: bool) -> list[int | None]:
        everyone = list(range(len(bounds)))
        sensors = everyone if self.sensor == "random" else np.atleast_1d(self.sensor).tolist()
        if not sensors or len(set(sensors)) < len(sensors):
            raise ValueError(f"sensor must list one or more different sensors, not {self.sensor}")
        for sensor in sensors:
            if sensor >= len(bounds):
                raise ValueError(f"sensor must be from 0 to {len(bounds) - 1}, not {sensor}")
            least, most = self.limits(*bounds[sensor].tolist())
            if not least <= np.float32(self.parameter) <= most:
                raise ValueError(
                    f"value must be from {least:g} to {most:g} for sensor {sensor}, in observation "
                    f"units, not {self.parameter:g}"
                )
        return [None] if self.sensor == "random" else list(sensors)

    def limits(self, low: float, high: float) -> tuple[float, float]:
        """The parameters that make sense for a sensor that reads from `low` to `high`."""
        return -np.inf, np.inf


@dataclass(frozen=True)
class Stuck(SensorFault):
    """Reads one value. The default, 0, is a dead sensor."""

    kind, code = "stuck", codes.STUCK
    value: float = setting(0.0, "The reading.", -_LARGEST, _LARGEST)

    def limits(self, low: float, high: float) -> tuple[float, float]:
        return low, high


@dataclass(frozen=True)
class Frozen(SensorFault):
    """Keeps its last good reading."""

    kind, code = "frozen", codes.FROZEN


@dataclass(frozen=True)
class Noise(SensorFault):
    """Adds Gaussian noise."""

    kind, code = "noise", codes.NOISE
    value: float = setting(REQUIRED, "The standard deviation.", 0, _LARGEST)

    def limits(self, low: float, high: float) -> tuple[float, float]:
        return 0, high - low


@dataclass(frozen=True)
class Bias(SensorFault):
    """Adds a constant."""

    kind, code = "bias", codes.BIAS
    value: float = setting(REQUIRED, "What is added.", -_LARGEST, _LARGEST)

    def limits(self, low: float, high: float) -> tuple[float, float]:
        return low - high, high - low


@dataclass(frozen=True)
class Gain(SensorFault):
    """Multiplies the reading."""

    kind, code = "gain", codes.GAIN
    value: float = setting(REQUIRED, "The factor.", -_LARGEST, _LARGEST)

    def limits(self, low: float, high: float) -> tuple[float, float]:
        return (-np.inf if low < 0 else 0), np.inf


@dataclass(frozen=True)
class Drift(Bias):
    """Adds a constant for each step since it began."""

    kind, code = "drift", codes.DRIFT
    value: float = setting(REQUIRED, "What each step adds.", -_LARGEST, _LARGEST)


@dataclass(frozen=True)
class Dropout(SensorFault):
    """Now and then reads 0."""

    kind, code = "dropout", codes.DROPOUT
    probability: float = setting(REQUIRED, "The chance of reading 0, in each step.", 0, 1)

    @property
    def parameter(self) -> float:
        return self.probability


@dataclass(frozen=True)
class Delay(SensorFault):
    """Reads late."""

    kind, code = "delay", codes.DELAY
    steps: int = setting(REQUIRED, "How many steps late.", 0, MAX_DELAY)

    @property
    def parameter(self) -> float:
        return self.steps


@dataclass(frozen=True)
class WeakWheel(Fault):
    """One of a Khepera's wheels gives a fraction of its speed."""

    kind, code = "weak_wheel", codes.WEAK_WHEEL
    wheel: Literal["left", "right"] = setting(REQUIRED, '"left" or "right".')
    fraction: float = setting(REQUIRED, "The share of its speed that the wheel gives.", 0, 1)

    @property
    def parameter(self) -> float:
        return self.fraction

    def channels(self, bounds: Array, wheels: bool) -> list[int | None]:
        if not wheels:
            raise ValueError("it works only through the faults= keyword of KheperaWallFollow")
        return [codes.LEFT if self.wheel == "left" else codes.RIGHT]


KINDS: dict[str, type[Fault]] = {
    fault.kind: fault
    for fault in (Stuck, Frozen, Noise, Bias, Gain, Drift, Dropout, Delay, WeakWheel)
}
FaultLike: TypeAlias = Fault | Mapping[str, Any]
Faults: TypeAlias = FaultLike | Sequence[FaultLike] | None


def read_faults(faults: Faults) -> tuple[Fault, ...]:
    """Faults from what users may give: one or several, as dataclasses or as dicts."""
    if faults is None:
        return ()
    listed = faults if isinstance(faults, list | tuple) else [faults]
    if len(listed) > MAX_FAULTS:
        raise ValueError(f"faults lists {len(listed):,} faults; the limit is {MAX_FAULTS}")
    return tuple(_read_fault(index, fault) for index, fault in enumerate(listed))


def _read_fault(index: int, fault: Any) -> Fault:
    if isinstance(fault, Fault):
        return fault
    try:
        if not isinstance(fault, Mapping) or "kind" not in fault:
            raise ValueError(
                f'expected a dict such as {{"kind": "stuck", "sensor": 0}}, not {fault!r}'
            )
        fields = dict(fault)
        kind = str(fields.pop("kind"))
        if kind not in KINDS:
            raise ValueError(unknown_name("kind", kind, list(KINDS)))
        return KINDS[kind].from_dict(fields)
    except ValueError as error:
        raise ValueError(f"faults[{index}]: {error}") from None


def step_range(steps: int | tuple[int, int] | None) -> tuple[int, int]:
    """The earliest and the latest step that a `start` or a `stop` can be."""
    if steps is None:
        return codes.NEVER, codes.NEVER
    return (steps, steps) if isinstance(steps, int) else steps
