"""A program as C: its jump table."""

from gym_robust_nav._native import Array
from gym_robust_nav.tasks.navigation.step import NEARER
from trainers.c_source import CSource, table
from trainers.gp.jumps import jump_tables

_LEAF = """
/* A leaf of the tree takes its action. The sense that follows then chooses the next leaf. */
typedef struct {
    uint16_t action, sense, if_false, if_true;
} leaf;

"""
_RESET = """
    (void)seed;
    state->last = -1;
"""
_ACT = """
    (void)reward;
    if (state->last < 0) {
        state->last = 0;
    } else {
        const leaf *last = &LEAVES[state->last];
        state->last = observation[last->sense] > 0.5f ? last->if_true : last->if_false;
    }
    action[0] = LEAVES[state->last].action;
"""


def program_source(symbols: Array) -> CSource:
    rows, starts = jump_tables(symbols[None])
    leaves = table("leaf", "LEAVES", [*map(tuple, rows[: starts[1]].tolist())])
    note = "It reads only the first two values of the observation, and no reward or seed."
    state = "int32_t last; /* This leaf ran last. */"
    return CSource(NEARER + 1, 1, state, _LEAF + leaves, _RESET, _ACT, note)
