"""`robust-nav map`: draws a map as an environment reads it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, get_args

import tyro
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gym_robust_nav.geometry.scene import HOME
from gym_robust_nav.maps.files import expanded
from gym_robust_nav.maps.picture import draw_map
from gym_robust_nav.maps.sources import is_built_in, open_map
from gym_robust_nav.sim.scenario import Scenario
from gym_robust_nav.task import Task, find_task
from trainers.cli.parsing import options_of, parse_with, peek

_KEYWORDS = "start", "target", "size", "floor", "coverage", "gap", "layout"  # These show on a map.


@dataclass(frozen=True)
class Options:
    """Draw a map as the environments read it, with its scale, floor, start and target."""

    path: tyro.conf.Positional[Annotated[str, tyro.conf.arg(metavar="MAP")]]
    """A JSON, ROS YAML, image, MovingAI or Gazebo file, or the name of a built-in map."""
    env: str = "RobustNav-v0"
    """The id of the task whose robot the map is for. A TurtleBot3's is LidarNav-v0."""
    scale: float | None = None
    """Units a pixel or cell. By default the real size, or else the robot fits the corridors."""
    out: Path | None = None
    """The PNG to write. By default NAME-picture.png, in the current folder."""
    save: Path | None = None
    """Also write the map, as it is drawn, to this JSON file."""
    force: bool = False
    """Replace those files if they exist."""


def main(arguments: Sequence[str]) -> None:
    kind = find_task(peek(arguments, "--env") or Options.env)
    shown = {name: option for name, option in options_of([kind]).items() if name in _KEYWORDS}
    options, keywords = parse_with(Options, "map", arguments, environment=shown)
    out = expanded(options.out or f"{Path(options.path).stem}-picture.png")
    save = options.save and expanded(options.save)
    for path, suffix in (out, ".png"), (save, ".json"):
        if path and path.suffix.lower() != suffix:
            raise ValueError(f"{path} must end in {suffix}")
        if path and path.exists() and not options.force:
            raise ValueError(f"{path} exists: choose another name, or add --force")

    scenario, scale = _scenario(kind, options, keywords)
    arena, task = scenario.map.with_offsets(scenario.variants.offsets[HOME]), scenario.task
    radius, in_frame = task.radius, bool(task.uses_frame and arena.frame)
    draw_map(arena, task.body(), f" at scale {scale:g}", scenario.scene.floor, in_frame).save(out)
    if save:
        arena.save(save)
    metres = task.metres_per_unit or (arena.frame and arena.frame.metres_per_unit)
    across = f"{2 * radius:g} across" + (f", or {2 * radius * metres:.3g} m" if metres else "")
    rows = {
        "map": f"{options.path}, for {options.env}",
        "scale": f"{scale:g}",
        "size": "{:g} x {:g}".format(*arena.size) + " m" * (metres == 1),
        "units": scenario.units,
        "robot": f"{2 * radius:.3g} m across" if metres == 1 else across,
        "shapes": f"{len(arena.walls):,} fixed, {len(arena.obstacles):,} movable",
        "start": arena.start
        and "({:g}, {:g}), heading {:.3g}".format(*scenario.to_user(arena.start)),
        "target": arena.target and "({:g}, {:g})".format(*scenario.to_user(arena.target)),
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


def _scenario(
    kind: type[Task], options: Options, settings: dict[str, Any]
) -> tuple[Scenario, float]:
    """The env's original world, and the scale that it was read at."""
    path = options.path
    if any("fixed" in get_args(form) for form in get_args(kind.field_types().get("start"))):
        settings.setdefault("start", "fixed")
    if path != "field" and (is_built_in(path) or expanded(path).exists()):
        settings["map"], scale = open_map(path, kind(), options.scale)
    else:  # The task makes this map itself, or else says that there is none.
        settings, scale = {**settings, "map": path, "scale": options.scale}, 1.0
    return Scenario(kind.from_dict(settings), settings["map"], 0), scale
