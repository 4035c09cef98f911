"""The settings of CMA-ES, and its presets."""

from dataclasses import dataclass
from typing import Any

from gym_robust_nav.settings import setting
from trainers.trainer import TrainerSettings


@dataclass(frozen=True, kw_only=True)
class CMASettings(TrainerSettings):
    population: int = setting(
        32, "How many networks a search samples in each generation.", 4, 10_000
    )
    episodes: int = setting(8, "How many episodes each network plays.", 1, 1_000)
    starts: int = setting(1, "How many separate searches begin.", 1, 100)
    warm_up: int = setting(
        50,
        "Half of them stop at this generation, half again at twice that, and so on.",
        1,
        10_000_000,
    )
    units: int = setting(8, "The size of the hidden layer.", 1, 256)
    recurrent: bool = setting(True, "Give the hidden layer its own last values, as a memory.")
    sigma: float = setting(0.5, "The spread of the first generation's weights.", 0.0001, 10)
    diagonal: bool = setting(
        False, "Learn only each weight's own variance. A large network needs this."
    )
    input_gain: float = setting(1.0, "Inputs are scaled to at most this size.", 0.001, 1_000)
    inverse_ranges: bool = setting(
        False, "The network sees each ray's reading x as 1 / (x + 0.1), so near things stand out."
    )
    sampling: bool = setting(False, "Draw a Discrete action from the softmax of the outputs.")
    accidents: bool = setting(
        False, "In all episodes but one, a sensor dies: most often one whose death costs much."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.accidents and self.episodes < 2:
            raise ValueError("with accidents, episodes must be 2 or more: the first is healthy")


# By a task's family. Any other env has the settings' own defaults.
ROBUST: dict[str, dict[str, Any]] = {
    "khepera": {
        "generations": 1_000,
        "starts": 8,
        "diagonal": True,
        "input_gain": 8,
        "accidents": True,
    },
    "navigation": {"generations": 100, "sampling": True, "input_gain": 3, "disturbance": 0.6},
    "lidar": {
        "generations": 400,
        "episodes": 16,
        "sigma": 0.1,
        "diagonal": True,
        "inverse_ranges": True,
    },
}
