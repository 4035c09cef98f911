"""A program is a tree, stored as a row of symbols in prefix order and padded with `END`."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gym_robust_nav._native import Array, inline
from gym_robust_nav.settings import unknown_name
from gym_robust_nav.tasks.navigation import step as navigation
from trainers.gp.config import MAX_DEPTH
from trainers.trainer import Individual

# A terminal's symbol is the env's action for it.
MOVE, LEFT, RIGHT, IS_NEARER = navigation.MOVE, navigation.LEFT, navigation.RIGHT, navigation.WAIT
IF_AND, IF_OR, IF_NOT, END = range(4, 8)
TERMINALS, FUNCTIONS = 4, 3
NAMES = ("move", "left", "right", "isnearer?", "if-and", "if-or", "if-not")
ARITY = np.array([0, 0, 0, 0, 4, 4, 3, 0])

Tree = str | list[Any]  # a terminal's name, or a function's followed by its arguments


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


@dataclass(frozen=True, eq=False)
class Program(Individual):
    """One evolved tree."""

    symbols: Array

    def policy(self, learning: bool = True, exploring: bool | None = None) -> Any:
        """A program neither learns nor explores: the arguments are those of a network's."""
        from trainers.gp.controller import ProgramPolicy, Programs

        controller = Programs(self.symbols[None], None).controller
        return ProgramPolicy(controller, navigation.NEARER + 1, 0, discrete=True)

    def to_dict(self) -> dict[str, Any]:
        return {"tree": self._tree()}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(np.array([*_flatten(data.get("tree"), MAX_DEPTH), END], np.uint8))

    def text(self) -> str:
        return _write(self._tree(), "")

    def graphviz(self) -> str:
        lines = ["digraph program {", "  rankdir=LR; ordering=out; node [fontname=Helvetica];"]
        open_slots: list[tuple[int, str]] = []
        for position, symbol in enumerate(self.symbols[self.symbols != END].tolist()):
            shape = "ellipse" if ARITY[symbol] else "box"
            lines.append(f'  n{position} [label="{NAMES[symbol]}", shape={shape}];')
            if open_slots:
                parent, role = open_slots.pop()
                lines.append(f'  n{parent} -> n{position} [label="{role}"];')
            open_slots += [(position, role) for role in ("else", "then", "", "")[: ARITY[symbol]]]
        return "\n".join([*lines, "}"])

    def _tree(self) -> Tree:
        symbols = iter(self.symbols.tolist())

        def read() -> Tree:
            symbol = next(symbols)
            arguments = [read() for _ in range(ARITY[symbol])]
            return [NAMES[symbol], *arguments] if arguments else NAMES[symbol]

        return read()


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


def _flatten(tree: Any, levels: int) -> list[int]:
    if levels == 0:
        raise ValueError(f"the tree has more than {MAX_DEPTH} levels")
    name, *arguments = tree if isinstance(tree, list) and tree else [tree]
    if not isinstance(name, str) or name not in NAMES:
        raise ValueError(unknown_name("symbol", name if isinstance(name, str) else "", list(NAMES)))
    symbol = NAMES.index(name)
    if len(arguments) != ARITY[symbol]:
        raise ValueError(f"{name} takes {ARITY[symbol]} arguments, not {len(arguments)}")
    return [symbol, *(s for argument in arguments for s in _flatten(argument, levels - 1))]


def _write(tree: Tree, indent: str) -> str:
    if isinstance(tree, str):
        return indent + tree
    if all(isinstance(part, str) for part in tree):
        return f"{indent}({' '.join(tree)})"
    arguments = "\n".join(_write(argument, indent + "  ") for argument in tree[1:])
    return f"{indent}({tree[0]}\n{arguments})"
