"""What defines a run: everything that its result depends on."""

import contextlib
import dataclasses
import difflib
import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import gymnasium as gym
import msgspec

from gym_robust_nav.maps.first_release import upgrade_keywords
from gym_robust_nav.robustness.worlds import moving_something
from gym_robust_nav.settings import IMPORT_FIRST, plain, unknown_name
from gym_robust_nav.task import TASKS, Task
from trainers.env import OwnEnv, TrainingEnv
from trainers.imports import import_module
from trainers.runs.against import read_findings
from trainers.runs.files import read_json, reading, write_json
from trainers.trainer import TrainerSettings, trainer_named

VERSION = 1


class RunConfig(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    algorithm: str
    preset: str
    settings: dict[str, Any]
    env_id: str | None  # None for a user's env that has no id
    env_settings: dict[str, Any]
    own_env: bool = False  # trained on an env object, which a resumed run must be given again
    # These two are from a stress search. They shape the training, and are no part of the env.
    added_faults: list[Any] = []
    added_worlds: list[dict[str, Any]] = []

    @classmethod
    def create(
        cls, algorithm: str, preset: str | None, env: Any, options: Mapping[str, Any]
    ) -> Self:
        """From a preset and the options that override it: settings and env keywords, mixed."""
        preset, env = choose_preset_and_env(algorithm, preset, env)
        folder = (options := dict(options)).pop("against", None)
        settings, env_settings = split_options(algorithm, preset, env, options)
        checked = trainer_named(algorithm).settings_class.from_dict(settings).to_dict()
        added: tuple[Any, Any] = [], []
        if folder is not None:
            is_id = isinstance(env, str)
            with contextlib.closing(TrainingEnv(env, env_settings if is_id else {})) as made:
                added = read_findings(Path(folder), made, env if is_id else None)
        if not isinstance(env, str):
            return cls(algorithm, preset, checked, None, env_settings, True, *added)
        if env in TASKS:
            task = TASKS[env].from_dict(env_settings)
            if task.disturbance and "disturbance" not in options and not task.can_move():
                task = dataclasses.replace(task, disturbance=None)
            env_settings = portable(moving_something(task))
        try:
            json.dumps(env_settings := plain(env_settings))
        except TypeError as error:
            raise ValueError(
                f"a run stores its env's keywords ({error}): give a function that makes the env"
            ) from None
        return cls(algorithm, preset, checked, env, env_settings, False, *added)

    @classmethod
    def load(cls, path: Path) -> Self:
        with reading(path):
            config = read_json(path, "run", VERSION, cls)
            keywords = config.env_settings
            env_id = stored_env_id(config.env_id, keywords)
            if config.own_env != (env_id is None):
                raise ValueError("it must have an env_id, or else own_env")
            if env_id and env_id in TASKS:
                keywords = completed(keywords, TASKS[env_id])
            settings = config.trainer_settings().to_dict()
            return msgspec.structs.replace(
                config, settings=settings, env_id=env_id, env_settings=keywords
            )

    def save(self, path: Path) -> None:
        write_json(path, "run", VERSION, msgspec.structs.asdict(self))

    def trainer_settings(self) -> TrainerSettings:
        return trainer_named(self.algorithm).settings_class.from_dict(self.settings)

    def with_generations(self, generations: int) -> Self:
        longer = dataclasses.replace(self.trainer_settings(), generations=generations)
        return msgspec.structs.replace(self, settings=longer.to_dict())


def choose_preset_and_env(algorithm: str, preset: str | None, env: Any) -> tuple[str, Any]:
    """Fill in the defaults. An id that the caller gives as "module:Id" imports that module."""
    trainer = trainer_named(algorithm)
    preset = preset or next(iter(trainer.presets))
    if preset not in trainer.presets:
        raise ValueError(unknown_name("preset", preset, list(trainer.presets)))
    env = trainer.preset_envs.get(preset, trainer.env_id) if env is None else env
    if isinstance(env, str):
        module, _, env = env.rpartition(":")
        if module not in ("", "gym_robust_nav"):
            import_module(module)
        _check_registered(env)
    return preset, env


def split_options(
    algorithm: str, preset: str, env: str | OwnEnv, options: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A preset's values under the given ones, as (the trainer's settings, the env's keywords)."""
    trainer = trainer_named(algorithm)
    names = _names_of(trainer.settings_class)
    keywords = {name: value for name, value in options.items() if name not in names}
    if not isinstance(env, str) or env in TASKS:
        known = names + (_names_of(TASKS[env]) if isinstance(env, str) else [])
        for name in sorted(keywords.keys() - set(known)):
            if not isinstance(env, str) and any(name in _names_of(c) for c in TASKS.values()):
                raise ValueError(f"{name} is an env's keyword: give it when you make your env")
            raise ValueError(unknown_name("setting", name, known))
    with contextlib.closing(TrainingEnv(env, keywords)) as made:
        usable = _names_of(made.task) if made.task else []
        if made.task and made.envs:  # No other keyword can change once an env has been made.
            usable = ["disturbance"]
        values = {k: v for k, v in trainer.preset(preset, made).items() if k in names + usable}
    values |= options
    return {name: values.pop(name) for name in names if name in values}, values


def portable(task: Task) -> dict[str, Any]:
    """An env's keywords as JSON data that needs no other file."""
    if not all(map(task.is_built_in, task.maps)):
        maps = [
            each if task.is_built_in(each) and task.scale is None else task.read_map(each)
            for each in task.maps
        ]
        task = dataclasses.replace(task, map=maps if len(maps) > 1 else maps[0], scale=None)
    return task.to_dict()


def completed(keywords: Mapping[str, Any], kind: type[Task]) -> dict[str, Any]:
    """Stored keywords with those that were added since, whose first defaults change nothing."""
    first = next((task for task in TASKS.values() if task.family == kind.family), kind)()
    defaults = kind().to_dict() | {name: getattr(first, name) for name in first.versioned}
    return defaults | upgrade_keywords(keywords, first.radius)


def stored_env_id(env_id: str | None, keywords: Mapping[str, Any]) -> str | None:
    """The id that a file names, if neither it nor its keywords would pick code or other files."""
    if env_id is None:
        return None
    module, _, bare = env_id.rpartition(":")
    if module and module not in sys.modules:
        raise ValueError(
            f"the env {env_id!r} names a module, which a file cannot import ({IMPORT_FIRST})"
        )
    _check_registered(bare)
    if bare in TASKS:
        task = TASKS[bare].from_dict(keywords)
        for source in task.maps:
            if not (task.is_built_in(source) or isinstance(source, Mapping)):
                raise ValueError("its map must be a built-in name, or a Map's JSON data")
            task.read_map(source)
    elif "task" in keywords.keys() & gym.spec(bare).kwargs:
        raise ValueError("its env's keywords cannot name a task")
    return bare


def _check_registered(env_id: str) -> None:
    if env_id not in gym.registry:
        close = difflib.get_close_matches(env_id, gym.registry, 1, 0.8)
        hint = f"did you mean {close[0]!r}?" if close else "it is not registered"
        raise ValueError(f"cannot make the env {env_id!r}: {hint} ({IMPORT_FIRST})")


def _names_of(settings: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(settings)]
