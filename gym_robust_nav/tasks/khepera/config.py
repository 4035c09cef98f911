"""The tasks of `KheperaWallFollow-v0` and `-v1`, and their keywords."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from gym_robust_nav import KHEPERA, KHEPERA_V1
from gym_robust_nav.geometry.rays import Rays
from gym_robust_nav.geometry.robots import Body, Pose
from gym_robust_nav.geometry.scene import HOME, Floor, build_variants
from gym_robust_nav.geometry.world import World
from gym_robust_nav.maps import Map
from gym_robust_nav.maps.places import open_places
from gym_robust_nav.settings import setting
from gym_robust_nav.task import MAP_HELP, Place, Point, Task
from gym_robust_nav.tasks.khepera import step

_FLOOR_HELP = "Readings are whole counts, over a real sensor's noise floor."
_REVERSING_HELP = "Reversing costs its full speed, in range of a wall or not."
# A sensor saturates within the first distance, and reads 0 beyond the second.
_SENSOR_MODELS = {"simulator": (25.0, 50.0), "measured": (22.0, 44.0)}
_FIXED_STARTS_TRIED = 64


@dataclass(frozen=True, kw_only=True)
class Khepera(Task):
    env_id = KHEPERA
    family = "khepera"
    versioned = ("noise_floor", "reversing_costs")
    robot_fields = step.ROBOT_FIELDS
    info_keys = ("bumped",)
    has_wheels = True
    metres_per_unit = 0.001
    hops = True
    usual_suites = ("dead-sensors", "faults", "arenas", "sensor-model")

    map: Any = setting("blocks", MAP_HELP)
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

    begin = staticmethod(step.begin)
    steer = staticmethod(step.steer)
    observe = staticmethod(step.observe)
    reward = staticmethod(step.reward)
    info = staticmethod(step.info)

    def body(self) -> Body:
        return Body.disc(step.RADIUS)

    def rays(self) -> Rays:
        farthest = _SENSOR_MODELS[self.sensor_model][1] * max(self.sensor_range)
        return Rays(step.SENSOR_ANGLES, farthest + 0.01, step.SENSOR_PLACES)

    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (step.SENSORS,), np.float32)

    def action_space(self) -> spaces.Space[Any]:
        return spaces.Box(-1, 1, (2,), np.float32)

    def derived(self) -> dict[str, Any]:
        near, far = _SENSOR_MODELS[self.sensor_model]
        shortest, longest = sorted(self.sensor_range)
        numbers = {"near": near, "far": far, "slope": 1 / (far - near), "shortest": shortest}
        numbers |= {"spread": longest - shortest, "gain_noise": step.READING_NOISE * self.noise}
        singles = {name: np.float32(number) for name, number in numbers.items()}
        scales_ranges = self.sensor_range != (1, 1)
        return singles | {"start_by_wall": self.start != "anywhere", "scales_ranges": scales_ranges}

    def complete_map(self, arena: Map, floor: Floor) -> Map:
        if arena.start is None and self.start == "fixed":
            return dataclasses.replace(arena, start=_choose_wall_start(arena, floor))
        return arena

    def places(self, arena: Map) -> tuple[Pose | None, Point | None]:
        return None if self.start in ("wall", "anywhere") else arena.start, None

    def legend(self) -> dict[str, str]:
        near, far = _SENSOR_MODELS[self.sensor_model]
        angles = ", ".join(f"{angle:.0f}" for angle in np.degrees(step.SENSOR_ANGLES))
        return {
            "observation[0 to 7]": "The infrared counts over 1023. They are 1 for a wall within "
            f"{near:g} mm, and fall to 0 at {far:g} mm. The sensors point {angles} degrees to the "
            "left of ahead. Sensor 6 is at the back on the right, and 7 on the left.",
            "action[0], action[1]": "The left and the right wheel's speeds, from -1 to 1. Both at "
            "1 move the robot 5 mm a step, and -1 and 1 turn it 0.2 rad to the left.",
            "reward": "(action[0] + action[1]) / 2 x (1 - sqrt(|action[1] - action[0]| / 2)), "
            "while some count is above 100, none is 1000 or more, and nothing is hit, and else 0."
            + " Reversing always earns (action[0] + action[1]) / 2."
            * self.reversing_costs,
        }

    def drive(self, keys: Mapping[str, int]) -> Any:
        if keys.keys().isdisjoint(["up", "down", "left", "right", "space"]):
            return None
        ahead, left = ("up" in keys) - ("down" in keys), ("left" in keys) - ("right" in keys)
        return np.clip([ahead - 0.35 * left, ahead + 0.35 * left], -1, 1)

    def metrics(self, usual: list[Any]) -> list[Any]:
        from gym_robust_nav.tasks.khepera.metrics import METRICS

        return METRICS

    def suites(self, usual: dict[str, Any]) -> dict[str, Any]:
        from gym_robust_nav.tasks.khepera.suites import SUITES

        return usual | SUITES

    @staticmethod
    def baselines() -> list[type]:
        from gym_robust_nav.tasks.khepera.baseline import ScriptedWallFollower

        return [ScriptedWallFollower]


@dataclass(frozen=True, kw_only=True)
class KheperaV1(Khepera):
    env_id = KHEPERA_V1

    noise_floor: bool = setting(True, _FLOOR_HELP)
    reversing_costs: bool = setting(True, _REVERSING_HELP)


def _choose_wall_start(arena: Map, floor: Floor) -> Pose:
    """A pose beside a wall, in the largest region if one is found there."""
    scene = arena.scene(step.RADIUS, 3 * step.RADIUS, floor=floor)
    world, poses = World(scene, build_variants(scene, 0), HOME), []
    places = open_places(*world)
    for key in np.arange(_FIXED_STARTS_TRIED, dtype=np.uint64):
        poses.append(step.random_start(world, True, key))
        if math.isnan(poses[-1][0]):
            raise ValueError("the map has no start, and no room for one beside a wall")
        if np.square(places - poses[-1][:2]).sum(axis=1).min() < step.RADIUS**2:
            return poses[-1]
    return poses[0]
