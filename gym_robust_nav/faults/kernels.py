"""Draws and applies faults. The `faults=` keyword, the wrappers and the trainers all come here.

A *group* is one place in the robots' lists of faults, for the robots that have one kind there.
Each kind's loop is compiled by itself, so a new kind needs no other kernel to be compiled again.
"""

from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav import rng
from gym_robust_nav._native import Array, float32, inline, int64, kernel, routine, uint64
from gym_robust_nav._native.loops import true_indices
from gym_robust_nav._native.memory import copy_array, on_stack
from gym_robust_nav._native.packed import Packed, count_packed, unpack
from gym_robust_nav._native.records import BATCH
from gym_robust_nav.faults.base import MAX_PARAMETERS, NEVER, Moment

INACTIVE = -1  # This stands in place of the step of a robot that takes none.
START, STOP = range(2)

# A fault as the user gave it. Each pair is the least and the greatest value of a draw.
RULE = np.dtype(
    [
        ("start", "i8", 2),
        ("stop", "i8", 2),
        ("first", "i8", 2),  # It is the first channel.
        ("share", "f8", 2),  # An episode has the fault if its draw lies between these.
        ("parameters", "f8", (MAX_PARAMETERS, 2)),
        ("whole", "u1", MAX_PARAMETERS),
        ("stream", "i4"),
    ],
    align=True,
)
# What it is in one episode.
DRAWN = np.dtype([("key", "u8"), ("first", "i8"), ("parameters", "f4", MAX_PARAMETERS)], align=True)

_new_keys = on_stack((BATCH,), np.uint64)
_new_flags = on_stack((BATCH,), np.bool_)


class Group(NamedTuple):
    signal: int
    rules: Array  # RULE [robot]
    drawn: Array  # DRAWN [robot]
    times: Array  # int64 [(START, STOP), robot], which are NEVER in an episode without the fault
    memory: Array  # float32 [robot, channel of the run, number]


class Effect(NamedTuple):
    function: Any
    group: Group
    drawn: Array  # This is `group.drawn`, with the parameters under the kind's own names.
    bounds: Array  # float32 [channel, (low, high, idle)]


class FaultTable(NamedTuple):
    groups: Packed  # Each is a `Group`, with its `apply_effect`.
    signals: int  # It has a bit for each signal that some group acts on.


@routine
def draw_faults(table: FaultTable, robot: int, key: rng.Key) -> None:
    """Begin a robot's episode."""
    for index in range(count_packed(table.groups)):
        group = unpack(table.groups, index)[0]
        rule, drawn, times = group.rules[robot], group.drawn[robot], group.times
        drawn.key = own = rng.draw(key, int64(rule.stream))
        times[START, robot] = times[STOP, robot] = NEVER
        if not rule.share[0] <= rng.uniform(rng.draw(own, -2)) < rule.share[1]:
            continue
        times[START, robot] = rng.between(rng.draw(own, 0), rule.start[0], rule.start[1])
        times[STOP, robot] = rng.between(rng.draw(own, 1), rule.stop[0], rule.stop[1])
        drawn.first = rng.between(rng.draw(own, 2), rule.first[0], rule.first[1])
        for i in range(MAX_PARAMETERS):
            least, most, whole = rule.parameters[i, 0], rule.parameters[i, 1], rule.whole[i]
            value = least + rng.uniform(rng.draw(own, -3 - i)) * (most - least + whole)
            drawn.parameters[i] = np.floor(value) if whole else value
        memory = group.memory[robot].flat
        for i in range(len(memory)):
            memory[i] = 0


@inline
def acts_on(table: FaultTable, signal: int) -> bool:
    return bool(table.signals >> int64(signal) & 1)


@inline
def apply_faults(table: FaultTable, signal: int, first: int, steps: Array, values: Array) -> None:
    """Change the values [robot, channel] of up to a batch of robots, from number `first` on."""
    for index in range(count_packed(table.groups)):
        group, apply = unpack(table.groups, index)
        if group.signal == signal:
            apply(first, steps, values)


@routine
def copy_faults(table: FaultTable, source: int, target: int) -> None:
    """Give one robot the faults that another has drawn, as they stand."""
    for index in range(count_packed(table.groups)):
        group = unpack(table.groups, index)[0]
        group.drawn[target] = group.drawn[source]
        for end in range(2):
            group.times[end, target] = group.times[end, source]
        copy_array(group.memory[source], group.memory[target])


@kernel
def apply_effect(packed: Packed, first: int, steps: Array, values: Array) -> None:
    """Most runs have one channel, so that has a loop of its own, with keys drawn eight at once."""
    effect, due, keys = unpack(packed, 0), _new_flags(), _new_keys()
    starts, stops = effect.group.times[START, first:], effect.group.times[STOP, first:]
    faults, (_, width, remembered) = effect.drawn[first:], effect.group.memory.shape
    for i in range(BATCH):
        due[i] = False
    for i in range(len(values)):
        begins = 0 if (remembered > 0) & (starts[i] < NEVER) else starts[i]
        due[i] = (begins <= steps[i]) & (steps[i] < stops[i])
    for i in range(len(values)):
        keys[i] = _key_of(faults[i].key, faults[i].first, steps[i])
    for i in true_indices(due):
        at = uint64(i)
        _apply_to_channel(effect, first + i, 0, steps[at], keys[at], values[at])
    if width > 1:
        for i in true_indices(due):
            for place in range(1, width):
                key = _key_of(faults[i].key, faults[i].first + place, steps[i])
                _apply_to_channel(effect, first + i, place, steps[i], key, values[i])


@inline
def _key_of(fault_key: rng.Key, channel: int, step: int) -> rng.Key:
    return rng.draw(rng.draw(fault_key, 3 + channel), step)


@inline
def _apply_to_channel(
    effect: Effect, robot: int, place: int, step: int, key: rng.Key, values: Array
) -> None:
    """`place` counts from the first channel of the robot's run."""
    at, bounds = uint64(robot), effect.bounds
    fault, age = effect.drawn[at], step - effect.group.times[START, at] + 1
    channel = uint64(fault.first + place)
    low, high, idle = bounds[channel, 0], bounds[channel, 1], bounds[channel, 2]
    now = Moment(step, age, key, low, high, idle, effect.group.memory[at, uint64(place)])
    changed = float32(effect.function(values[channel], fault, now))
    if age > 0:
        values[channel] = low if changed < low else high if changed > high else changed
