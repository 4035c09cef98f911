"""Draws and applies faults. The `faults=` keyword, the wrappers and the trainers all come here.

A *group* is one place in the robots' lists of faults, for the robots that have one kind there.
Each kind's loop is compiled by itself, so a new kind needs no other kernel to be compiled again.
"""

from typing import Any, NamedTuple

import numpy as np

from gym_robust_nav import rng
from gym_robust_nav._native import Array, Record, float32, inline, int64, kernel, routine, uint64
from gym_robust_nav._native.instructions import following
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
    effect, due = unpack(packed, 0), _new_flags()
    starts, stops = effect.group.times[START, first:], effect.group.times[STOP, first:]
    remembers = effect.group.memory.shape[2] > 0
    for i in range(BATCH):
        due[i] = False
    for i in range(len(values)):
        begins = 0 if remembers & (starts[i] < NEVER) else starts[i]
        due[i] = (begins <= steps[i]) & (steps[i] < stops[i])
    for i in true_indices(due):
        at, robot = uint64(i), uint64(first + i)
        fault, memory = effect.drawn[robot], effect.group.memory[robot]
        _apply_to_run(effect, fault, steps[at], steps[at] - starts[at] + 1, memory, values[at])


@inline
def _apply_to_run(
    effect: Effect, fault: Record, step: int, age: int, memory: Array, values: Array
) -> None:
    i = uint64(0)
    while i < uint64(len(memory)):
        channel, bounds = uint64(fault.first) + i, effect.bounds
        low, high, idle = bounds[channel, 0], bounds[channel, 1], bounds[channel, 2]
        key = rng.draw(rng.draw(fault.key, 3 + int64(channel)), step)
        now = Moment(step, age, key, low, high, idle, memory[i])
        changed = float32(effect.function(values[channel], fault, now))
        if age > 0:
            values[channel] = low if changed < low else high if changed > high else changed
        i = following(i)
