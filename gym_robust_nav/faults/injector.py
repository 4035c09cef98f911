"""Keeps the faults of some robots in the tables that the kernels read."""

import copy
import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from gym_robust_nav._native import Array
from gym_robust_nav._native.packed import Bound, Packed, Repacking
from gym_robust_nav.faults.base import KINDS, NEVER, Channels, Fault, Signal
from gym_robust_nav.faults.kernels import (
    DRAWN,
    RULE,
    START,
    STOP,
    Effect,
    FaultTable,
    Group,
    apply_effect,
)
from gym_robust_nav.faults.reading import Faults, read_faults

_MAX_BYTES = 4 << 30
_HUGE = 1e38  # A bound past this stands for no bound.
_EFFECT_ARGUMENTS = 0, np.zeros(0, int), np.zeros((0, 0), np.float32)
_LACKING = {
    Signal.OBSERVATION: "it needs a Box observation: wrap the env in FlattenObservation first",
    Signal.ACTION: "it needs actions that flatten to a fixed number of values",
    Signal.WHEELS: "it needs the faults= keyword of a task with wheels, such as "
    "KheperaWallFollow-v1",
    Signal.RAYS: "it needs the faults= keyword of a task with rays",
}


class _Place(NamedTuple):
    """What the robots of a group share. Groups apply in the order of these."""

    position: int
    kind: str
    width: int
    memory_size: int


