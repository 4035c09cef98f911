"""Programs as they run: a *transition* for each thing that the robot can observe next.

In a steady world, with no faults and no drift, the senses change only when the robot tries a
move. So the turns and waits from one move to the next are known in advance, and fold into one
transition. Programs that differ only in code that can never run then have the same transitions.
"""

import numpy as np

from gym_robust_nav._native import Array, inline, kernel
from gym_robust_nav.tasks.navigation.step import HEADINGS, MOVE, turn_of
from trainers.gp import jumps as jump
from trainers.gp.jumps import Tables, next_row

# A transition turns, lets `IDLE` steps pass, and takes an action. `NEXT` is the first of the
# transitions that may follow, one for each outcome. The table begins with those for the reset.
TURN, IDLE, ACTION, NEXT = range(4)
NEVER = 0  # as NEXT: the program turns and waits for ever
_OUTCOMES = np.array([(0, 0), (0, 1), (1, 0), (1, 1)], np.float32)  # as observations
_WAYS = len(_OUTCOMES)


def transition_tables(jumps: Tables, steady: bool) -> Tables:
    rows = np.zeros((_WAYS * (jumps.starts[-1] + len(jumps.starts)), 4), np.uint16)
    transitions = Tables(rows, np.zeros_like(jumps.starts))
    _fold_all(jumps, steady, transitions, *np.empty((2, np.diff(jumps.starts).max()), np.int64))
    return transitions


@inline
def outcome_of(bumped: bool, nearer: bool) -> int:
    return 2 * bumped + nearer


@inline
def part_of(transition: int, field: int) -> int:
    """A field of a row that was read as one word."""
    return (transition >> 16 * field) & 0xFFFF


@kernel
def _fold_all(
    jumps: Tables, steady: bool, transitions: Tables, acting: Array, numbers: Array
) -> None:
    for i in range(len(jumps.starts) - 1):
        table = jumps.rows[jumps.starts[i] : jumps.starts[i + 1]]
        rows = _fold(table, steady, transitions.rows[transitions.starts[i] :], acting, numbers)
        transitions.starts[i + 1] = transitions.starts[i] + rows


@inline
def _fold(table: Array, steady: bool, transitions: Array, acting: Array, numbers: Array) -> int:
    """Number the rows that transitions end on as they are reached. Returns how many transitions."""
    for row in range(len(table)):
        numbers[row] = -1
    transition = found = 0
    while transition < _WAYS * (found + 1):
        after, outcome = transition // _WAYS, transition % _WAYS
        transition += 1
        if steady and outcome > (2 if after else 0):  # a bump is never nearer; a reset is neither
            continue
        row = next_row(table, acting[after - 1], _OUTCOMES, outcome) if after else 0
        turn = idle = 0
        while steady and table[row, jump.ACTION] != MOVE and idle < len(table):
            turn += turn_of(table[row, jump.ACTION])
            idle += 1
            row = next_row(table, row, _OUTCOMES, outcome)
        if idle < len(table):
            if numbers[row] < 0:
                numbers[row], acting[found] = found, row
                found += 1
            entry = transitions[transition - 1]
            entry[TURN], entry[IDLE] = turn % HEADINGS, idle
            entry[ACTION], entry[NEXT] = table[row, jump.ACTION], _WAYS * (numbers[row] + 1)
    return transition
