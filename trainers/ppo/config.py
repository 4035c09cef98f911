"""PPO's settings and presets."""

from dataclasses import dataclass
from typing import Any

from gym_robust_nav import KHEPERA_V1, NAVIGATION
from gym_robust_nav.settings import setting
from gym_robust_nav.task import Task
from trainers.trainer import TrainerSettings

_MAX_ACTIONS = 1_048_576  # An update holds the features of all its actions in memory.


@dataclass(frozen=True, kw_only=True)
class PPOSettings(TrainerSettings):
    generations: int = setting(40, "How many times all the envs are reset.", 1, 10_000_000)
    updates: int | None = setting(
        None, "The updates in a generation. By default, enough for the longest episode.", 1, 10_000
    )
    envs: int = setting(
        512, "How many envs run side by side. A user's own env keeps its number.", 1, 16_384
    )
    rollout_steps: int = setting(32, "The actions in each env between two updates.", 2, 2_048)
    action_repeat: int = setting(
        1, "In training, each action is held for so many steps, which helps a slow robot.", 1, 100
    )
    hidden: tuple[int, ...] = setting((64, 64), "The units in each hidden layer.", 1, 1_024)
    memory: tuple[int, ...] = setting(
        (16,), "For each of these spans, in steps, it sees a running mean of its inputs.", 2, 10_000
    )
    inverse_ranges: bool = setting(
        False, "The network sees the inverse of each ray's range, so near things stand out."
    )
    stuck_after: int = setting(
        0, "Unless 0, a lidar's beam is filled in once it has repeated so many times.", 0, 10_000
    )
    batch_size: int = setting(2_048, "The most actions in a step of the optimiser.", 2, 1_000_000)
    epochs: int = setting(2, "How often an update goes through its actions.", 1, 100)
    learning_rate: float = setting(1e-3, "At the start. It falls evenly towards 0.", 1e-9, 1)
    discount: float = setting(0.99, "Gamma, for each action.", 0, 1)
    gae_lambda: float = setting(0.95, "Lambda, in generalised advantage estimation.", 0, 1)
    clip_range: float = setting(0.2, "How far an update may change an action's odds.", 0.001, 1)
    entropy_bonus: float = setting(0.0, "The weight of the entropy in the loss.", 0, 10)
    action_noise: float = setting(
        0.6, "The standard deviation of a continuous action at the start.", 0.001, 100
    )
    initial_action: tuple[float, ...] = setting(
        (), "The mean of a continuous action at the start. By default, zeros.", -1e6, 1e6
    )
    validation_episodes: int = setting(
        500, "Episodes on which networks are compared to pick the champion.", 1, 10_000
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.envs * self.rollout_steps > _MAX_ACTIONS:
            raise ValueError(f"envs x rollout_steps must be at most {_MAX_ACTIONS:,}")


_SETTINGS: dict[str, dict[str, Any]] = {
    "general": {"envs": 64, "batch_size": 256, "epochs": 4, "validation_episodes": 64},
    "jackal": {
        "generations": 80,
        "updates": 8,
        "envs": 1_024,
        "action_repeat": 2,
        "inverse_ranges": True,
        "stuck_after": 4,
        "epochs": 1,
        "learning_rate": 2e-3,
        "discount": 0.98,
        "gae_lambda": 0.92,
        "entropy_bonus": 0.005,
    },
    "turtlebot3": {
        "generations": 80,
        "action_repeat": 5,
        "memory": (30,),
        "inverse_ranges": True,
        "stuck_after": 20,
        "initial_action": (0.5, 0),  # From rest, it is as likely to learn to drive in reverse.
        "learning_rate": 2e-3,
        "entropy_bonus": 0.005,
    },
    "khepera": {"envs": 128, "batch_size": 1_024, "validation_episodes": 200},
    "navigation": {
        "updates": 64,
        "envs": 128,
        "batch_size": 1_024,
        "entropy_bonus": 0.03,
        "validation_episodes": 200,
    },
}
# With the env's own rewards, a robot learns to stand still before a dead end or a narrow gap.
_BOLD = {"progress_reward": 0.4, "contact_penalty": 5.0}
_KEYWORDS: dict[str, dict[str, Any]] = {
    "jackal": {"robot": "jackal", "map": "thicket", **_BOLD},
    "turtlebot3": {"people": 4, "target_distance": (2.0, 7.0), **_BOLD},
}
PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    **{name: settings | _KEYWORDS.get(name, {}) for name, settings in _SETTINGS.items()},
}
PRESET_ENVS = {"khepera": KHEPERA_V1, "navigation": NAVIGATION}


def default_for(task: Task | None) -> dict[str, Any]:
    """The settings of the preset that is named after a task's robot or family, or general ones."""
    names = getattr(task, "robot", None), task and task.family
    known = [name for name in names if isinstance(name, str) and name in _SETTINGS]
    if not known and task and task.family == "lidar":
        return _SETTINGS["jackal"]
    return _SETTINGS[known[0] if known else "general"]
