"""What every kind of fault has, and the register of kinds."""

import dataclasses
import enum
import functools
import typing
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, NamedTuple, TypeVar

import numpy as np

from gym_robust_nav._native import Array, Record
from gym_robust_nav._native.fingerprint import functions_used
from gym_robust_nav.settings import REQUIRED, Settings, setting

NEVER = 2**62  # It is a step that no episode reaches.
MAX_PARAMETERS = 4
_LAST_STEP = 10**9

KINDS: dict[str, type["Fault"]] = {}
Kind = TypeVar("Kind", bound=type["Fault"])


class Signal(enum.IntEnum):
    """A row of numbers that faults can change. Its entries are called channels."""

    OBSERVATION = 0
    ACTION = 1
    WHEELS = 2  # The left and the right wheel give these shares of their speeds.
    RAYS = 3  # Each ray is turned by this many radians.


class Channels(NamedTuple):
    """What one env has of a signal."""

    low: Array
    high: Array
    idle: Array  # An action has these values before the first command, or NaN if it has none.
    sensors: range  # "all" and "random" mean these, as indices into the observation.
    offset: int = 0  # The first channel has this index in the observation.


class Moment(NamedTuple):
    """What an effect may know of one channel in one step."""

    step: int  # It is 0 for the reset's observation.
    age: int  # It is 1 in the fault's first step.
    key: Any  # These are fresh random bits for `rng`.
    low: float
    high: float
    idle: float
    memory: Array  # It holds `memory_size` float32 numbers, which are 0 when an episode begins.


