"""`robust-nav train`: every setting of the algorithm and every env keyword is an option."""

import argparse
import dataclasses
import json
import typing
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import tyro

from gym_robust_nav.task import TASKS, bare_id
from gym_robust_nav.settings import describe_range
from trainers.algorithms import TRAINERS, trainer_named
from trainers.cli.parsing import parse
from trainers.cli.progress import print_result, progress_bar
from trainers.runs.config import default_env, split_options
from trainers.training import train

_USAGE = f"""usage: robust-nav train {{{",".join(TRAINERS)}}} [OPTIONS]

Evolve a controller: gp for navigation, gnp for wall following or for any env given by --env.
Run `robust-nav train gp --help` or `robust-nav train gnp --help` for the options."""


def main(arguments: Sequence[str]) -> None:
    if not arguments or arguments[0] in ("-h", "--help"):
        print(_USAGE)
        return
    algorithm, *rest = arguments
    if algorithm.startswith("-"):
        raise ValueError(f"name the algorithm first: robust-nav train {'|'.join(TRAINERS)} ...")
    groups = vars(parse(_options(algorithm, rest), f"train {algorithm}", rest))
    options = {name: value for group in groups.values() for name, value in vars(group).items()}
    if not any(argument.startswith("--disturbance") for argument in rest):
        options.pop("disturbance", None)  # a preset's own gives way on a map where nothing moves
    with progress_bar("generation") as progress:
        run = train(algorithm, progress=progress, **options)
    print_result(run)


def _options(algorithm: str, arguments: Sequence[str]) -> type[Any]:
    """A dataclass of the options, whose defaults are those of the chosen preset and env."""
    trainer = trainer_named(algorithm)
    preset = next(iter(trainer.presets))
    first = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    first.add_argument("--preset", nargs="?", default=preset, const=preset)
    first.add_argument("--env", nargs="?", type=bare_id)
    chosen, _ = first.parse_known_args(arguments)
    chosen.env = chosen.env or default_env(algorithm, chosen.preset)
    settings, keywords = split_options(algorithm, chosen.preset, chosen.env, {})
    presets = Literal[tuple(trainer.presets)]  # type: ignore[valid-type]
    groups = {
        "run": [
            _option("preset", presets, chosen.preset, "Sets the defaults below."),
            _option("env", str, chosen.env, "The id of a Gymnasium env."),
            _option("out", Path | None, None, "The run's folder. By default, a new one in runs/."),
            _option("threads", int | None, None, "By default, one for each core."),
        ],
        "algorithm": _fields(trainer.settings_class, settings),
        "environment": _fields(TASKS[chosen.env], keywords) if chosen.env in TASKS else [],
    }
    fields = [
        (name, tyro.conf.OmitArgPrefixes[_dataclass(options, " ")])  # type: ignore[misc]
        for name, options in groups.items()
    ]
    return _dataclass(fields, "Evolve a controller, into a folder that can be resumed.")


def _dataclass(fields: list[Any], help: str) -> type[Any]:
    return dataclasses.make_dataclass("Options", fields, namespace={"__doc__": help})


def _fields(settings: Any, defaults: dict[str, Any]) -> list[Any]:
    types = typing.get_type_hints(settings) | {"map": str, "faults": _FAULTS}
    options = []
    for field in dataclasses.fields(settings):
        help = _HELP.get(field.name, field.metadata["help"])
        if 0 < (field.metadata["high"] or 0) < 10**6:  # nobody meets a larger limit
            help += f" {describe_range(field).capitalize()}."
        default = defaults.get(field.name, field.default)
        options.append(_option(field.name, types[field.name], default, help))
    return options


def _option(name: str, kind: Any, default: Any, help: str) -> tuple[str, Any, Any]:
    """Where the default is None, the help says what that means."""
    shown = tyro.conf.arg(
        help=help,
        metavar=_METAVARS.get(name) or (_OPTIONAL.get(kind) if default is None else None),
        help_behavior_hint="" if default in (None, ()) else None,
    )
    return name, Annotated[kind, shown], dataclasses.field(default=default)


_OPTIONAL: dict[Any, str] = {int | None: "INT", float | None: "FLOAT", Path | None: "DIR"}
_METAVARS = {
    "env": "ID",
    "map": "NAME|PATH",
    "size": "WIDTH HEIGHT",
    "start": "START",
    "target": "X Y",
    "sensor_range": "LOW HIGH",
    "training_range": "LOW HIGH",
}
_HELP = {
    "map": "A built-in map's name, or a file that `robust-nav map` reads.",
    "faults": """Broken sensors and wheels, such as '[{"kind": "stuck", "sensor": 1}]'.""",
}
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
