"""Shares the batches of one step among threads, none of which needs another to turn up.

Each thread starts on a share of its own, which is likely still in its cache, and then helps with
the others'. They keep count on a *board*, and watch it for a moment before they sleep: to be woken
takes as long as stepping a thousand robots.
"""

import numpy as np

from gym_robust_nav.jit import Array, inline
from gym_robust_nav.sim.simd.instructions import claim

# Each row has a cache line to itself. The rest count the batches taken from each share.
TALLY, NOTICE, _FIRST_SHARE = range(3)
CHECKING, STEPPING, UNATTENDED = range(3)  # columns; the tally counts the batches that are done
NO_BATCH = -1
_LOOKS = 50_000  # about a fifth of a millisecond


def new_board(threads: int) -> Array:
    return np.zeros((_FIRST_SHARE + threads, 8), np.int64)


@inline
def next_batch(board: Array, job: int, thread: int, batches: int) -> int:
    threads = len(board) - _FIRST_SHARE
    for turn in range(threads):
        share = (thread + turn) % threads
        batch = batches * share // threads + claim(board[_FIRST_SHARE + share, job:], 1)
        if batch < batches * (share + 1) // threads:
            return int(batch)
    return NO_BATCH


@inline
def soon_reaches(counter: Array, goal: int) -> bool:
    looks = 0
    while claim(counter, 0) < goal and looks < _LOOKS:
        looks += 1
    return looks < _LOOKS
