"""The settings of CMA-ES, and its presets."""

from dataclasses import dataclass
from typing import Any

from gym_robust_nav.faults import read_faults
from gym_robust_nav.settings import setting
from trainers.khepera import RANGE_HELP
from trainers.neural.network import MAX_STUCK_STEPS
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
    memory: tuple[int, ...] = setting(
        (), "For each of these spans, in steps, it sees a running mean of its inputs.", 2, 10_000
    )
    stuck_after: int = setting(
        0,
        "A reading that is steady for so many steps counts as 0. 0 means never.",
        0,
        MAX_STUCK_STEPS,
    )
    stuck_tolerance: float = setting(
        0.0, "A steady reading varies by this at most. Above 0, it becomes its sensor's zero.", 0
    )
    mirror: bool = setting(False, "Make half of a Khepera's units mirror images of the others.")
    sigma: float = setting(0.5, "The spread of the first generation's weights.", 0.0001, 10)
    diagonal: bool = setting(
        False, "Learn only each weight's own variance. A large network needs this."
    )
    input_gain: float = setting(1.0, "Inputs are scaled to at most this size.", 0.001, 1_000)
    inverse_ranges: bool = setting(
        False, "The network sees each ray's reading x as 1 / (x + 0.1), so near things stand out."
    )
    sampling: bool = setting(False, "Draw a Discrete action from the softmax of the outputs.")
    accidents: Any = setting(
        (), "A list of faults. Three episodes in four have one of them, most often a costly one."
    )
    training_range: tuple[float, float] | None = setting(None, RANGE_HELP, 0.1, 2)
    wall_weight: float = setting(
        0.0, "Covering all of the Khepera's walls is worth so much reward a step.", 0, 1_000
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            self._keep("accidents", read_faults(self.accidents))
        except ValueError as error:
            raise ValueError(f"accidents: {error}") from None
        if self.accidents and self.episodes < 2:
            raise ValueError("with accidents, episodes must be 2 or more: the first is healthy")
        if self.mirror and self.units % 2:
            raise ValueError("with mirror, units must be even")


def _accident(kind: str, **fields: Any) -> dict[str, Any]:
    return {"kind": kind, "start": (0, 200), **fields}


# Each entry is as likely as the others, so the faults in the last one are rarer.
_KHEPERA_ACCIDENTS = (
    _accident("stuck", sensor="random", value=0),
    _accident("stuck", sensor="random", value=(0.5, 1)),
    _accident("noise", sensor="random", value=(0.05, 0.3)),
    _accident("bias", sensor="random", value=(0.1, 0.5)),
    {
        "kind": "one_of",
        "faults": [
            _accident("bias", sensor="all", value=(-0.1, 0.2)),
            _accident("bias", sensor="random", value=(-0.5, 0)),
            _accident("drift", sensor="random", value=(0.0003, 0.001)),
            _accident("burst", sensor="random", value=1),
            _accident("dropout", sensor="all", probability=(0, 0.3)),
            _accident("gain", sensor="all", value=(0.6, 1.5)),
            _accident("action_delay", steps=(1, 3)),
        ],
    },
)

# By a task's family. Any other env has the settings' own defaults.
ROBUST: dict[str, dict[str, Any]] = {
    "khepera": {
        "generations": 1_000,
        "population": 64,
        "starts": 4,
        "warm_up": 30,
        "units": 12,
        "memory": (5, 100),
        "stuck_after": 50,
        "stuck_tolerance": 0.015,  # This is just above the noise floor.
        "mirror": True,
        "diagonal": True,
        "input_gain": 4,
        "accidents": _KHEPERA_ACCIDENTS,
        "training_range": (0.8, 1.1),
        "wall_weight": 2.5,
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
