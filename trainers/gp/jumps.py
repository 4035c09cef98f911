"""Compiles a tree to a jump table, so that a running program is one integer: its row."""

import itertools
from typing import NamedTuple

import numpy as np

from gym_robust_nav._native import Array, inline, kernel
from gym_robust_nav.tasks.navigation.step import BUMPED, NEARER
from trainers.gp.genome import ARITY, IF_AND, IF_NOT, LEFT, MOVE, RIGHT, subtree_end

# A row is a leaf: its action, the sense that it returns, and the next row for either answer.
ACTION, SENSE, IF_FALSE, IF_TRUE = range(4)
NOT_STARTED = -1
_END, _LEAF, _ROW = 0, 1, 4  # a tree node's notes, beside IF_FALSE and IF_TRUE


class Tables(NamedTuple):
    """Rows are numbered as they are reached, so dead code never makes two tables differ."""

    rows: Array  # uint16 [row, field]: the tables, one after another
    starts: Array  # int64 [program + 1]

    def behaviours(self) -> list[bytes]:
        """Each table as bytes: programs with the same ones behave alike."""
        bounds = (self.starts * self.rows.strides[0]).tolist()
        data = self.rows[: self.starts[-1]].tobytes()
        return [data[first:last] for first, last in itertools.pairwise(bounds)]


def jump_tables(trees: Array) -> Tables:
    tables = Tables(np.empty((trees.size, 4), np.uint16), np.zeros(len(trees) + 1, np.int64))
    _compile(trees, tables, np.empty((trees.shape[1], 5), np.int64), np.empty(trees.shape[1], int))
    return tables


@inline
def next_row(table: Array, row: int, observations: Array, at: int) -> int:
    """Where the program goes, given the observation that followed the action of `row`."""
    return int(table[row, IF_FALSE + is_true(observations[at, table[row, SENSE]])])


@inline
def is_true(sense: float) -> bool:
    return sense > 0.5


@kernel
def _compile(trees: Array, tables: Tables, notes: Array, leaves: Array) -> None:
    for i in range(len(trees)):
        _wire(trees[i], notes)
        table = tables.rows[tables.starts[i] :]
        tables.starts[i + 1] = tables.starts[i] + _number_leaves(trees[i], notes, leaves, table)


@inline
def _wire(tree: Array, notes: Array) -> None:
    """Note for each node which leaf runs next, when the node returns false and true."""
    size = subtree_end(tree, 0)
    for node in range(size - 1, -1, -1):
        end = node + 1
        for _ in range(ARITY[tree[node]]):
            end = notes[end, _END]
        notes[node, _END], notes[node, _ROW] = end, NOT_STARTED
        notes[node, _LEAF] = notes[node + 1, _LEAF] if ARITY[tree[node]] else node
    _jump(notes, 0, notes[0, _LEAF], notes[0, _LEAF])  # the tree runs again and again
    for node in range(size):
        if not ARITY[tree[node]]:
            continue
        first = node + 1
        second = first if tree[node] == IF_NOT else notes[first, _END]
        then = notes[second, _END]
        otherwise = notes[then, _END]
        for branch in then, otherwise:
            _jump(notes, branch, notes[node, IF_FALSE], notes[node, IF_TRUE])
        to_second, to_then, to_else = (
            notes[second, _LEAF],
            notes[then, _LEAF],
            notes[otherwise, _LEAF],
        )
        _jump(notes, second, to_else, to_then)
        if tree[node] == IF_NOT:
            _jump(notes, first, to_then, to_else)
        elif tree[node] == IF_AND:
            _jump(notes, first, to_else, to_second)
        else:
            _jump(notes, first, to_second, to_then)


@inline
def _jump(notes: Array, node: int, if_false: int, if_true: int) -> None:
    notes[node, IF_FALSE], notes[node, IF_TRUE] = if_false, if_true


@inline
def _number_leaves(tree: Array, notes: Array, leaves: Array, table: Array) -> int:
    """Write a row for each leaf that can be reached, breadth first. Returns how many."""
    leaves[0] = notes[0, _LEAF]
    notes[leaves[0], _ROW] = 0
    row, rows = 0, 1
    while row < rows:
        leaf = leaves[row]
        turns = tree[leaf] == LEFT or tree[leaf] == RIGHT  # a turn always returns true
        table[row, ACTION], table[row, SENSE] = tree[leaf], BUMPED if tree[leaf] == MOVE else NEARER
        for answer in range(IF_FALSE, IF_TRUE + 1):
            following = notes[leaf, IF_TRUE if turns else answer]
            if notes[following, _ROW] == NOT_STARTED:
                notes[following, _ROW], leaves[rows] = rows, following
                rows += 1
            table[row, answer] = notes[following, _ROW]
        row += 1
    return rows
