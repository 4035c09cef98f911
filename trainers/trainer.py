"""What a trainer is, and the register of trainers."""

import json
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar

import msgspec
import numpy as np

from gym_robust_nav import KHEPERA_V1
from gym_robust_nav.seeds import Purpose, derive_seeds
from gym_robust_nav.settings import Settings, setting, unregistered
from trainers.c_source import CSource
from trainers.env import TrainingEnv
from trainers.fitness import play_policy

Registered = TypeVar("Registered", bound=type["Trainer"])

# The package's own trainers are named by their places, so that each loads only when it is used.
TRAINERS: dict[str, "str | type[Trainer]"] = {
    "gp": "trainers.gp.trainer:GPTrainer",
    "gnp": "trainers.gnp.trainer:GNPTrainer",
    "cma": "trainers.cma.trainer:CMATrainer",
    "ppo": "trainers.ppo.trainer:PPOTrainer",
}


@dataclass(frozen=True, kw_only=True)
class TrainerSettings(Settings):
    seed: int = setting(0, "The seed of the run.", 0, 2**63 - 1)
    generations: int = setting(200, "How many generations are scored.", 1, 10_000_000)
    max_episode_steps: int | None = setting(
        None, "The most steps in an episode. By default, the env's own limit.", 1, 1_000_000
    )


class Individual:
    """What a trainer makes. The defaults suit a dataclass of plain data and NumPy arrays."""

    def policy(self, learning: bool = True, exploring: bool | None = None) -> Any:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        data: dict[str, Any] = msgspec.to_builtins(self, enc_hook=_array_to_data)
        return data

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return msgspec.convert(data, cls, dec_hook=_array_from_data)

    def text(self) -> str:
        return "\n".join(f"{name}: {json.dumps(data)}" for name, data in self.to_dict().items())

    def graphviz(self) -> str:
        raise ValueError("this kind of controller has no graph")

    def c_source(self, learning: bool = True, exploring: bool | None = None) -> CSource:
        """C that acts as `policy(learning, exploring)` does."""
        raise ValueError(f"{type(self).__name__} has no method c_source, so it cannot become C")

    def onnx_model(self, exploring: bool | None = None) -> Any:
        raise ValueError("only a neural network can become ONNX: give --to c")


class Trainer:
    """A run makes one, calls `step` for each generation, and now and then asks for a `champion`."""

    name: ClassVar[str]
    individual_class: ClassVar[type[Individual]]
    settings_class: ClassVar[type[TrainerSettings]] = TrainerSettings
    state_names: tuple[str, ...] = ()  # These attributes outlast a generation.
    # The first preset is the default.
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {"default": {}}
    env_id: ClassVar[str] = KHEPERA_V1  # It trains on this env by default.
    preset_envs: ClassVar[Mapping[str, str]] = {}  # These presets have another default.
    held_out_episodes: ClassVar[int] = 100

    def __init__(self, settings: Any, env: TrainingEnv) -> None:
        self.settings, self.env = settings, env

    def step(self, generation: int, generator: np.random.Generator) -> Mapping[str, float]:
        """Do one generation, and return its metrics. All chance must come from `generator`."""
        raise NotImplementedError

    def champion(self) -> Individual:
        raise NotImplementedError

    def held_out(self, champion: Any) -> dict[str, float]:
        """Scores on episodes that play no part in training or in choosing the champion."""
        seeds = derive_seeds(Purpose.HELD_OUT, self.held_out_episodes, self.settings.seed)
        envs = self.env.vector_env(len(seeds), Purpose.HELD_OUT)
        episodes = play_policy(envs, champion.policy(), seeds, self.env.step_limit)
        scores = {"return": float(episodes["score"].mean())}
        if self.env.task and self.env.task.has_target:
            scores["success_rate"] = float(episodes["success"].mean())
        return scores

    def state(self) -> dict[str, Any]:
        """All that a checkpoint must hold, by name. Each value is an array or JSON data."""
        return {name: getattr(self, name) for name in self.state_names}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Take a stored state. Raise a `ValueError` unless it is safe to run."""
        if state.keys() != set(self.state_names):
            raise ValueError(f"it holds {sorted(state)}, not {sorted(self.state_names)}")
        for name, stored in state.items():
            own = getattr(self, name, None)
            layout = getattr(stored, "shape", None), getattr(stored, "dtype", None)
            if isinstance(own, np.ndarray) and layout != (own.shape, own.dtype):
                raise ValueError(f"its array {name} does not match the run's settings")
            setattr(self, name, stored)

    @classmethod
    def preset(cls, name: str, env: TrainingEnv) -> Mapping[str, Any]:
        """A preset's settings and env keywords, as they are for this env."""
        return cls.presets[name]


def register_trainer(trainer: Registered) -> Registered:
    """A decorator that makes a trainer known by its `name`, in functions, files and commands."""
    name = vars(trainer).get("name")
    if not isinstance(name, str) or not name.replace("-", "_").isidentifier():
        raise ValueError(f'{trainer.__name__} needs a name of its own, such as name = "my-es"')
    for part in "individual_class", "step", "champion":
        if getattr(trainer, part, None) is getattr(Trainer, part, None):
            raise ValueError(f"{trainer.__name__} needs its own {part}")
    if name in TRAINERS and (owner := trainer_named(name).__module__) != trainer.__module__:
        raise ValueError(f"the algorithm {name!r} is taken by {owner}")
    TRAINERS[name] = trainer
    return trainer


def trainer_named(algorithm: str) -> type[Trainer]:
    if algorithm not in TRAINERS:
        raise ValueError(unregistered("algorithm", algorithm, list(TRAINERS)))
    found = TRAINERS[algorithm]
    return pkgutil.resolve_name(found) if isinstance(found, str) else found


def _array_to_data(array: np.ndarray[Any, Any] | np.generic) -> Any:
    if isinstance(array, np.generic):
        return array.item()
    return {"dtype": array.dtype.name, "values": array.tolist()}


def _array_from_data(_: type, data: Any) -> Any:
    try:
        if np.dtype(data["dtype"]).kind in "biuf":
            return np.array(data["values"], data["dtype"])
    except (KeyError, OverflowError):
        pass
    raise ValueError("expected the dtype and the values of an array of numbers")
