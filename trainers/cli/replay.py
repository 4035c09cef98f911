"""`robust-nav replay`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import gymnasium as gym
import tyro

from gym_robust_nav.robustness.replay import FRAMES, film, save_gif
from gym_robust_nav.robustness.report.reading import read_episode
from trainers.cli.parsing import parse
from trainers.imports import import_named, open_env
from trainers.policies import reopen_policy


@dataclass(frozen=True)
class Options:
    """Run an episode of a report again, check that it goes the same way, and save it as a GIF."""

    report: tyro.conf.Positional[Path]
    """The folder that `robust-nav evaluate --out` wrote."""
    row: int | None = None
    """A number from the column `row` of episodes.csv. By default, the lowest-scoring episode."""
    policy: str | None = None
    """The row's policy, if it was tested from Python, or is a module:object or a zip."""
    exploring: bool | None = None
    """Whether a policy that was tested from Python made random choices, as in `evaluate`."""
    env: str | None = None
    """The id or the module:function that made the report's env, if it was not a task's own."""
    wrappers: tuple[str, ...] = ()
    """Each module:function that wrapped the row's env."""
    out: Path | None = None
    """The GIF to write. By default row-N.gif, in the report's folder."""
    frames: int = FRAMES
    """The most frames."""


def main(arguments: Sequence[str]) -> None:
    options = parse(Options, "replay", arguments)
    env, wrappers = open_env(options.env), [import_named("wrapper", w) for w in options.wrappers]
    episode = read_episode(options.report, options.row)
    out = options.out or options.report / f"row-{episode.row}.gif"
    if out.suffix.lower() != ".gif":
        raise ValueError(f"{out} must end in .gif")
    if out.exists():
        raise ValueError(f"{out} exists: choose another name with --out")
    policy = reopen_policy(episode, options.policy, options.exploring)
    make = partial(gym.make, env) if isinstance(env, str) else env
    frames = film(episode, policy, options.frames, make, wrappers)
    out.parent.mkdir(parents=True, exist_ok=True)
    save_gif(frames, out)
    print(
        f"row {episode.row}: {episode.trial.policy!r} under {episode.trial.condition!r}, "
        f"seed {episode.seed}\n"
        f"{episode.steps:,} steps and a return of {episode.total:.3f}, as in the report\n"
        f"wrote {out}"
    )
