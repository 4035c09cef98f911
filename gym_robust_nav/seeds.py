"""Seeds: checking those that users give, and deriving ones that never meet."""

import contextlib
import copy
import enum
from collections.abc import Iterator
from typing import Any

import numpy as np

from gym_robust_nav._native import Array

_ASSIGNED = -1  # Gymnasium's `np_random_seed` once a user has set `np_random`


class Purpose(enum.IntEnum):
    """What an episode is for. It is the top bits of the seed, so no two purposes share one."""

    TRAINING = 1
    VALIDATION = 2  # choosing among candidates
    HELD_OUT = 3  # reporting a run's progress and result
    TEST = 4  # `evaluate`


def derive_seeds(purpose: Purpose, count: int, *path: int) -> Array:
    """`count` uint64 episode seeds for a purpose and a path such as (run seed, generation).

    A longer list begins with the shorter one.
    """
    # Numbers of a fixed width, or (2**32, 0) would be the same path as (0, 1).
    entropy = np.array([len(path), *map(seed_word, path)], "<u8").view("<u4")
    words = np.random.SeedSequence(entropy.tolist(), spawn_key=[purpose])
    return (words.generate_state(count, np.uint64) >> np.uint64(4)) | np.uint64(purpose << 60)


def seed_word(seed: Any) -> int:
    """A user's seed as the 64 bits that kernels take."""
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
        raise ValueError(f"seed must be a whole number, 0 or more, not {seed!r}")
    if seed < 2**64:
        return int(seed)
    return int(np.random.SeedSequence(int(seed)).generate_state(1, np.uint64)[0])


@contextlib.contextmanager
def reset_seed(env: Any, seed: Any, started: bool) -> Iterator[Any]:
    """The seed that a reset of a Gymnasium env, single or vector, should use inside this block.

    Where none is given, it is a draw from a generator that the user assigned to `np_random`, or
    else `np_random_seed` for the first episode. None goes on to the last seed's next episode.
    """
    if seed is not None:
        yield seed
        return
    known = env.np_random_seed  # `SyncVectorEnv` has one for each lane, and a generator too
    by_lane = isinstance(known, tuple)
    seeds = known if by_lane else (known,)
    if _ASSIGNED not in seeds:
        yield None if started else known
        return
    generators = env.np_random if by_lane else (env.np_random,)
    implied = [
        _next_draw(generator) if each == _ASSIGNED else None if started else each
        for each, generator in zip(seeds, generators, strict=True)
    ]
    yield implied if by_lane else implied[0]
    # The draw is spent last, and only if the env drew nothing itself. So a reset that fails
    # changes nothing, and a wrapper gets the same seed as the env inside it.
    for each, generator in zip(implied, generators, strict=True):
        if _next_draw(generator) == each:
            generator.bytes(8)


def _next_draw(generator: np.random.Generator) -> int:
    """The 64 bits that a generator would give next. It stays as it is."""
    return int.from_bytes(copy.deepcopy(generator).bytes(8), "little")


def lane_seeds(seed: Any, lanes: int) -> list[int | None]:
    """Gymnasium's rule for vector envs: None, a seed for each lane, or `seed + i` for lane i."""
    if seed is None:
        return [None] * lanes
    if not isinstance(seed, list | tuple | np.ndarray):
        seed_word(seed)
        seed = range(int(seed), int(seed) + lanes)
    if len(seed) != lanes:
        raise ValueError(f"seed must list {lanes} seeds, one for each lane, not {len(seed)}")
    return [None if each is None else seed_word(each) for each in seed]
