"""Finds the least severity of each kind of fault, on each sensor, that breaks a policy."""

import dataclasses
import itertools
import json
import math
import typing
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gym_robust_nav.faults import (
    Bias,
    Drift,
    Dropout,
    Fault,
    Gain,
    OneOf,
    SensorFault,
    Stuck,
    read_faults,
)
from gym_robust_nav.faults.base import KINDS
from gym_robust_nav.faults.injector import channels_of
from gym_robust_nav.robustness.fault_suites import applies, sectors
from gym_robust_nav.robustness.search.tester import CHECKED, Tester
from gym_robust_nav.robustness.search.wording import describe
from gym_robust_nav.settings import REQUIRED
from gym_robust_nav.task import Task

_DECADES = 4  # The log scale spans so many powers of 10.
# The likeliest levels come first, and then each round halves the gaps in the scale.
_LEVELS = [0.75, 0.5, 1, 0.25, *(i / n for n in (8, 16, 32, 64) for i in range(n - 1, 0, -2))]
_SCREENED = 5  # Each severity gets so many episodes at first, on average.
_SIDE_BY_SIDE = 32
_NO_LIMIT = 1e6
_UNBOUNDED_READING = 10.0
_DRIFT_STEPS = 10  # A drift that crosses the whole range any sooner is a stuck sensor.
_MOST_WHOLE = 100  # This limits a whole number, such as a delay's steps.


@dataclass
class Scale:
    """One kind of fault on one part of the robot, from its mildest at level 0 to its end at 1."""

    kind: type[Fault]
    part: str
    fields: dict[str, Any]
    end: float | None  # It is None for a kind that has no parameter.
    tried: set[str] = field(default_factory=set)
    harmless: list[float] = field(default_factory=list)  # These levels seemed so.
    breaking: list[float] = field(default_factory=list)  # These did not, from the least up.
    found: float | None = None  # This level was confirmed.

    @property
    def name(self) -> str:
        goes_down = self.end is not None and self.end < self.kind.mildest
        return self.kind.kind.replace("_", " ") + ", down" * (goes_down and "sensor" in self.fields)

    @property
    def levels(self) -> list[float]:
        """In the order to try them. Level 0 is a dead sensor, or for other kinds no fault."""
        return [0, *_LEVELS] if issubclass(self.kind, Stuck) else [*_LEVELS, 1]

    def severity(self, level: float) -> float:
        """As a share of the greatest."""
        return 1.0 if self.end is None else level and 10 ** (_DECADES * (level - 1))

    def fault(self, level: float) -> dict[str, Any]:
        fault = {"kind": self.kind.kind, **self.fields}
        if self.end is not None:
            name, number = next(iter(self.kind.parameters().items()))
            change = float(f"{(self.end - self.kind.mildest) * self.severity(level):.2g}")
            value = self.end if level == 1 else float(f"{self.kind.mildest + change:.6g}")
            fault[name] = number(value)
        return fault

    def text(self, level: float) -> str:
        return describe(self.fault(level), self.part)


def scales_of(task: Task) -> list[Scale]:
    """Those of every registered kind, less any that cannot apply to this robot."""
    scales = (scale for kind in KINDS.values() for scale in _scales(task, kind))
    return [each for each in scales if any(applies(task, each.fault(x)) for x in (0.5, 1))]


def _scales(task: Task, kind: type[Fault]) -> Iterator[Scale]:
    fields = {each.name: each for each in dataclasses.fields(kind)}
    first, *others = kind.parameters() or [""]
    fixed = {name: _near_one(fields[name]) for name in others if fields[name].default is REQUIRED}
    for part, place in _parts(task, kind).items():
        ends: list[float | None] = [None]
        if first:
            reach = _MOST_WHOLE if kind.parameters()[first] is int else _reach(task, place)
            reach /= _DRIFT_STEPS if issubclass(kind, Drift) else 1
            limits = fields[first].metadata.get("high"), fields[first].metadata.get("low")
            ends = [
                limit if limit is not None and abs(limit) < 1_000 else kind.mildest + sign * reach
                for sign, limit in zip((1, -1), limits, strict=True)
            ]
        yield from (Scale(kind, part, place | fixed, end) for end in ends if end != kind.mildest)


