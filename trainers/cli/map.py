"""`robust-nav map`: draws a map as an environment reads it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import tyro
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gym_robust_nav.task import TASKS
from gym_robust_nav.sim.scenario import Stage
from gym_robust_nav.maps.files import expanded
from gym_robust_nav.maps.picture import draw_map
from gym_robust_nav.maps.sources import open_map
from gym_robust_nav.geometry.scene import HOME
from trainers.cli.parsing import parse


@dataclass(frozen=True)
class Options:
    """Draw a map as the environments read it, with its scale, floor, start and target."""

    path: tyro.conf.Positional[str]
    """A JSON, ROS YAML, image, MovingAI or Gazebo file, or the name of a built-in map."""
    env: Literal["RobustNav-v0", "KheperaWallFollow-v0", "KheperaWallFollow-v1"] = "RobustNav-v0"
    """The task whose robot the map is for."""
    scale: float | None = None
    """Units a pixel or cell. By default the real size, or else the robot fits the corridors."""
    start: tuple[float, ...] | None = None
    """X Y, or X Y HEADING. By default the map's own, or a chosen one."""
    target: tuple[float, float] | None = None
    """X Y. By default the map's own, or a chosen one."""
    size: tuple[float, float] | None = None
    """The width and height of the "field" map."""
    coverage: float | None = None
    """The share of the floor under generated clutter."""
    gap: float | None = None
    """The least distance from clutter to any other solid."""
    layout: int | None = None
    """The seed of the clutter's places."""
    in_frame: bool = False
    """Label the picture in the metres of a ROS map's or a Gazebo world's own frame."""
    out: Path | None = None
    """The PNG to write. By default NAME-picture.png, in the current folder."""
    save: Path | None = None
    """Also write the map, as it is drawn, to this JSON file."""
    force: bool = False
    """Replace those files if they exist."""


def main(arguments: Sequence[str]) -> None:
    options = parse(Options, "map", arguments)
    out = expanded(options.out or f"{Path(options.path).stem}-picture.png")
    save = options.save and expanded(options.save)
    for path, suffix in (out, ".png"), (save, ".json"):
        if path and path.suffix.lower() != suffix:
            raise ValueError(f"{path} must end in {suffix}")
        if path and path.exists() and not options.force:
            raise ValueError(f"{path} exists: choose another name, or add --force")

    stage, scale = _stage(options)
    arena, radius = stage.variant(HOME), stage.scene.radius
    draw_map(arena, radius, f" at scale {scale:g}", stage.scene.floor, options.in_frame).save(out)
    if save:
        arena.save(save)
    metres = stage.config.metres_per_unit or (arena.frame and arena.frame.metres_per_unit)
    rows = {
        "map": f"{options.path}, for {options.env}",
        "scale": f"{scale:g}",
        "size": "{:g} x {:g}".format(*arena.size),
        "units": stage.units,
        "robot": f"{2 * radius:g} across" + (f", or {2 * radius * metres:.3g} m" if metres else ""),
        "shapes": f"{len(arena.walls):,} fixed, {len(arena.obstacles):,} movable",
        "start": arena.start and "({:g}, {:g}), heading {:.3g}".format(*arena.start),
        "target": arena.target and "({:g}, {:g})".format(*arena.target),
        "picture": out,
        "saved": save,
    }
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold")
    table.add_column(overflow="fold")
    for name, value in rows.items():
        if value:
            table.add_row(name, Text(str(value)))
    Console().print(table)


def _stage(options: Options) -> tuple[Stage, float]:
    """The env's original world, and the scale that it was read at."""
    config = TASKS[options.env]
    names = "start", "target", "size", "coverage", "gap", "layout"
    settings = {name: value for name in names if (value := getattr(options, name)) is not None}
    if config.task == "khepera":
        settings.setdefault("start", "fixed")
    if options.path == "field":
        settings, scale = {**settings, "map": "field", "scale": options.scale}, 1.0
    else:
        settings["map"], scale = open_map(options.path, config(), options.scale)
    return Stage(config.from_dict(settings), 0), scale
