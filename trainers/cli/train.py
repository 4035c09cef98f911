"""`robust-nav train`: every setting of the algorithm and every env keyword is an option."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import tyro

from gym_robust_nav.task import TASKS
from trainers.cli.parsing import options_of, parse_with, peek
from trainers.cli.progress import print_result, progress_bar
from trainers.runs.config import choose_preset_and_env, split_options
from trainers.trainer import TRAINERS, trainer_named
from trainers.training import train

_USAGE = """usage: robust-nav train {} [OPTIONS]

Train a controller. gp is for navigation. gnp, and the neural trainers cma and ppo, take any env
given by --env. For an algorithm's options, run for example `robust-nav train cma --help`."""


def main(arguments: Sequence[str]) -> None:
    algorithm, *rest = arguments or ["--help"]
    if algorithm in ("-h", "--help"):
        print(_USAGE.format("|".join(TRAINERS)))
        return
    if algorithm.startswith("-"):
        raise ValueError(f"name the algorithm first: robust-nav train {'|'.join(TRAINERS)} ...")
    trainer = trainer_named(algorithm)
    chosen, env_id = choose_preset_and_env(algorithm, peek(rest, "--preset"), peek(rest, "--env"))

    @dataclass(frozen=True)
    class Options:
        """Train a controller, into a folder that can be resumed."""

        preset: Annotated[str, tyro.conf.arg(metavar="|".join(trainer.presets))] = chosen
        """Sets the defaults below."""
        env: Annotated[str, tyro.conf.arg(metavar="ID")] = env_id
        """The id of a Gymnasium env."""
        out: Annotated[Path | None, tyro.conf.arg(metavar="DIR", help_behavior_hint="")] = None
        """The run's folder. By default, a new one in runs/."""
        against: Annotated[Path | None, tyro.conf.arg(metavar="DIR", help_behavior_hint="")] = None
        """The folder of `robust-nav stress`, whose faults and worlds join the training episodes."""
        threads: Annotated[int | None, tyro.conf.arg(metavar="INT", help_behavior_hint="")] = None
        """By default, one for each core."""

    settings, keywords = split_options(algorithm, chosen, env_id, {})
    groups = {
        "algorithm": options_of([trainer.settings_class], settings),
        "environment": options_of([TASKS[env_id]] if env_id in TASKS else [], keywords),
    }
    options, typed = parse_with(Options, f"train {algorithm}", rest, **groups)
    where = {"preset": chosen, "env": env_id, "out": options.out, "threads": options.threads}
    with progress_bar("generation") as progress:
        run = train(algorithm, against=options.against, progress=progress, **where, **typed)
    print_result(run)