def _parts(task: Task, kind: type[Fault]) -> dict[str, dict[str, Any]]:
    """The fields that put a fault in each of its places, by the name of the place."""
    if issubclass(kind, SensorFault):
        parts = sectors(task, named=True) | ({"all sensors": "all"} if task.sensors()[1:] else {})
        return {part: {"sensor": sensor} for part, sensor in parts.items()}
    choices = {
        f"the {choice} {name}": {name: choice}
        for name, hint in kind.field_types().items()
        if typing.get_origin(hint) is typing.Literal
        for choice in typing.get_args(hint)
        if choice != "random"
    }
    return choices or {"the robot": {}}


def _near_one(parameter: dataclasses.Field[Any]) -> float:
    return float(np.clip(1, parameter.metadata.get("low"), parameter.metadata.get("high") or 1))


def _reach(task: Task, place: dict[str, Any]) -> float:
    """The size of the largest reading that the sensors in a place can give."""
    if "sensor" not in place:
        return 1.0
    space, sensor = task.observation_space(), place["sensor"]
    bounds = np.abs(channels_of(space)[:2]).reshape(-1, (space.shape or (1,))[-1])
    largest = bounds[:, list(task.sensors()) if sensor == "all" else sensor].max()
    return float(f"{largest:.6g}") if largest < _NO_LIMIT else _UNBOUNDED_READING


def search_severities(tester: Tester, scales: list[Scale]) -> str:
    """More is not always worse, so each round tries the whole scale below the least break so far.

    It returns what was tried.
    """
    shuffle = np.random.default_rng(tester.new_seeds(1)).permutation
    together = _SIDE_BY_SIDE if tester.is_bare else 1  # Other envs step one by one anyway.
    for turn in range(len(_LEVELS) + 1):
        # In this order, a budget that runs out leaves no kind and no sensor to the last.
        due = ((scales[i], scales[i].levels[turn]) for i in shuffle(len(scales)))
        due = (each for each in due if _is_worth_trying(tester.task, *each))
        while tester.has_budget and (batch := list(itertools.islice(due, together))):
            _try(tester, batch)
    cut_short = " The budget ran out before the rest." * (not tester.has_budget)
    for scale in scales:
        _confirm(tester, scale)
    tried = [scale for scale in scales for _ in scale.harmless + scale.breaking]
    kinds, parts = (len({getattr(each, name) for each in tried}) for name in ("kind", "part"))
    return f"{len(tried):,} severities of {kinds} kinds of fault, in {parts} places.{cut_short}"


def _is_worth_trying(task: Task, scale: Scale, level: float) -> bool:
    fault, text = scale.fault(level), scale.text(level)
    if text in scale.tried or level >= min(scale.breaking, default=math.inf):
        return False
    if level == 1 and issubclass(scale.kind, Bias | Dropout | Gain):  # The sensor would be stuck.
        return False
    scale.tried.add(text)
    return applies(task, fault)


def _try(tester: Tester, batch: list[tuple[Scale, float]]) -> None:
    """Each episode draws one of the faults, so that a whole batch shares one call of the policy."""
    faults = read_faults(tester.broken_by(*(s.fault(level) for s, level in batch))["faults"])
    trial = tester.run({"faults": [OneOf(faults)]}, tester.new_seeds(_SCREENED * len(batch)))
    drawn = [json.loads(each) for each in trial.faults]
    for (scale, level), fault in zip(batch, faults, strict=True):
        own = json.loads(json.dumps([fault.to_dict()]))
        scores = tester.scores(trial)[[each == own for each in drawn]]
        if len(scores) and scores.mean() >= tester.threshold:
            scale.harmless.append(level)
        elif tester.has_budget:
            _check(tester, scale, level)


def _check(tester: Tester, scale: Scale, level: float) -> None:
    spent = tester.spent
    if tester.check(tester.broken_by(scale.fault(level))).high >= tester.threshold:
        scale.harmless.append(level)
        return
    if not scale.breaking:  # Set aside what it will cost to confirm.
        tester.allowed -= (tester.spent - spent) * len(tester.test_seeds) / CHECKED
    scale.breaking.insert(0, level)


def _confirm(tester: Tester, scale: Scale) -> None:
    for level in scale.breaking:
        text, env = scale.text(level), tester.broken_by(scale.fault(level))
        # Scales that go up and down from one value may both end there.
        if any(other.text == text for other in tester.findings):
            return
        # A stuck reading is no small fault, however small its value.
        size = 1.0 if issubclass(scale.kind, Stuck) else scale.severity(level)
        if finding := tester.confirm("fault", text, (size,), env):
            tester.findings.append(finding)
            scale.found = level
            return
