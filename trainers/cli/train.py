"""`robust-nav train`: every setting of the algorithm and every env keyword is an option."""

import argparse
import dataclasses
import json
import typing
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import tyro

from gym_robust_nav.envs.config import CONFIGS
from gym_robust_nav.settings import describe_range
from trainers.algorithms import TRAINERS, trainer_named
from trainers.cli.parsing import parse
from trainers.cli.progress import print_result, progress_bar
from trainers.runs.config import split_options
from trainers.training import train

_USAGE = f"""usage: robust-nav train {{{",".join(TRAINERS)}}} [OPTIONS]

Evolve a controller: gp for navigation, gnp for wall following or for any env given by --env.
Run `robust-nav train gp --help` or `robust-nav train gnp --help` for the options."""


def main(arguments: Sequence[str]) -> None:
    if not arguments or arguments[0] in ("-h", "--help"):
        print(_USAGE)
        return
    algorithm, *rest = arguments
    options = vars(parse(_options(algorithm, rest), f"train {algorithm}", rest))
    with progress_bar("generation") as progress:
        run = train(algorithm, progress=progress, **options)
    print_result(run)


def _options(algorithm: str, arguments: Sequence[str]) -> type[Any]:
    """A dataclass of the options, whose defaults are those of the chosen preset and env."""
    trainer = trainer_named(algorithm)
    first = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    first.add_argument("--preset", nargs="?", default=next(iter(trainer.presets)))
    first.add_argument("--env", nargs="?", default=trainer.env_id)
    chosen, _ = first.parse_known_args(arguments)
    settings, keywords = split_options(algorithm, chosen.preset, chosen.env, {})
    fields = [
        _option(
            "preset", Literal[tuple(trainer.presets)], chosen.preset, "Sets the defaults below."
        ),
        _option("env", str, chosen.env, "The id of the env."),
        _option("out", Path | None, None, "The run's folder. By default, a new one under runs/."),
        _option("threads", int | None, None, "By default, one for each core."),
        *_fields(trainer.settings_class, settings),
        *(_fields(CONFIGS[chosen.env], keywords) if chosen.env in CONFIGS else []),
    ]
    return dataclasses.make_dataclass(
        "Options", fields, namespace={"__doc__": "Evolve a controller."}
    )


def _fields(settings: Any, defaults: dict[str, Any]) -> list[Any]:
    types = typing.get_type_hints(settings)
    options = []
    for field in dataclasses.fields(settings):
        kind, default = types[field.name], defaults.get(field.name, field.default)
        limits = f" Range: {describe_range(field)}." if describe_range(field) else ""
        if field.name == "map":
            kind = str
        if field.name == "faults":
            kind = _FAULTS
        options.append(_option(field.name, kind, default, field.metadata["help"] + limits))
    return options


def _option(name: str, kind: Any, default: Any, help: str) -> tuple[str, Any, Any]:
    return name, Annotated[kind, tyro.conf.arg(help=help)], dataclasses.field(default=default)


_FAULTS = Annotated[
    Any,
    tyro.constructors.PrimitiveConstructorSpec(
        nargs=1,
        metavar="JSON",
        instance_from_str=lambda words: json.loads(words[0]),
        is_instance=lambda _: True,
        str_from_instance=lambda faults: [json.dumps(faults)],
    ),
]
