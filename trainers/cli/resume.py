"""`robust-nav resume`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tyro

from trainers.cli.parsing import parse
from trainers.cli.progress import print_result, progress_bar
from trainers.training import resume


@dataclass
class Options:
    """Continue a run from its checkpoint, to the same result as an unbroken run."""

    folder: tyro.conf.Positional[Path]
    """The run's folder."""
    generations: int | None = None
    """How many generations the run should have in all. By default, as many as it was given."""
    threads: int | None = None
    """By default, one for each core."""


def main(arguments: Sequence[str]) -> None:
    options = parse(Options, "resume", arguments)
    with progress_bar("generation") as progress:
        run = resume(**vars(options), progress=progress)
    if not run.generations_run:
        done = run.champion.generations
        print(f"The run is already finished, at {done} generations. To go on, raise --generations.")
    print_result(run)
