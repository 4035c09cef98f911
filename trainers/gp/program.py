"""One evolved tree: how it is stored, shown and run."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.settings import unknown_name
from gym_robust_nav.tasks.navigation.step import NEARER
from trainers.c_source import CSource
from trainers.gp.config import MAX_DEPTH
from trainers.gp.controller import ProgramPolicy, Programs
from trainers.gp.export import program_source
from trainers.gp.genome import ARITY, END, NAMES
from trainers.trainer import Individual

Tree = str | list[Any]  # a terminal's name, or a function's followed by its arguments


@dataclass(frozen=True, eq=False)
class Program(Individual):
    symbols: Array

    def policy(self, learning: bool = True, exploring: bool | None = None) -> Any:
        """A program neither learns nor explores: the arguments are those of a network's."""
        controller = Programs(self.symbols[None], None).controller
        return ProgramPolicy(controller, NEARER + 1, 0, discrete=True)

    def c_source(self, learning: bool = True, exploring: bool | None = None) -> CSource:
        return program_source(self.symbols)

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
