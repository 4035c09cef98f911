"""Reads a command's options into its dataclass, with settings and env keywords beside them."""

import argparse
import contextlib
import dataclasses
import inspect
import io
import json
import re
import typing
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, TypeVar

import tyro

from gym_robust_nav.settings import REQUIRED, Settings, describe_range
from gym_robust_nav.task import TASKS
from trainers.imports import open_env

Options = TypeVar("Options")
Group = dict[str, tuple[str, Any, Any]]  # It has a field of a dataclass for each option's name.

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_ROW = re.compile(r"^│(.*)│$", re.MULTILINE)
_NAME = re.compile(r"(?!true$|false$|null$)[a-z][\w-]*")  # A name needs no quotes.
_JSON = tyro.constructors.PrimitiveConstructorSpec(
    nargs=1,
    metavar="JSON",
    instance_from_str=lambda words: words[0] if _NAME.fullmatch(words[0]) else json.loads(words[0]),
    is_instance=lambda _: True,
    str_from_instance=lambda value: [json.dumps(value, default=str)],
)
_METAVARS: dict[Any, str] = {  # They go by an option's name, or else by its type.
    "map": "NAME|PATH",
    "robot": "NAME|JSON",
    "size": "WIDTH HEIGHT",
    "start": "START",
    "target": "X Y",
    int | None: "INT",
    float | None: "FLOAT",
    tuple[float, float]: "LOW HIGH",
    tuple[float, float] | None: "LOW HIGH",
}
_HELP = {
    "map": "A built-in map's name, or a file that `robust-nav map` reads.",
    "faults": """Broken sensors and wheels, such as '[{"kind": "stuck", "sensor": 1}]'.""",
}


def parse(options: type[Options], command: str, arguments: Sequence[str]) -> Options:
    """Bad arguments raise a `ValueError` of one line, where tyro would draw a box and exit."""
    program, box = f"robust-nav {command}", io.StringIO()
    try:
        with contextlib.redirect_stderr(box):
            return tyro.cli(options, prog=program, args=arguments)
    except SystemExit as stop:
        if not stop.code:  # after --help
            raise
        raise ValueError(f"{_gist(box.getvalue())} See `{program} --help`.") from None


def parse_with(
    options: type[Options], command: str, arguments: Sequence[str], **groups: Group
) -> tuple[Options, dict[str, Any]]:
    """The command's own options, and those of the groups' options that were typed."""
    taken, fields = {*typing.get_type_hints(options)}, []
    for title, group in groups.items():
        kind = dataclasses.make_dataclass(title, [group[n] for n in group if n not in taken])
        kind.__doc__, taken = " ", taken | group.keys()
        fields.append((title, Annotated[kind, tyro.conf.OmitArgPrefixes]))
    extended = dataclasses.make_dataclass(
        "Options", fields, bases=(options,), frozen=True, kw_only=True
    )
    extended.__doc__ = options.__doc__
    parsed: Any = parse(extended, command, arguments)
    typed = {word.partition("=")[0].replace("-", "_") for word in arguments if word[:2] == "--"}
    values = (pair for title in groups for pair in vars(getattr(parsed, title)).items())
    return parsed, {name: value for name, value in values if {f"__{name}", f"__no_{name}"} & typed}


def read_options(kind: Any, command: Any, arguments: Sequence[str]) -> tuple[Any, dict[str, Any]]:
    """The options of the command that is named after a function, and the env's keywords."""
    open_env(peek(arguments, "--env"))  # A user's task brings keywords of its own.
    group = options_of(TASKS.values(), hint="(default: the policy's own)")
    options, keywords = parse_with(kind, command.__name__, arguments, environment=group)
    further = json.loads(options.keywords)
    if not isinstance(further, dict) or further.keys() & inspect.signature(command).parameters:
        raise ValueError(f"--keywords must be a JSON object of the env's keywords, not {further!r}")
    return options, further | keywords


def options_of(
    classes: Iterable[type[Settings]], defaults: Mapping[str, Any] | None = None, hint: str = ""
) -> Group:
    """An option for each field of these classes. `hint` takes the place of every default."""
    group: Group = {}
    types: dict[str, Any] = {}
    for settings in classes:
        for field in dataclasses.fields(settings):
            name, kind = field.name, settings.field_types()[field.name]
            kind = str if name == "map" else Annotated[Any, _JSON] if kind is Any else kind
            types[name] = kind = kind if types.get(name, kind) == kind else types[name] | kind
            help = _HELP.get(name, field.metadata.get("help", ""))
            if 0 < (field.metadata.get("high") or 0) < 10**6:  # Nobody meets a larger limit.
                help += f" {describe_range(field).capitalize()}."
            default = (defaults or {}).get(name, field.default)
            default = None if default is REQUIRED else default
            default = "its own" if name == "map" and not isinstance(default, str) else default
            shown = tyro.conf.arg(
                help=help,
                metavar=_METAVARS.get(name) or _METAVARS.get(kind),
                help_behavior_hint=hint or ("" if default in (None, ()) else None),
            )
            group[name] = name, Annotated[kind, shown], dataclasses.field(default=default)
    return group


def peek(arguments: Sequence[str], option: str) -> str | None:
    """The value of an option that decides which others there are."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument(option, nargs="?", dest="value")
    found: str | None = parser.parse_known_args(arguments)[0].value
    return found


def _gist(box: str) -> str:
    """The box's first paragraph, and its best guess at a misspelt option."""
    text = " ".join(" ".join(_ROW.findall(_COLOUR.sub("", box)) or [box]).split())
    text = re.sub(r"no type matching .*>: ", "", text)  # of a union's many errors, the last
    guess = re.search(r"Perhaps you meant: (-[\w-]+)", text)
    return text.split(" ─")[0].rstrip(".") + (f". Did you mean {guess[1]}?" if guess else ".")
