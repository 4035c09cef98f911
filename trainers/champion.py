"""A run's best controller, with the env that it was trained in."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec

from gym_robust_nav.settings import unknown_name
from trainers.algorithms import Controller, trainer_named
from trainers.runs.config import check_stored_env
from trainers.runs.files import read_json, reading, write_json
from trainers.runs.folder import CHAMPION

VERSION = 1
SHIPPED = {
    name: Path(__file__).with_name("shipped") / f"{name}.json"
    for name in ("gp-paper", "gp-robust", "gnp-paper", "gnp-robust")
}


class _Stored(msgspec.Struct, forbid_unknown_fields=True):
    algorithm: str
    env_id: str | None
    env_settings: dict[str, Any]
    generations: Annotated[int, msgspec.Meta(ge=1)]
    held_out: dict[Annotated[str, msgspec.Meta(pattern=r"^\w+\Z")], float]
    controller: dict[str, Any]


@dataclass(frozen=True)
class Champion:
    algorithm: str
    env_id: str | None  # None for a user's own env, whose wrappers a file cannot hold
    env_settings: dict[str, Any]  # for such an env, those of the project's env inside it
    generations: int  # how many it took
    held_out: dict[str, float]  # its scores on episodes that did not shape or select it
    controller: Controller

    def policy(self, learning: bool = True, exploring: bool | None = None) -> Any:
        """A `Policy` that also knows its env, as `env_id` and `env_settings`."""
        policy = self.controller.policy(learning, exploring)
        policy.env_id, policy.env_settings = self.env_id, self.env_settings
        return policy

    def describe_scores(self) -> str:
        scores = self.held_out.items()
        return ", ".join(f"{name.replace('_', ' ')} {score:,.3f}" for name, score in scores)

    def save(self, path: Path) -> None:
        write_json(
            path, "champion", VERSION, {**vars(self), "controller": self.controller.to_dict()}
        )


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
        stored = read_json(path, "champion", VERSION, _Stored)
        check_stored_env(stored.env_id, stored.env_settings)
        controller = trainer_named(stored.algorithm).controller_class.from_dict(stored.controller)
        return Champion(**{**msgspec.structs.asdict(stored), "controller": controller})
