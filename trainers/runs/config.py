"""What defines a run: everything that its result depends on."""

import contextlib
import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import msgspec

from gym_robust_nav.maps.first_release import upgrade_keywords
from gym_robust_nav.robustness.worlds import moving_something
from gym_robust_nav.settings import plain, unknown_name
from gym_robust_nav.task import TASKS, Task, bare_id
from gym_robust_nav.tasks.khepera import Khepera
from trainers.algorithms import Trainer, trainer_named
from trainers.runs.files import read_json, reading, write_json
from trainers.settings import TrainerSettings
from trainers.testbed import OwnEnv, Testbed

VERSION = 1


class RunConfig(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    algorithm: str
    preset: str
    settings: dict[str, Any]
    env_id: str | None  # None for a user's env that has no id
    env_settings: dict[str, Any]
    own_env: bool = False  # trained on an env object, which a resumed run must be given again

    @classmethod
    def create(
        cls, algorithm: str, preset: str | None, env: Any, options: Mapping[str, Any]
    ) -> Self:
        """From a preset and the options that override it: settings and env keywords, mixed."""
        trainer = trainer_named(algorithm)
        preset = preset or next(iter(trainer.presets))
        env = default_env(algorithm, preset) if env is None else env
        env = bare_id(env) if isinstance(env, str) else env
        settings, env_settings = split_options(algorithm, preset, env, options)
        checked = trainer.settings_class.from_dict(settings).to_dict()
        if not isinstance(env, str):
            return cls(algorithm, preset, checked, None, env_settings, own_env=True)
        if env in TASKS:
            world = TASKS[env].from_dict(env_settings)
            if world.disturbance and "disturbance" not in options and not world.can_move():
                world = dataclasses.replace(world, disturbance=None)
            env_settings = portable(moving_something(world))
        try:
            json.dumps(env_settings := plain(env_settings))
        except TypeError as error:
            raise ValueError(
                f"a run stores its env's keywords ({error}): give a function that makes the env"
            ) from None
        return cls(algorithm, preset, checked, env, env_settings)

    @classmethod
    def load(cls, path: Path) -> Self:
        with reading(path):
            config = read_json(path, "run", VERSION, cls)
            check_stored_env(config.env_id, config.env_settings)
            if config.own_env != (config.env_id is None):
                raise ValueError("it must have an env_id, or else own_env")
            return config._completed()

    def _completed(self) -> Self:
        """With the settings that were added since it was stored, whose defaults change nothing."""
        keywords = self.env_settings
        if self.env_id in TASKS:
            keywords = upgrade_keywords(keywords, TASKS[self.env_id].radius)
            keywords = TASKS[self.env_id]().to_dict() | keywords
        elif self.own_env and "sensor_model" in keywords:  # a wrapped Khepera
            keywords = Khepera().to_dict() | keywords
        settings = self.trainer_settings().to_dict()
        return msgspec.structs.replace(self, settings=settings, env_settings=keywords)

    def save(self, path: Path) -> None:
        write_json(path, "run", VERSION, msgspec.structs.asdict(self))

    def trainer_settings(self) -> TrainerSettings:
        settings: TrainerSettings = trainer_named(self.algorithm).settings_class.from_dict(
            self.settings
        )
        return settings

    def with_generations(self, generations: int) -> Self:
        longer = dataclasses.replace(self.trainer_settings(), generations=generations)
        return msgspec.structs.replace(self, settings=longer.to_dict())


def default_env(algorithm: str, preset: str) -> str:
    trainer = trainer_named(algorithm)
    return trainer.preset_envs.get(preset, trainer.env_id)


def split_options(
    algorithm: str, preset: str, env: str | OwnEnv, options: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A preset's values under the given ones, as (the trainer's settings, the env's keywords)."""
    trainer = trainer_named(algorithm)
    if preset not in trainer.presets:
        raise ValueError(unknown_name("preset", preset, list(trainer.presets)))
    names = [field.name for field in dataclasses.fields(trainer.settings_class)]
    keywords = {name: value for name, value in options.items() if name not in names}
    if not isinstance(env, str) or env in TASKS:
        fields = dataclasses.fields(TASKS[env]) if isinstance(env, str) else ()
        known = names + [field.name for field in fields]
        for name in sorted(keywords.keys() - set(known)):
            if not isinstance(env, str) and any(name in vars(c()) for c in TASKS.values()):
                raise ValueError(f"{name} is an env's keyword: give it when you make your env")
            raise ValueError(unknown_name("setting", name, known))
    values = _preset_on(trainer, preset, env, keywords) | dict(options)
    settings = {name: values.pop(name) for name in names if name in values}
    return settings, values


def _preset_on(
    trainer: type[Trainer], preset: str, env: str | OwnEnv, keywords: Mapping[str, Any]
) -> dict[str, Any]:
    """A preset holds wherever the trainer's task is, even under a user's wrappers."""
    task, values = TASKS[trainer.env_id].family, trainer.presets[preset]
    if isinstance(env, str) and env in TASKS:
        return values if TASKS[env].family == task else trainer.presets_elsewhere[preset]
    with contextlib.closing(Testbed(env, keywords, None, threads=1)) as testbed:
        if testbed.config is None or testbed.config.family != task:
            return trainer.presets_elsewhere[preset]
        # Of an env's keywords, only the disturbance can be changed once it has been made.
        left_out = vars(testbed.config).keys() - {"disturbance"}
        left_out |= trainer.unfit_for(testbed)
    return {name: value for name, value in values.items() if name not in left_out}


def portable(config: Task) -> dict[str, Any]:
    """An env's keywords as JSON data that needs no other file."""
    if not all(map(config.is_built_in, config.maps)):
        maps = [
            each if config.is_built_in(each) and config.scale is None else config.read_map(each)
            for each in config.maps
        ]
        config = dataclasses.replace(config, map=maps if len(maps) > 1 else maps[0], scale=None)
    return config.to_dict()


def check_stored_env(env_id: str | None, env_settings: Mapping[str, Any]) -> None:
    """Raise unless these could have come from `portable`. Other people's envs check their own."""
    if env_id is not None and not env_id.isprintable():
        raise ValueError(f"{env_id!r} is not the id of an env")
    if env_id in TASKS:
        config = TASKS[env_id].from_dict(env_settings)
        for source in config.maps:
            if not (config.is_built_in(source) or isinstance(source, Mapping)):
                raise ValueError("its map must be a built-in name, or a Map's JSON data")
            config.read_map(source)
