"""Shares the batches of one step among threads, none of which needs another to turn up.

Each thread starts on a share of its own, which is likely still in its cache, and then helps with
the others'. They keep count on a *board*.
"""

import numpy as np

from gym_robust_nav.jit import Array, inline
from gym_robust_nav.sim.simd.instructions import claim

TALLY = 0  # the board's first row; each share has another, so that no two are in one cache line
CHECKED, FINISHED, RESTING = range(3)
NO_BATCH = -1
_PATIENCE = 5_000  # looks at the board: several batches' time


def new_board(threads: int) -> Array:
    return np.zeros((1 + threads, 8), np.int64)


@inline
def next_batch(board: Array, thread: int, batches: int) -> int:
    threads = len(board) - 1
    for turn in range(threads):
        share = (thread + turn) % threads
        batch = batches * share // threads + claim(board[1 + share], 1)
        if batch < batches * (share + 1) // threads:
            return int(batch)
    return NO_BATCH


@inline
def all_finish_soon(board: Array, batches: int) -> bool:
    """Sleeping and waking would take longer than another thread's last batch."""
    looks = 0
    while claim(board[TALLY, FINISHED:], 0) < batches:
        looks += 1
        if looks == _PATIENCE:
            return False
    return True
