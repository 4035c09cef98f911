"""`robust-nav export`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import tyro

from gym_robust_nav.files import write_whole
from trainers.champion import load_champion
from trainers.cli.parsing import parse
from trainers.export.formats import c_files, onnx_files

_FORMATS = {"c": c_files, "onnx": onnx_files}


@dataclass
class Options:
    """Write a champion in a form that runs without Python."""

    policy: tyro.conf.Positional[Annotated[str, tyro.conf.arg(metavar="POLICY")]]
    """A run folder, a champion file, or a shipped name such as cma-robust."""
    out: Annotated[Path, tyro.conf.arg(metavar="DIR")]
    """The folder for controller.h and controller.c, or for controller.onnx."""
    to: Literal["c", "onnx"] = "c"
    """C99 is for any champion, and ONNX for neural networks."""
    learning: bool = True
    """Whether GNP goes on learning by SARSA."""
    exploring: bool | None = None
    """Whether it makes random choices. By default, as `evaluate` runs it."""
    force: tyro.conf.FlagCreatePairsOff[bool] = False
    """Replace those files if they exist and differ."""


def main(arguments: Sequence[str]) -> None:
    options = parse(Options, "export", arguments)
    made = _FORMATS[options.to](load_champion(options.policy), options.learning, options.exploring)
    files = {options.out / name: data for name, data in made.items()}
    for path, data in files.items():
        if path.exists() and not options.force and path.read_bytes() != data:
            raise ValueError(f"{path} exists: give another --out, or --force")
    options.out.mkdir(parents=True, exist_ok=True)
    for path, data in files.items():
        write_whole(path, data)
        print(f"Wrote {path} ({len(data):,} bytes)")
