"""`robust-nav show`."""

from collections.abc import Sequence
from dataclasses import dataclass

import tyro

from trainers.champion import load_champion
from trainers.cli.parsing import parse


@dataclass
class Options:
    """Print an evolved controller."""

    policy: tyro.conf.Positional[str]
    """A run folder, a champion file, or a shipped name such as gp-robust."""
    graphviz: tyro.conf.FlagCreatePairsOff[bool] = False
    """Print Graphviz source in place of text. Draw it with `| dot -Tpng -o controller.png`."""


def main(arguments: Sequence[str]) -> None:
    options = parse(Options, "show", arguments)
    controller = load_champion(options.policy).controller
    print(controller.graphviz() if options.graphviz else controller.text())
