"""`robust-nav resume`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from trainers.cli.parsing import parse
from trainers.cli.progress import print_result, progress_bar
from trainers.training import resume

_Count = Annotated[int | None, tyro.conf.arg(metavar="INT", help_behavior_hint="")]


@dataclass
class Options:
    """Continue a run from its checkpoint, to the same result as an unbroken run."""

    folder: tyro.conf.Positional[Annotated[Path, tyro.conf.arg(metavar="DIR")]]
    """The run's folder."""
    generations: _Count = None
    """How many generations the run should have in all. By default, as many as it was given."""
    threads: _Count = None
    """By default, one for each core."""


def main(arguments: Sequence[str]) -> None:
    options = parse(Options, "resume", arguments)
    with progress_bar("generation") as progress:
        run = resume(**vars(options), progress=progress)
    if not run.generations_run:
        done = run.champion.generations
        print(f"The run is already finished, at generation {done}. To go on, raise --generations.")
    print_result(run)
