"""Applies faults to observations from outside an env. All three wrappers are adapters over this."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from gym_robust_nav.fault_tables import no_faults, pack_faults, with_faults
from gym_robust_nav.faults import Faults
from gym_robust_nav.jit import Array, bind, kernel, uint64
from gym_robust_nav.sim.faults import apply_fault, begin_faults
from gym_robust_nav.sim.frozen import Frozen, thaw

_CLOCK = np.dtype(
    [
        ("seed", "u8"),  # of the last seeded reset
        ("episode", "i8"),  # resets since then
        ("step", "i8"),  # the number of the last observation
    ]
)
_NOT_BEGUN = -1
_HUGE = 1e38  # a bound past this stands for no bound


class Breaker:
    """The faults of some lanes, and how far into which episode each lane is.

    `rank` is the robot's place among those that share its world.
    """

    def __init__(self, space: Any, faults: Faults, lanes: int = 1, rank: int = 0) -> None:
        if not isinstance(space, spaces.Box) or len(space.shape) != 1:
            raise ValueError(
                f"BreakSensors needs a flat Box observation, not {space}: "
                "wrap the env in FlattenObservation first"
            )
        low, high = space.low.astype(float), space.high.astype(float)
        low[low < -_HUGE], high[high > _HUGE] = -np.inf, np.inf
        rows = pack_faults(faults, no_faults(0, low, high).bounds)
        healthy = no_faults(lanes, _round_up(low), -_round_up(-high))
        self._clocks = np.zeros(lanes, _CLOCK)
        self._clocks["seed"] = np.random.default_rng().integers(2**63, size=lanes)
        self._clocks["step"] = _NOT_BEGUN
        self._frozen = Frozen((with_faults(healthy, slice(None), rows), self._clocks, rank))
        self._sensors, self._dtype = len(low), np.dtype(space.dtype)
        self._working_dtype = np.dtype(np.float32 if self._dtype == np.float32 else np.float64)
        self._corrupt: Any = None
        self.lanes = np.arange(lanes)

    def restart(self, lanes: Array, seeds: Sequence[int | None] = ()) -> None:
        """Begin those lanes' next episodes, or the first of a seed where `seeds[lane]` has one."""
        self._clocks["episode"][lanes] += 1
        self._clocks["step"][lanes] = _NOT_BEGUN
        for lane in lanes.tolist() if seeds else ():
            if seeds[lane] is not None:
                self._clocks[lane] = seeds[lane], 0, _NOT_BEGUN

    def corrupt(self, observations: Any, lanes: Array) -> Array:
        """A faulty copy of those lanes' next observations, given as a row for each."""
        copy = np.array(observations, self._working_dtype, order="C", ndmin=2)
        if copy.shape != (len(lanes), self._sensors):
            raise ValueError(
                f"the env's space has {self._sensors} sensors, but it returned an observation of "
                f"the shape {np.shape(observations)}"
            )
        if self._corrupt is None:
            self._corrupt = bind(_corrupt, self._frozen, lanes, copy)
        self._corrupt(self._frozen, lanes, copy)
        if self._dtype is self._working_dtype:
            return copy
        return (copy if self._dtype.kind == "f" else np.rint(copy)).astype(self._dtype)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_corrupt": None}


@kernel
def _corrupt(frozen: Frozen, lanes: Array, observations: Array) -> None:
    faults, clocks, rank = thaw(frozen)
    for at in range(len(lanes)):
        clock = clocks[uint64(lanes[at])]
        clock.step += 1
        if clock.step == 0:
            begin_faults(faults, lanes[at], clock.seed, clock.episode, rank)
    for row in range(faults.rows.shape[1]):
        for at in range(len(lanes)):
            apply_fault(faults, lanes[at], row, clocks[uint64(lanes[at])].step, observations, at)


def _round_up(bounds: Array) -> Array:
    """As float32, so that a reading clipped to one is still inside a float64 space."""
    nearest = bounds.astype(np.float32)
    return np.where(nearest < bounds, np.nextafter(nearest, np.float32(np.inf)), nearest)
