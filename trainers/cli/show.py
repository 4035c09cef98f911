"""`robust-nav show`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import tyro

from trainers.champion import load_champion
from trainers.cli.parsing import parse


@dataclass
class Options:
    """Print a trained controller."""

    policy: tyro.conf.Positional[Annotated[str, tyro.conf.arg(metavar="POLICY")]]
    """A run folder, a champion file, or a shipped name such as gp-robust."""
    graphviz: tyro.conf.FlagCreatePairsOff[bool] = False
    """Print Graphviz source in place of text. Draw it with `| dot -Tpng -o controller.png`."""


def main(arguments: Sequence[str]) -> None:
    options = parse(Options, "show", arguments)
    champion = load_champion(options.policy)
    if options.graphviz:
        print(champion.controller.graphviz())
        return
    where = champion.env_id or "a user's own env"
    print(
        f"# {champion.algorithm.upper()}, trained on {where} to generation {champion.generations}"
    )
    print(f"# Held-out score: {champion.describe_scores()}")
    for caution in champion.cautions():
        print(f"# {caution}")
    print(champion.controller.text())
