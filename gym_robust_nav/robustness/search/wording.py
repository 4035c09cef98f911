"""Says in plain words what a fault does."""

from collections.abc import Mapping
from typing import Any

from gym_robust_nav.faults.base import KINDS

# Each kind has a phrase for a value above its mildest, and may have another for one below.
_PHRASES = {
    "stuck": ["{part} stuck at {value:g}"],
    "frozen": ["{part} frozen"],
    "noise": ["noise of {value:g} on {part}"],
    "bias": ["{part} reading {size:g} too high", "{part} reading {size:g} too low"],
    "gain": ["{part} reading {value:g} times the truth"],
    "drift": ["{part} drifting up by {size:g} a step", "{part} drifting down by {size:g} a step"],
    "dropout": ["{part} reading 0 in {percent:g}% of steps"],
    "burst": ["{part} reading {value:g} in bursts"],
    "spike": ["spikes on {part} in {percent:g}% of steps"],
    "delay": ["{part} {steps} late"],
    "action_delay": ["commands {steps} late"],
    "misaligned": ["{part} turned {size:g} rad left", "{part} turned {size:g} rad right"],
    "weak_wheel": ["{part} at {percent:g}% of its speed"],
    "slip": ["the wheels slipping by up to {percent:g}%"],
}


def first_value(fault: Mapping[str, Any]) -> float | None:
    """That of the parameter which says how severe a fault is, if its kind has one."""
    return next((fault[name] for name in KINDS[fault["kind"]].parameters()), None)


def describe(fault: Mapping[str, Any], part: str) -> str:
    kind, value = fault["kind"], first_value(fault)
    if kind not in _PHRASES:
        return f"{kind.replace('_', ' ')}{'' if value is None else f' {value:g}'} on {part}"
    value = value or 0
    phrase = _PHRASES[kind][-1 if value < KINDS[kind].mildest else 0]
    steps = f"{value:g} step{'s' * (value != 1)}"
    return phrase.format(part=part, value=value, size=abs(value), percent=100 * value, steps=steps)