@dataclass(frozen=True)
class Fault(Settings):
    """Something that goes wrong for part of an episode.

    A kind's own numeric fields are its parameters. Each may be a range, drawn for each episode.
    """

    kind: ClassVar[str]
    signal: ClassVar[Signal] = Signal.OBSERVATION
    intermittent: ClassVar[bool] = False  # It counts as faulty only in steps that it changes.
    mildest: ClassVar[float] = 0.0  # Its severity is how far its first parameter is from this.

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
    chance: float = setting(1.0, "The share of episodes that have the fault.", 0, 1)
    stream: int | None = setting(
        None, "Which random numbers it uses. By default, its place in the list.", 0, _LAST_STEP
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in "start", "stop", *self.parameters():
            least, most = self.span(name)
            if least > most:
                words = "earliest, latest" if name in ("start", "stop") else "least, most"
                raise ValueError(f"{name} must be ({words}), not {(least, most)}")
        if self.span("stop")[1] <= self.span("start")[0]:
            raise ValueError(
                f"stop must come after start, but is {self.stop} with start {self.start}"
            )

    @staticmethod
    def effect(reading: float, fault: Record, now: Moment) -> float:
        """What a reading becomes. `fault` has this episode's value of each parameter."""
        raise NotImplementedError

    @property
    def memory_size(self) -> int:
        """With any memory, `effect` also sees the steps before the fault, to no effect on them."""
        return 0

    @property
    def is_drawn(self) -> bool:
        """Whether an episode draws any of its fields."""
        if self.choices() != [(self, 0.0, 1.0)] or "random" in vars(self).values():
            return True
        spans = map(self.span, ["start", "stop", *self.parameters()])
        return any(least < most for least, most in spans)

    @property
    def is_random(self) -> bool:
        """Whether it can differ from one episode to the next."""
        used = functions_used(self.effect)
        return self.is_drawn or any("key" in each.__code__.co_names for each in used)

    def runs(self, channels: Channels) -> list[tuple[int, int, int]]:
        """The runs of neighbouring channels that it acts on, checked against an env's.

        Each is the least and the greatest channel that it may begin at, and its width.
        """
        return [(0, 0, len(channels.low))]

    def placed(self, first: int, width: int, channels: Channels) -> dict[str, Any]:
        """The fields that fix a run that was drawn."""
        return {}

    def choices(self) -> list[tuple["Fault", float, float]]:
        """The faults that an episode may have, each for draws from one share up to another."""
        return [(self, 0.0, self.chance)]

    def span(self, name: str) -> tuple[Any, Any]:
        """The least and the greatest value that a field can take in an episode."""
        value = NEVER if getattr(self, name) is None else getattr(self, name)
        return value if isinstance(value, tuple) else (value, value)

    def to_dict(self) -> dict[str, Any]:
        usual = {"chance": 1.0, "stream": None, "width": 1}.items()
        fields = super().to_dict().items()
        return {
            "kind": self.kind,
            **{key: value for key, value in fields if (key, value) not in usual},
        }

    @classmethod
    @functools.cache
    def parameters(cls) -> dict[str, type]:
        """The names of its own numeric fields, each with `int` or `float`."""
        hints, shared = typing.get_type_hints(cls), SensorFault.__dataclass_fields__
        names = (field.name for field in dataclasses.fields(cls) if field.name not in shared)
        kinds = {name: next(iter(typing.get_args(hints[name])), hints[name]) for name in names}
        return {name: kind for name, kind in kinds.items() if kind in (int, float)}

    @classmethod
    def field_types(cls) -> dict[str, Any]:
        ranges = {name: kind | tuple[kind, kind] for name, kind in cls.parameters().items()}  # type: ignore[valid-type]
        return super().field_types() | ranges


@dataclass(frozen=True)
class SensorFault(Fault):
    sensor: int | tuple[int, ...] | Literal["random", "all"] = setting(
        REQUIRED, 'An index into the observation, a list of them, "random" or "all".', 0
    )
    _: KW_ONLY
    width: int = setting(1, 'How many neighbours a "random" sensor stands for.', 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width > 1 and self.sensor != "random":
            raise ValueError('width applies only to the sensor "random": list the sensors instead')

    def check(self, sensor: int, low: float, high: float) -> None:
        """Raise unless the fault makes sense for a sensor that reads from `low` to `high`."""

    def runs(self, channels: Channels) -> list[tuple[int, int, int]]:
        usual, offset = channels.sensors, channels.offset
        sensors = np.array(usual if isinstance(self.sensor, str) else self.sensor).ravel()
        if not len(sensors) or len(set(sensors)) < len(sensors):
            raise ValueError(f"sensor must list one or more different sensors, not {self.sensor}")
        known = range(offset, offset + len(channels.low))
        for sensor in sensors.tolist():
            if sensor not in known:
                raise ValueError(f"sensor must be from {known[0]} to {known[-1]}, not {sensor}")
            self.check(sensor, channels.low[sensor - offset], channels.high[sensor - offset])
        if self.sensor == "random":
            if self.width > len(usual):
                raise ValueError(f"width must be from 1 to {len(usual)}, not {self.width}")
            return [(usual.start - offset, usual.stop - self.width - offset, self.width)]
        sensors = np.sort(sensors) - offset
        runs = np.split(sensors, np.flatnonzero(np.diff(sensors) > 1) + 1)
        return [(int(run[0]), int(run[0]), len(run)) for run in runs]

    def placed(self, first: int, width: int, channels: Channels) -> dict[str, Any]:
        first += channels.offset
        drawn = first if width == 1 else tuple(range(first, first + width))
        return {"sensor": drawn, "width": 1} if self.sensor == "random" else {}


def register_fault(kind: Kind) -> Kind:
    """A decorator that makes a dataclass known by its `kind`, in dicts, files and commands."""
    if not isinstance(vars(kind).get("kind"), str):
        raise ValueError(f'{kind.__name__} needs a name of its own, such as kind = "rusty"')
    if "__dataclass_fields__" not in vars(kind):
        raise ValueError(f"put @register_fault above @dataclass(frozen=True) on {kind.__name__}")
    if kind.effect is Fault.effect and kind.choices is Fault.choices:
        raise ValueError(f"{kind.__name__} needs a function effect(reading, fault, now)")
    if len(kind.parameters()) > MAX_PARAMETERS:
        raise ValueError(f"{kind.__name__} has more than {MAX_PARAMETERS} numeric fields")
    if KINDS.get(kind.kind, kind).__module__ != kind.__module__:
        raise ValueError(f"the kind {kind.kind!r} is taken by {KINDS[kind.kind].__module__}")
    KINDS[kind.kind] = kind
    return kind