class Injector(Repacking):
    def __init__(self, robots: int, channels: Mapping[Signal, Channels]) -> None:
        self._robots, self._channels = robots, channels
        self._groups: dict[_Place, tuple[Group, Array]] = {}  # The array has each robot's `Fault`.

    @functools.cached_property
    def table(self) -> FaultTable:
        groups = [(group, self._bind(place, group)) for place, (group, _) in self._groups.items()]
        like = _new_group(0, Signal.OBSERVATION, 0, 0), Bound(None, [], *_EFFECT_ARGUMENTS)
        return FaultTable(Packed(groups, like), sum({1 << group.signal for group, _ in groups}))

    @property
    def arrays(self) -> list[Array]:
        """Those that change in the course of an episode."""
        return [array for group, _ in self._groups.values() for array in group[2:]]

    def acts_on(self, signal: Signal) -> bool:
        return any(group.signal == signal for group, _ in self._groups.values())

    def with_faults(self, robots: Any, faults: Faults) -> "Injector":
        """A copy in which the indexed robots have other faults. They must be reset next."""
        rules = self._rules(read_faults(faults))
        floats = sum(place.width * place.memory_size for place in rules) * self._robots
        if 4 * floats > _MAX_BYTES:
            raise ValueError(
                f"the faults would remember more than {_MAX_BYTES >> 30} GB of readings"
            )
        changed, groups = Injector(self._robots, self._channels), {}
        for place in sorted({*self._groups, *rules}):
            if place in self._groups:
                group = copy.deepcopy(self._groups[place][0])
                sources = self._groups[place][1].copy()
            else:
                group = _new_group(self._robots, KINDS[place.kind].signal, *place[2:])
                sources = np.full(self._robots, None)
            group.rules[robots], sources[robots] = rules.get(place, (np.zeros((), RULE), None))
            group.times[:, robots] = NEVER
            if group.rules["share"].any():
                groups[place] = group, sources
        changed._groups = groups
        return changed

    def drawn(self, robot: int) -> list[dict[str, Any]]:
        """One robot's faults in this episode, with nothing left to chance, as data that replays."""
        found: dict[Any, dict[str, Any]] = {}
        for place, (group, sources) in self._groups.items():
            (start, stop), drawn = group.times[:, robot].tolist(), group.drawn[robot]
            fault, stream = sources[robot], int(group.rules["stream"][robot])
            if start >= stop or (stream, id(fault)) in found:  # A fault has a group for each run.
                continue
            values = zip(fault.parameters().items(), drawn["parameters"], strict=False)
            fixed = {name: kind(float(str(value))) for (name, kind), value in values}
            fixed |= fault.placed(int(drawn["first"]), place.width, self._channels[fault.signal])
            fixed |= {"start": start, "stop": None if stop == NEVER else stop, "chance": 1.0}
            fixed["stream"] = None if stream == len(found) else stream
            found[stream, id(fault)] = dataclasses.replace(fault, **fixed).to_dict()
        return list(found.values())

    def faulty(self, steps: Array, changed: Array) -> Array:
        """Bools [robot, value] for what faults act on in these steps, given which have changed."""
        faulty, values = changed.copy(), np.arange(changed.shape[1])
        for place, (group, _) in self._groups.items():
            kind = KINDS[place.kind]
            if kind.signal in (Signal.OBSERVATION, Signal.RAYS) and not kind.intermittent:
                first = group.drawn["first"][:, None] + self._channels[kind.signal].offset
                now = (group.times[START] <= steps) & (steps < group.times[STOP])
                faulty |= now[:, None] & (first <= values) & (values < first + place.width)
        return faulty

    def _rules(self, faults: tuple[Fault, ...]) -> dict[_Place, tuple[Array, Fault]]:
        rules: dict[_Place, tuple[Array, Fault]] = {}
        for index, given in enumerate(faults):
            for fault, *share in given.choices():
                try:
                    if fault.signal not in self._channels:
                        raise ValueError(_LACKING[fault.signal])
                    runs = fault.runs(self._channels[fault.signal])
                except ValueError as error:
                    raise ValueError(f"faults[{index}] ({fault.kind}): {error}") from None
                for *first, width in runs:
                    rule: Any = np.zeros((), RULE)
                    rule["start"], rule["stop"] = fault.span("start"), fault.span("stop")
                    rule["first"], rule["share"] = first, share
                    rule["stream"] = index if given.stream is None else given.stream
                    for i, (name, kind) in enumerate(fault.parameters().items()):
                        rule["parameters"][i], rule["whole"][i] = fault.span(name), kind is int
                    rules[_Place(len(rules), fault.kind, width, fault.memory_size)] = rule, fault
        return rules

    def _bind(self, place: _Place, group: Group) -> Bound:
        kind = KINDS[place.kind]
        fields = {"key": ("u8", 0), "first": ("i8", 8)}
        fields |= {name: ("f4", 16 + 4 * i) for i, name in enumerate(kind.parameters())}
        formats, offsets = zip(*fields.values(), strict=True)
        layout: Any = {"names": [*fields], "formats": formats, "offsets": offsets}
        named = group.drawn.view(np.dtype(layout | {"itemsize": DRAWN.itemsize}, align=True))
        low, high, idle = self._channels[kind.signal][:3]
        bounds = np.stack([_round_up(low), -_round_up(-high), idle.astype(np.float32)], axis=1)
        effect = Packed([Effect(kind.effect, group, named, bounds)])
        return Bound(apply_effect, [effect], *_EFFECT_ARGUMENTS)


def channels_of(space: Any, idle: Any = None) -> Channels:
    """Of a `Box` or `Discrete` space. A `Box` idles at 0, or as near to it as its bounds allow."""
    if isinstance(space, spaces.Discrete):
        low = np.array([space.start], float)
        return Channels(low, low + space.n - 1, np.array([idle], float), range(1))
    low, high = space.low.astype(float).ravel(), space.high.astype(float).ravel()
    low[low < -_HUGE], high[high > _HUGE] = -np.inf, np.inf
    return Channels(low, high, np.clip(0, low, high), range(len(low)))


def _new_group(robots: int, signal: Signal, width: int, memory_size: int) -> Group:
    rules, drawn = np.zeros(robots, RULE), np.zeros(robots, DRAWN)
    times = np.full((2, robots), NEVER)
    return Group(
        int(signal), rules, drawn, times, np.zeros((robots, width, memory_size), np.float32)
    )


def _round_up(bounds: Array) -> Array:
    """To float32, so that a reading that is clipped to a bound is still inside a float64 space."""
    nearest = bounds.astype(np.float32)
    return np.where(nearest < bounds, np.nextafter(nearest, np.float32(np.inf)), nearest)
