"""Applies faults. The `faults=` keyword, the wrappers and the trainers all come here."""

from typing import NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, Record, inline, routine, uint64
from gym_robust_nav.sim import rng
from gym_robust_nav.sim.simd.instructions import rarely
from gym_robust_nav.sim.simd.vectors import (
    WIDTH,
    Float8,
    Int8,
    convert,
    full,
    maximum,
    minimum,
    pick,
    slots,
    where,
)

NONE, STUCK, FROZEN, NOISE, BIAS, GAIN, DRIFT, DROPOUT, DELAY, WEAK_WHEEL = range(10)
NEVER = 2**62
LEFT, RIGHT = range(2)

# A row is one fault on one sensor or wheel.
ROW = np.dtype(
    [
        ("start", "i8"),  # drawn for this episode, like the next two
        ("stop", "i8"),
        ("key", "u8"),
        ("value", "f4"),  # the kind's one parameter
        ("sensor", "u4"),
        ("kind", "u1"),
        ("random", "?"),  # whether each episode draws the sensor
        ("fault", "u2"),  # the fault's index in the user's list
        ("earliest_start", "i8"),
        ("latest_start", "i8"),
        ("earliest_stop", "i8"),
        ("latest_stop", "i8"),
    ],
    align=True,
)


class FaultState(NamedTuple):
    rows: Array  # ROW [robot, row]
    memory: Array  # float32 [robot, row, step]: past readings, in a ring whose size is a power of 2
    bounds: Array  # float32 [sensor, (low, high)]
    on_wheels: bool = False  # whether any row is


@routine
def begin_faults(faults: FaultState, robot: int, seed: rng.Key, episode: int, index: int) -> None:
    """Draw this episode's sensors and times. `index` is the robot's place in its lane."""
    key = rng.stream_key(seed, episode, rng.FAULTS, index)
    for i in range(faults.rows.shape[1]):
        row = faults.rows[robot, i]
        fault_key = rng.draw(key, row.fault)
        row.start = rng.between(rng.draw(fault_key, 0), row.earliest_start, row.latest_start)
        row.stop = rng.between(rng.draw(fault_key, 1), row.earliest_stop, row.latest_stop)
        if row.random:
            row.sensor = rng.between(rng.draw(fault_key, 2), 0, len(faults.bounds) - 1)
        row.key = rng.draw(fault_key, 3 + row.sensor)


@inline
def apply_fault(
    faults: FaultState, robot: int, number: int, step: int, observations: Array, at: int
) -> None:
    """Let a robot's row `number` corrupt `observations[at]`, which its step `step` returns.

    Loop over the rows outermost: a row is mostly of one kind for all, which is easy to foresee.
    """
    mine, i, out = uint64(robot), uint64(number), uint64(at)
    row, ring = faults.rows[mine, i], faults.memory.shape[2] - 1
    reading, active = observations[out, row.sensor], row.start <= step < row.stop
    if rarely(row.kind == DELAY):
        faults.memory[mine, i, step & ring] = reading
        reading = faults.memory[mine, i, max(step - int(row.value), 0) & ring]
    elif rarely(row.kind == FROZEN):
        if step < row.start or step == 0:
            faults.memory[mine, i, 0] = reading
        reading = faults.memory[mine, i, 0]
    if active:
        low, high = faults.bounds[row.sensor, 0], faults.bounds[row.sensor, 1]
        observations[out, row.sensor] = minimum(maximum(_corrupt(row, reading, step), low), high)


@inline
def wheel_strengths(faults: FaultState, first: int, steps: Int8) -> tuple[Float8, Float8]:
    """The share of its speed that each wheel of a squad gives during these steps."""
    left = right = convert(full(1), np.float64)
    for i in range(faults.rows.shape[1] if faults.on_wheels else 0):
        for slot in range(min(WIDTH, len(faults.rows) - first)):
            row = faults.rows[uint64(first + slot), i]
            if row.kind == WEAK_WHEEL and row.start <= pick(steps, slot) < row.stop:
                strength = where(slots() == slot, row.value, np.float32(1))
                left = left * strength if row.sensor == LEFT else left
                right = right * strength if row.sensor == RIGHT else right
    return left, right


@inline
def _corrupt(row: Record, reading: np.float32, step: int) -> np.float32:
    if row.kind == STUCK:
        return np.float32(row.value)
    if row.kind == NOISE:
        return np.float32(reading + row.value * rng.normal(rng.draw(row.key, step)))
    if row.kind == BIAS:
        return np.float32(reading + row.value)
    if row.kind == GAIN:
        return np.float32(reading * row.value)
    if row.kind == DRIFT:
        return np.float32(reading + row.value * (step - row.start + 1))
    if row.kind == DROPOUT:
        return np.float32(0) if rng.uniform(rng.draw(row.key, step)) < row.value else reading
    return reading
