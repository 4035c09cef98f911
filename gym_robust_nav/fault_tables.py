"""Packs faults into the tables that the kernel reads."""

from typing import Any

import numpy as np

from gym_robust_nav.faults import Faults, read_faults, step_range
from gym_robust_nav.jit import Array
from gym_robust_nav.sim import faults as codes
from gym_robust_nav.sim.simd.squads import new_squads


def pack_faults(faults: Faults, bounds: Array, wheels: bool = False) -> Array:
    """The kernel's rows, for an env whose sensors read within `bounds` [sensor, (low, high)]."""
    rows = []
    for index, fault in enumerate(read_faults(faults)):
        try:
            channels = fault.channels(bounds, wheels)
        except ValueError as error:
            raise ValueError(f"faults[{index}] ({fault.kind}): {error}") from None
        for channel in channels:
            row = np.zeros((), codes.ROW)
            row["kind"], row["value"], row["fault"] = fault.code, fault.parameter, index
            row["sensor"], row["random"] = channel or 0, channel is None
            row["earliest_start"], row["latest_start"] = step_range(fault.start)
            row["earliest_stop"], row["latest_stop"] = step_range(fault.stop)
            rows.append(row)
    return np.array(rows, codes.ROW)


def no_faults(robots: int, low: Array, high: Array) -> codes.FaultState:
    """The state of healthy robots whose sensors read from `low` to `high`."""
    bounds = np.stack([low, high], axis=1).astype(np.float32)
    rows, memory = np.zeros((robots, 0), codes.ROW), np.zeros((robots, 0, 1), np.float32)
    return codes.FaultState(rows, new_squads(codes.DRAWN, 0, robots), memory, bounds)


def with_faults(state: codes.FaultState, robots: Any, rows: Array) -> codes.FaultState:
    """A copy of `state`, in which the indexed robots have these faults from their next reset."""
    width = max(state.rows.shape[1], len(rows))
    delay = int(rows["value"][rows["kind"] == codes.DELAY].max(initial=0))
    old_depth = state.memory.shape[2]
    depth = max(old_depth, 1 << delay.bit_length())
    table = np.zeros((len(state.rows), width), codes.ROW)
    table[:, : state.rows.shape[1]] = state.rows
    table[robots] = np.zeros((), codes.ROW)
    table[robots, : len(rows)] = rows
    memory = np.zeros((len(table), width, depth), np.float32)
    # Repeating a ring keeps each step's slot, so other robots' delays run on undisturbed.
    memory[:, : state.rows.shape[1]] = np.tile(state.memory, depth // old_depth)
    used = int((table["kind"] != codes.NONE).any(axis=0).sum())
    drawn = new_squads(codes.DRAWN, used, len(table))
    drawn[: len(state.drawn)] = state.drawn[:used]
    return codes.FaultState(table[:, :used].copy(), drawn, memory[:, :used].copy(), state.bounds)
