"""What the generation loop asks of a trainer, and the list of trainers."""

from typing import Any, ClassVar, Protocol, Self

import numpy as np

from gym_robust_nav._native import Array
from gym_robust_nav.settings import unknown_name
from trainers.gnp.trainer import GNPTrainer
from trainers.gp.trainer import GPTrainer
from trainers.testbed import Testbed
from trainers.trials.protocol import Trials


class Controller(Protocol):
    """One evolved individual."""

    def policy(self, learning: bool = True, exploring: bool | None = None) -> Any: ...
    def text(self) -> str: ...
    def graphviz(self) -> str: ...
    def to_dict(self) -> dict[str, Any]: ...
    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self: ...


class Trainer(Protocol):
    """A population is one array. A trainer keeps nothing else that could change a result."""

    settings_class: ClassVar[Any]
    controller_class: ClassVar[Any]
    presets: ClassVar[dict[str, dict[str, Any]]]  # env keywords and settings; the first is default
    presets_elsewhere: ClassVar[dict[str, dict[str, Any]]]  # their settings on any other task
    env_id: ClassVar[str]  # the env that it trains on by default
    preset_envs: ClassVar[dict[str, str]]  # for the presets that have another default
    training: Trials

    @staticmethod
    def unfit_for(testbed: Testbed) -> set[str]:
        """The settings that presets leave out on a user's own env of the trainer's task."""

    def __init__(self, settings: Any, testbed: Testbed) -> None: ...
    def first_population(self, generator: np.random.Generator) -> Array: ...
    def breed(self, ranked: Array, generation: int, generator: np.random.Generator) -> Array: ...
    def rank(self, population: Array, generation: int, /) -> tuple[Array, dict[str, float]]:
        """The population with the best first, and the generation's metrics."""

    def champion(self, ranked: Array) -> Controller: ...
    def held_out(self, champion: Any, /) -> dict[str, float]:
        """Scores on episodes that play no part in training or in choosing the champion."""

    def check(self, population: Array, /) -> None:
        """Raise unless a stored population is safe to run."""


TRAINERS: dict[str, type[Trainer]] = {"gp": GPTrainer, "gnp": GNPTrainer}


def trainer_named(algorithm: str) -> type[Trainer]:
    if algorithm not in TRAINERS:
        raise ValueError(unknown_name("algorithm", algorithm, list(TRAINERS)))
    return TRAINERS[algorithm]
