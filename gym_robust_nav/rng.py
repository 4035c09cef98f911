"""Random numbers from a key and a counter, so that no result depends on the order of the work.

A draw is itself a key. Keys form a tree: seed, then episode, then stream, then whatever the
stream counts.
"""

from statistics import NormalDist
from typing import Any, TypeAlias

import numpy as np

from gym_robust_nav._native import inline, int64, uint64

Key: TypeAlias = Any  # It is a uint64.

# Each has its own stream, so that changing one leaves the others' draws alone.
LAYOUT, WORLD, DRIFT, START, NOISE, FAULTS, POLICY, MAP, SHAPES = range(9)

_QUANTILES = 4096
_NORMAL = np.array([NormalDist().inv_cdf((i + 0.5) / _QUANTILES) for i in range(_QUANTILES)])


@inline
def draw(key: Key, counter: Any) -> Key:
    """64 random bits: output number `counter` of the SplitMix64 generator seeded with `key`."""
    bits = uint64(key) + (uint64(int64(counter)) + uint64(1)) * uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return bits ^ (bits >> uint64(31))


@inline
def stream_key(seed: Key, episode: int, stream: int, robot: int) -> Key:
    """The key of one robot's stream, in the episode that comes `episode` resets after `seed`."""
    return draw(draw(draw(draw(seed, 0), episode), stream), robot)


@inline
def uniform(bits: Key) -> Any:
    """A number in [0, 1), from the upper half of a draw."""
    return int64(bits >> uint64(32)) * 2.0**-32


@inline
def second_uniform(bits: Key) -> Any:
    """Another number in [0, 1), from the lower half of the same draw."""
    return uniform(bits << uint64(32))


@inline
def byte(bits: Key, index: int) -> Any:
    """One of the eight bytes of a draw, as a float32 from 0 to 255. It is cheap but coarse."""
    return np.float32(np.uint8(bits >> uint64(8 * index)))


@inline
def between(bits: Key, low: int, high: int) -> int:
    """An integer from `low` to `high`, both included."""
    return low + int(uniform(bits) * (high - low + 1))


@inline
def normal(bits: Key) -> Any:
    """One of 4,096 equally likely quantiles of the standard normal distribution, up to ±3.67."""
    return _NORMAL[bits >> uint64(52)]
