"""The keywords of the two environments, and what follows from them."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from gymnasium import spaces

from gym_robust_nav import KHEPERA, KHEPERA_V1, NAVIGATION
from gym_robust_nav.faults import read_faults
from gym_robust_nav.jit import Array
from gym_robust_nav.settings import Settings, setting
from gym_robust_nav.sim import khepera, navigation
from gym_robust_nav.sim.patches import SKIN

MAX_SIZE = 1_000_000
_SPARE = 0.5  # more than float32 rounds off in the largest arena
Place = tuple[float, ...]  # (x, y), or (x, y, heading)

_MAP_HELP = "A built-in map's name, a path, a Map, or a Map's JSON data."
_FLOOR_HELP = "Readings are whole counts, over a real sensor's noise floor."
_REVERSING_HELP = "Reversing costs its full speed, in range of a wall or not."
_SENSOR_MODELS = {"simulator": (25.0, 50.0), "measured": (22.0, 44.0)}  # (near, far) in mm


@dataclass(frozen=True, kw_only=True)
class WorldConfig(Settings):
    """The keywords that both tasks share."""

    env_id: ClassVar[str]
    task: ClassVar[str]  # the versions of an env share it, and can run each other's policies
    versioned: ClassVar[tuple[str, ...]] = ()  # the keywords whose defaults differ between them
    radius: ClassVar[float]
    metres_per_unit: ClassVar[float | None]  # None where the units have no real size
    flag: ClassVar[str]  # the one key of `info`
    usual_disturbance: ClassVar[float]
    has_wheels: ClassVar[bool]
    action_dtype: ClassVar[np.dtype[Any]]

    map: Any = setting("field", _MAP_HELP)
    scale: float | None = setting(
        None,
        "Units a pixel or cell of an imported map. By default its real size, if the map and the "
        "task have one, and else a size at which the robot fits its corridors.",
        0.001,
        10_000,
    )
    size: tuple[float, float] | None = setting(
        None,
        'The width and height of the "field" map. By default, 60 x 40 robot diameters.',
        1,
        MAX_SIZE,
    )
    floor: Literal["one", "all"] = setting(
        "one",
        'Where random starts and targets lie: on "one" connected floor, or in "all" free space.',
    )
    coverage: float | None = setting(
        None,
        'The share of the floor under generated clutter. By default 0.2 on "field", else 0.',
        0,
        1,
    )
    gap: float | None = setting(
        None,
        "The least distance from clutter to any other solid. By default, 1.1 robot diameters.",
        0,
        MAX_SIZE,
    )
    layout: int | None = setting(
        0, "The seed of the clutter's places. None draws new ones for each episode.", 0, 2**63 - 1
    )
    disturbance: float | None = setting(
        None,
        "The share of the obstacles that each reset moves. By default 0.2 in navigation, and 0 on "
        "the Khepera or where nothing can move.",
        0,
        1,
    )
    displacement: float = setting(8.0, "How far a disturbed obstacle moves.", 0, MAX_SIZE)
    drift_every: int | None = setting(
        None, "Disturb the world again, cumulatively, every this many steps.", 1, 10**9
    )
    faults: Any = setting((), "Broken sensors and wheels: a list of faults.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep("faults", read_faults(self.faults))

    @property
    def reach(self) -> float:
        """How far from its centre the robot can touch or sense anything."""
        raise NotImplementedError

    @property
    def patch_blocks(self) -> int:
        """How many blocks of capsules the robot keeps a copy of."""
        return 0

    def rules(self, size: tuple[float, float]) -> Any:
        """What the task's kernels need, in an arena of this size."""
        raise NotImplementedError

    def observation_space(self) -> spaces.Box:
        raise NotImplementedError

    def action_space(self) -> spaces.Space[Any]:
        raise NotImplementedError

    def to_actions(self, given: Any) -> Array:
        """Actions that a cast to `action_dtype` leaves valid or invalid. Kernels check which."""
        raise NotImplementedError

    def action_rule(self) -> str:
        """What a valid action is, for error messages."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class NavigationConfig(WorldConfig):
    env_id = NAVIGATION
    task = "navigation"
    radius = navigation.RADIUS
    metres_per_unit = None
    flag = "is_success"
    usual_disturbance = 0.2
    has_wheels = False
    action_dtype = np.dtype(np.int64)

    observation: Literal["rays", "paper"] = setting(
        "rays", '"paper" is [bumped, nearer]; "rays" adds the target\'s place and five rays.'
    )
    start: Place | None = setting(None, "(x, y) or (x, y, heading). By default, the map's own.")
    target: tuple[float, float] | None = setting(None, "(x, y). By default, the map's own.")

    @property
    def reach(self) -> float:
        sight = navigation.SIGHT + 1 if self.observation == "rays" else 0  # from behind its aim
        return self.radius + sight + SKIN + _SPARE

    @property
    def patch_blocks(self) -> int:
        return 5 if self.observation == "rays" else 3

    def rules(self, size: tuple[float, float]) -> navigation.Rules:
        return navigation.Rules(self.observation == "rays", math.hypot(*size))

    def observation_space(self) -> spaces.Box:
        low = np.zeros(navigation.FIRST_RAY + len(navigation.RAY_TURNS), np.float32)
        low[[navigation.BEARING_COS, navigation.BEARING_SIN]] = -1
        low = low if self.observation == "rays" else low[: navigation.DISTANCE]
        return spaces.Box(low, np.ones_like(low))

    def action_space(self) -> spaces.Space[Any]:
        return spaces.Discrete(navigation.ACTIONS)

    def to_actions(self, given: Any) -> Array:
        actions = np.asarray(given)
        if actions.dtype.kind == "f":  # whole numbers pass; the rest become invalid
            actions = np.where(np.isin(actions, range(navigation.ACTIONS)), actions, -1)
        elif actions.dtype.kind not in "iub":
            raise ValueError("not a number")
        return actions

    def action_rule(self) -> str:
        return "a whole number from 0 to 3"


@dataclass(frozen=True, kw_only=True)
class KheperaConfig(WorldConfig):
    env_id = KHEPERA
    task = "khepera"
    versioned = ("noise_floor", "reversing_costs")
    radius = khepera.RADIUS
    metres_per_unit = 0.001
    flag = "bumped"
    usual_disturbance = 0.0
    has_wheels = True
    action_dtype = np.dtype(np.float32)

    map: Any = setting("blocks", _MAP_HELP)
    start: Literal["wall", "fixed", "anywhere"] | Place = setting(
        "wall",
        '"wall" is a random pose with a wall on the right, "fixed" the map\'s own start, and '
        '"anywhere" any free pose. Or give (x, y, heading).',
    )
    noise: float = setting(1.0, "Scales the noise on moves, turns and readings.", 0, 10)
    sensor_model: Literal["simulator", "measured"] = setting(
        "simulator", '"simulator" follows the Khepera Simulator; "measured" fits a real robot.'
    )
    sensor_range: tuple[float, float] = setting(
        (1.0, 1.0),
        "In each episode, each sensor's range is scaled by a factor drawn between these two.",
        0.1,
        2,
    )
    noise_floor: bool = setting(False, _FLOOR_HELP)
    reversing_costs: bool = setting(False, _REVERSING_HELP)

    @property
    def reach(self) -> float:
        return (
            khepera.SENSOR_RADIUS
            + _SENSOR_MODELS[self.sensor_model][1] * max(self.sensor_range)
            + 1
        )

    def rules(self, size: tuple[float, float]) -> khepera.Rules:
        return khepera.Rules(
            *_SENSOR_MODELS[self.sensor_model],
            self.noise,
            self.start != "anywhere",
            self.noise_floor,
            self.reversing_costs,
            min(self.sensor_range),
            max(self.sensor_range),
        )

    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, khepera.SENSORS.shape[1:], np.float32)

    def action_space(self) -> spaces.Space[Any]:
        return spaces.Box(-1, 1, (2,), np.float32)

    def to_actions(self, given: Any) -> Array:
        actions = np.asarray(given)
        if actions.dtype.kind not in "iubf":
            raise ValueError("not a number")
        if actions.dtype != np.float32:  # a finite speed must stay finite
            actions = np.where(np.isinf(actions), actions, actions.clip(-1.0, 1.0))
        return actions

    def action_rule(self) -> str:
        return "two finite wheel speeds"


@dataclass(frozen=True, kw_only=True)
class KheperaV1Config(KheperaConfig):
    env_id = KHEPERA_V1

    noise_floor: bool = setting(True, _FLOOR_HELP)
    reversing_costs: bool = setting(True, _REVERSING_HELP)


CONFIGS: dict[str, type[WorldConfig]] = {
    config.env_id: config for config in (NavigationConfig, KheperaConfig, KheperaV1Config)
}


def bare_id(env_id: str) -> str:
    """Gymnasium also knows the project's envs as "gym_robust_nav:ID"."""
    return env_id.removeprefix("gym_robust_nav:")
