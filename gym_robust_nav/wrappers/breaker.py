"""Applies faults to observations from outside an env. All three wrappers are adapters over this."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from gym_robust_nav._native import Array, bind, kernel
from gym_robust_nav._native.loops import set_bits
from gym_robust_nav._native.vector_arrays import put, take
from gym_robust_nav._native.vectors import WIDTH, bits
from gym_robust_nav.fault_tables import no_faults, pack_faults, with_faults
from gym_robust_nav.faults import Faults
from gym_robust_nav.sim.faults import apply_faults, begin_faults
from gym_robust_nav.sim.frozen import Frozen, thaw

_EPISODE = np.dtype([("seed", "u8"), ("number", "i8")])  # the last seed, and resets since then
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
        self._episodes = np.zeros(lanes, _EPISODE)
        self._episodes["seed"] = np.random.default_rng().integers(2**63, size=lanes)
        self._steps = np.zeros(lanes, np.int64)  # the number of each lane's next observation
        self._due = np.ones(lanes, np.uint8)
        table = with_faults(healthy, slice(None), rows)
        self._frozen = Frozen((table, self._episodes, self._steps, self._due, rank))
        self._sensors, self._dtype = len(low), np.dtype(space.dtype)
        self._working_dtype = np.dtype(np.float32 if self._dtype == np.float32 else np.float64)
        self._room = np.zeros((lanes, len(low)), self._working_dtype)
        self._corrupt: Any = None
        self.lanes = np.arange(lanes)

    def restart(self, lanes: Array, seeds: Sequence[int | None] = ()) -> None:
        """Begin those lanes' next episodes, or the first of a seed where `seeds[lane]` has one."""
        self._episodes["number"][lanes] += 1
        self._steps[lanes] = 0
        for lane in lanes.tolist() if seeds else ():
            if seeds[lane] is not None:
                self._episodes[lane] = seeds[lane], 0

    @property
    def has_stepped(self) -> bool:
        """Whether a lane has gone past its episode's first observation."""
        return bool((self._steps > 1).any())

    def corrupt(self, observations: Any, lanes: Array) -> Array:
        """A faulty copy of those lanes' next observations, given as a row for each, in order."""
        copy = np.array(observations, self._working_dtype, order="C", ndmin=2)
        if copy.shape != (len(lanes), self._sensors):
            raise ValueError(
                f"the env's space has {self._sensors} sensors, but it returned an observation of "
                f"the shape {np.shape(observations)}"
            )
        if self._corrupt is None:
            self._corrupt = bind(_corrupt, self._frozen, copy)
        if len(lanes) == len(self.lanes):
            self._corrupt(self._frozen, copy)
        else:
            self._due[:] = 0
            self._due[lanes], self._room[lanes] = 1, copy
            self._corrupt(self._frozen, self._room)
            self._due[:], copy = 1, self._room[lanes]
        if self._dtype == self._working_dtype:
            return copy
        return (copy if self._dtype.kind == "f" else np.rint(copy)).astype(self._dtype)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_corrupt": None}


@kernel
def _corrupt(frozen: Frozen, observations: Array) -> None:
    """Corrupt the rows of the lanes that are `due`, and count their steps."""
    faults, episodes, steps, due, rank = thaw(frozen)
    for at in range(0, len(steps), WIDTH):
        who, now = take(due, at) > 0, take(steps, at)
        for slot in set_bits(bits(who & (now == 0))):
            episode = episodes[at + slot]
            begin_faults(faults, at + slot, episode.seed, episode.number, rank)
        apply_faults(faults, at, who, now, observations)
        put(steps, at, now + who)


def _round_up(bounds: Array) -> Array:
    """As float32, so that a reading clipped to one is still inside a float64 space."""
    nearest = bounds.astype(np.float32)
    return np.where(nearest < bounds, np.nextafter(nearest, np.float32(np.inf)), nearest)
