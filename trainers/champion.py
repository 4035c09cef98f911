"""A run's best controller, with the env that it was trained in."""

import json
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec

from gym_robust_nav.settings import unknown_name
from trainers.runs.config import RunConfig, stored_env_id
from trainers.runs.files import labelled, read_labelled, reading, write_json
from trainers.runs.folder import CHAMPION, RunFolder
from trainers.trainer import Individual, trainer_named

VERSION = 2
SHIPPED = {
    name: Path(__file__).with_name("shipped") / f"{name}.json"
    for name in (
        *("gp-paper", "gp-robust", "gnp-paper", "gnp-robust"),
        *("cma-robust", "ppo-jackal", "ppo-turtlebot3"),
    )
}


class _Stored(msgspec.Struct, forbid_unknown_fields=True):
    algorithm: str
    env_id: str | None
    env_settings: dict[str, Any]
    generations: Annotated[int, msgspec.Meta(ge=1)]
    held_out: dict[Annotated[str, msgspec.Meta(pattern=r"^\w+\Z")], float]
    controller: dict[str, Any]
    # Version 1 has none of these.
    max_episode_steps: Annotated[int, msgspec.Meta(ge=1)] | None = None
    planned_generations: Annotated[int, msgspec.Meta(ge=1)] | None = None
    held_out_repeats: bool = False


@dataclass(frozen=True)
class Champion:
    algorithm: str
    env_id: str | None  # None for a user's own env, whose wrappers a file cannot hold
    env_settings: dict[str, Any]  # for such an env, those of the project's env inside it
    generations: int  # how many it took
    held_out: dict[str, float]  # its scores on episodes that did not shape or select it
    controller: Individual
    max_episode_steps: int | None = None  # the step limit in training; None is the env's own
    planned_generations: int | None = None  # how many its run was to have
    held_out_repeats: bool = False  # nothing varies, so every episode is the training episode

    def policy(self, learning: bool = True, exploring: bool | None = None) -> Any:
        """A `Policy` that also knows the env and the step limit that it was trained with."""
        policy = self.controller.policy(learning, exploring)
        policy.env_id, policy.env_settings = self.env_id, self.env_settings
        policy.max_episode_steps, policy.champion = self.max_episode_steps, self
        policy.name, policy.note = f"{self.algorithm} champion", " ".join(self.cautions())
        return policy

    def cautions(self) -> list[str]:
        """What anyone who reads its scores must know."""
        cautions = []
        if self.generations < (planned := self.planned_generations or 0):
            cautions.append(
                f"Its run is unfinished: it is from generation {self.generations:,} of {planned:,}."
            )
        if self.env_id is None:
            cautions.append("It was trained in a user's own env, whose wrappers it does not hold.")
        return cautions

    def describe_scores(self) -> str:
        scores = self.held_out.items()
        text = ", ".join(f"{name.replace('_', ' ')} {score:,.3f}" for name, score in scores)
        if self.held_out_repeats:
            text += " (n = 1: nothing in this env varies, so this is the training episode)"
        return text

    def save(self, path: Path) -> None:
        write_json(path, "champion", VERSION, self._content())

    def to_dict(self) -> dict[str, Any]:
        """What its file holds."""
        return labelled("champion", VERSION, self._content())

    @classmethod
    def from_dict(cls, data: Any) -> Self:
        stored = read_labelled(data, "champion", VERSION, _Stored)
        stored.env_id = stored_env_id(stored.env_id, stored.env_settings)
        controller = trainer_named(stored.algorithm).individual_class.from_dict(stored.controller)
        return cls(**{**msgspec.structs.asdict(stored), "controller": controller})

    def _content(self) -> dict[str, Any]:
        return {**vars(self), "controller": self.controller.to_dict()}


def load_champion(source: str | os.PathLike[str]) -> Champion:
    """From a run folder, a champion file, or the name of a shipped controller."""
    path = Path(source)
    if not path.exists():
        if source not in SHIPPED:
            unknown = unknown_name("shipped controller", os.fspath(source), list(SHIPPED))
            raise ValueError(f"no such file or folder, and {unknown}")
        path = SHIPPED[str(source)]
    if path.is_dir():
        path /= CHAMPION
    with reading(path):
        champion = Champion.from_dict(json.loads(path.read_bytes()))
    run = RunFolder(path.parent)
    if champion.planned_generations or path != run.champion or not run.holds_run():
        return champion
    # A champion of version 1 holds neither of these, but its run does.
    settings = RunConfig.load(run.config).trainer_settings()
    steps = settings.max_episode_steps
    return replace(champion, max_episode_steps=steps, planned_generations=settings.generations)
