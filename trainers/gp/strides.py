"""Programs as rollouts read them: a *stride* for each thing that the robot can observe next.

In a steady world, with no faults and no drift, the senses change only when the robot tries a
move. So the turns and waits from one move to the next are known in advance, and fold into one
stride. Programs that differ only in code that can never run then have the same strides.
"""

import numpy as np

from gym_robust_nav._native import Array, inline, kernel
from gym_robust_nav.tasks.navigation.step import HEADINGS, MOVE, turn_of
from gym_robust_nav._native.vectors import Integer8, Mask, where
from trainers.gp import controller
from trainers.gp.controller import Tables, next_row

# A stride turns, lets `IDLE` steps pass, and takes an action. `NEXT` is the first of the strides
# that may follow, one for each outcome. The table begins with those for the reset.
TURN, IDLE, ACTION, NEXT = range(4)
NEVER = 0  # as NEXT: the program turns and waits for ever
_OUTCOMES = np.array([(0, 0), (0, 1), (1, 0), (1, 1)], np.float32)  # as observations
_WAYS = len(_OUTCOMES)


def stride_tables(jumps: Tables, steady: bool) -> Tables:
    rows = np.zeros((_WAYS * (jumps.starts[-1] + len(jumps.starts)), 4), np.uint16)
    strides = Tables(rows, np.zeros_like(jumps.starts))
    _fold_all(jumps, steady, strides, *np.empty((2, np.diff(jumps.starts).max()), np.int64))
    return strides


@inline
def outcome_of(bumped: Mask, nearer: Mask) -> Integer8:
    return where(bumped, 2, 0) + nearer


@inline
def part_of(strides: Integer8, field: int) -> Integer8:
    """A field of rows that were read as whole words."""
    return (strides >> 16 * field) & 0xFFFF


@kernel
def _fold_all(jumps: Tables, steady: bool, strides: Tables, acting: Array, numbers: Array) -> None:
    for i in range(len(jumps.starts) - 1):
        table = jumps.rows[jumps.starts[i] : jumps.starts[i + 1]]
        rows = _fold(table, steady, strides.rows[strides.starts[i] :], acting, numbers)
        strides.starts[i + 1] = strides.starts[i] + rows


@inline
def _fold(table: Array, steady: bool, strides: Array, acting: Array, numbers: Array) -> int:
    """Number the rows that strides end on as they are reached. Returns how many strides."""
    for row in range(len(table)):
        numbers[row] = -1
    stride = found = 0
    while stride < _WAYS * (found + 1):
        after, outcome = stride // _WAYS, stride % _WAYS
        stride += 1
        if steady and outcome > (2 if after else 0):  # a bump is never nearer; a reset is neither
            continue
        row = next_row(table, acting[after - 1], _OUTCOMES, outcome) if after else 0
        turn = idle = 0
        while steady and table[row, controller.ACTION] != MOVE and idle < len(table):
            turn += turn_of(table[row, controller.ACTION])
            idle += 1
            row = next_row(table, row, _OUTCOMES, outcome)
        if idle < len(table):
            if numbers[row] < 0:
                numbers[row], acting[found] = found, row
                found += 1
            entry = strides[stride - 1]
            entry[TURN], entry[IDLE] = turn % HEADINGS, idle
            entry[ACTION], entry[NEXT] = table[row, controller.ACTION], _WAYS * (numbers[row] + 1)
    return stride
