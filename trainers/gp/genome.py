"""A program is a tree, stored as a row of symbols in prefix order and padded with `END`."""

import numpy as np

from gym_robust_nav._native import Array, inline
from gym_robust_nav.tasks.navigation import step as navigation

# A terminal's symbol is the env's action for it.
MOVE, LEFT, RIGHT, IS_NEARER = navigation.MOVE, navigation.LEFT, navigation.RIGHT, navigation.WAIT
IF_AND, IF_OR, IF_NOT, END = range(4, 8)
TERMINALS, FUNCTIONS = 4, 3
NAMES = ("move", "left", "right", "isnearer?", "if-and", "if-or", "if-not")
ARITY = np.array([0, 0, 0, 0, 4, 4, 3, 0])


def capacity(depth: int) -> int:
    """The length of a row that holds any tree of this depth, and an `END`."""
    return int(4**depth - 1) // 3 + 1


@inline
def subtree_end(symbols: Array, root: int) -> int:
    """The position just after the subtree at `root`."""
    missing = 1
    while missing:
        missing += ARITY[symbols[root]] - 1
        root += 1
    return root


def check_trees(trees: Array, depth: int) -> None:
    """Raise unless kernels can read each row safely."""
    if (trees > END).any():
        raise ValueError("a program holds an unknown symbol")
    for row in trees:
        missing = 1 + np.cumsum(ARITY[row] - 1)
        size = int(np.argmax(missing == 0)) + 1
        if missing[size - 1] or (row[:size] == END).any() or (row[size:] != END).any():
            raise ValueError("a program is not a whole tree")
        levels = [1]
        for symbol in row[:size].tolist():
            if (level := levels.pop()) > depth:
                raise ValueError(f"a program has more than {depth} levels")
            levels += [level + 1] * ARITY[symbol]
