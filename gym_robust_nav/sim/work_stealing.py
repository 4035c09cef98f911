"""Shares the batches of one step among threads, none of which needs another to turn up.

Each thread starts on a share of its own, which is likely still in its cache, and then steals from
the others'. They watch shared counters for a moment before they sleep, because being woken takes as
long as stepping a thousand robots.
"""

import numpy as np

from gym_robust_nav._native import Array, inline
from gym_robust_nav._native.instructions import fetch_add

# Each row has a cache line to itself. The later ones count the batches taken from each share.
TOTALS, NEXT_STEP, _FIRST_SHARE = range(3)
CHECKING, STEPPING, DONE = range(3)  # These are the columns.
NO_BATCH = -1
_SPINS = 50_000  # They take about a fifth of a millisecond.


def new_counters(threads: int) -> Array:
    return np.zeros((_FIRST_SHARE + threads, 8), np.int64)


@inline
def next_batch(counters: Array, job: int, thread: int, batches: int) -> int:
    threads = len(counters) - _FIRST_SHARE
    for turn in range(threads):
        share = (thread + turn) % threads
        batch = batches * share // threads + fetch_add(counters[_FIRST_SHARE + share, job:], 1)
        if batch < batches * (share + 1) // threads:
            return int(batch)
    return NO_BATCH


@inline
def soon_reaches(counter: Array, goal: int) -> bool:
    spins = 0
    while fetch_add(counter, 0) < goal and spins < _SPINS:
        spins += 1
    return spins < _SPINS
