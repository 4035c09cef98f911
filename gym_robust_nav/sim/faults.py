"""Applies faults. The `faults=` keyword, the wrappers and the trainers all come here."""

from typing import NamedTuple

import numpy as np

from gym_robust_nav.jit import Array, Record, inline, int64, routine
from gym_robust_nav.sim import rng
from gym_robust_nav.sim.simd.arrays import gather, scatter
from gym_robust_nav.sim.simd.instructions import rarely
from gym_robust_nav.sim.simd.loops import set_bits
from gym_robust_nav.sim.simd.squads import Squad, member_at, squad_at
from gym_robust_nav.sim.simd.vectors import (
    Float8,
    Integer8,
    Mask,
    bits,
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

# A row is one fault on one sensor or wheel, as the user gave it.
ROW = np.dtype(
    [
        ("earliest_start", "i8"),
        ("latest_start", "i8"),
        ("earliest_stop", "i8"),
        ("latest_stop", "i8"),
        ("value", "f4"),  # the kind's one parameter
        ("sensor", "u4"),
        ("kind", "u1"),
        ("random", "?"),  # whether each episode draws the sensor
        ("fault", "u2"),  # the fault's index in the user's list
    ],
    align=True,
)

# What a row is in one episode.
DRAWN = [
    ("start", "i8"),
    ("stop", "i8"),
    ("key", "u8"),
    ("value", "f4"),
    ("low", "f4"),  # of its sensor's readings
    ("high", "f4"),
    ("sensor", "i4"),
    ("kind", "i4"),
]


class FaultState(NamedTuple):
    rows: Array  # ROW [robot, row]
    drawn: Array  # squads of DRAWN [row, squad]
    memory: Array  # float32 [robot, row, step]: past readings, in a ring whose size is a power of 2
    bounds: Array  # float32 [sensor, (low, high)]


@routine
def begin_faults(faults: FaultState, robot: int, seed: rng.Key, episode: int, index: int) -> None:
    """Draw this episode's sensors and times. `index` is the robot's place in its lane."""
    key = rng.stream_key(seed, episode, rng.FAULTS, index)
    for i in range(len(faults.drawn)):
        row, drawn = faults.rows[robot, i], member_at(faults.drawn[i], robot)
        fault_key = rng.draw(key, int64(row.fault))
        drawn.start = rng.between(rng.draw(fault_key, 0), row.earliest_start, row.latest_start)
        drawn.stop = rng.between(rng.draw(fault_key, 1), row.earliest_stop, row.latest_stop)
        sensor = int64(row.sensor)
        if row.random:
            sensor = rng.between(rng.draw(fault_key, 2), 0, len(faults.bounds) - 1)
        drawn.kind, drawn.value, drawn.sensor = row.kind, row.value, sensor
        drawn.low, drawn.high = faults.bounds[sensor, 0], faults.bounds[sensor, 1]
        drawn.key = rng.draw(fault_key, 3 + sensor)


@inline
def apply_faults(
    faults: FaultState, first: int, who: Mask, steps: Integer8, observations: Array
) -> None:
    """Corrupt the observations of `who` in a squad, which their steps of these numbers return."""
    for i in range(len(faults.drawn)):
        rows = squad_at(faults.drawn[i], first)
        active = who & _are_active(rows, steps)
        remembering = who & ((rows.kind == DELAY) | (rows.kind == FROZEN))
        if not bits(active | remembering):
            continue
        places = where(who, slots() * observations.shape[1] + rows.sensor, 0)
        readings = gather(observations[first:], places)
        for slot in set_bits(bits(remembering)):
            row, ring = member_at(faults.drawn[i], first + slot), faults.memory[first + slot, i]
            earlier = _recall(row, ring, pick(readings, slot), pick(steps, slot))
            readings = where(slots() == slot, earlier, readings)
        readings = minimum(rows.high, maximum(rows.low, _corrupt(rows, readings, steps)))
        scatter(observations[first:], places, readings, active)


@inline
def wheel_strengths(faults: FaultState, first: int, steps: Integer8) -> tuple[Float8, Float8]:
    """The share of its speed that each wheel of a squad gives during these steps."""
    left = right = convert(full(1), np.float64)
    for i in range(len(faults.drawn)):
        rows = squad_at(faults.drawn[i], first)
        if rarely(bits(rows.kind == WEAK_WHEEL)):
            weak = (rows.kind == WEAK_WHEEL) & _are_active(rows, steps)
            left *= where(weak & (rows.sensor == LEFT), rows.value, 1)
            right *= where(weak & (rows.sensor == RIGHT), rows.value, 1)
    return left, right


@inline
def _are_active(rows: Squad, steps: Integer8) -> Mask:
    return (rows.start <= steps) & (steps < rows.stop)


@inline
def _recall(row: Record, ring: Array, reading: float, step: int) -> np.float32:
    if row.kind == DELAY:
        ring[step & (len(ring) - 1)] = reading
        return np.float32(ring[max(step - int(row.value), 0) & (len(ring) - 1)])
    if step < row.start or step == 0:
        ring[0] = reading
    return np.float32(ring[0])


@inline
def _corrupt(rows: Squad, readings: Float8, steps: Integer8) -> Float8:
    """Results are rounded to float32, even where the readings are not."""
    kind, value = rows.kind, rows.value
    if bits(kind == NOISE):
        noisy = readings + value * rng.normal(rng.draw(rows.key, steps))
        readings = where(kind == NOISE, convert(noisy, np.float32), readings)
    if bits(kind == DROPOUT):
        dropped = (kind == DROPOUT) & (rng.uniform(rng.draw(rows.key, steps)) < value)
        readings = where(dropped, 0, readings)
    if bits(kind == DRIFT):
        drifted = readings + value * (steps - rows.start + 1)
        readings = where(kind == DRIFT, convert(drifted, np.float32), readings)
    readings = where(kind == BIAS, convert(readings + value, np.float32), readings)
    readings = where(kind == GAIN, convert(readings * value, np.float32), readings)
    return where(kind == STUCK, value, readings)
