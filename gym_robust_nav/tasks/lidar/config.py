"""The task of `LidarNav-v0`, and its keywords."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from gym_robust_nav import LIDAR, rng
from gym_robust_nav._native import Array, Record
from gym_robust_nav.geometry.rays import Rays
from gym_robust_nav.geometry.robots import Body
from gym_robust_nav.geometry.scene import Floor
from gym_robust_nav.geometry.world import World
from gym_robust_nav.maps import Map
from gym_robust_nav.settings import setting
from gym_robust_nav.task import Params, Place, Task
from gym_robust_nav.tasks.lidar import step, worlds
from gym_robust_nav.tasks.lidar.floor import check_floor
from gym_robust_nav.tasks.lidar.people import NUMBERS, add_people, walk
from gym_robust_nav.tasks.lidar.robots import Robot, read_robot

if TYPE_CHECKING:
    from gym_robust_nav.maps.canvas import Canvas

_OTHER_NAMES = ("distance", "bearing cos", "bearing sin", "speed", "turn rate")
_WIDEST_IN_THICKET = 1.0
_LONGEST_STEP = 100.0


def _generate(params: Params, world: World, memory: Array, key: rng.Key) -> bool:
    if params.world == worlds.ROOMS:
        worlds.add_rooms(world, rng.draw(key, 0))
    if params.world == worlds.THICKET and not worlds.add_thicket(world, rng.draw(key, 0)):
        return False
    return add_people(params, world, memory, rng.draw(key, 1))


@dataclass(frozen=True, kw_only=True)
class LidarNav(Task):
    env_id = LIDAR
    family = "lidar"
    robot_fields = step.ROBOT_FIELDS
    info_keys = ("is_success", "collided")
    has_target = True
    has_wheels = True
    metres_per_unit = 1.0
    uses_frame = True
    usual_suites = ("people", "clutter", "lidar-faults", "delay", "slip")

    map: Any = setting(
        "rooms",
        '"rooms" or "thicket" for a new world in each episode. Or a path, a Map, its JSON data, or '
        "a list of those to draw from.",
    )
    displacement: float = setting(0.1, "How far a disturbed obstacle moves.", 0, 1_000)
    robot: Any = setting("turtlebot3", '"turtlebot3", "jackal", or a dict that describes a robot.')
    beams: int = setting(64, "How many ranges the lidar gives.", 1, 2_048)
    fov: float | None = setting(
        None, "The field of view in radians. By default, the robot's.", 0.01, 6.2832
    )
    max_range: float | None = setting(
        None, "The longest range. By default, the robot's.", 0.05, 100
    )
    dt: float = setting(0.1, "The seconds in a step.", 0.001, 10)
    start: Place | None = setting(
        None, "(x, y) or (x, y, heading). By default the map's own, or a random one."
    )
    target: tuple[float, float] | None = setting(
        None, "(x, y). By default the map's own, or a random one."
    )
    target_distance: tuple[float, float] = setting(
        (1.0, 5.0),
        "A random start and target are between these distances apart, except in a thicket.",
        0.01,
        10_000,
    )
    target_radius: float = setting(
        0.25, "A robot whose centre comes so near has arrived.", 0.001, 100
    )
    people: int = setting(0, "How many people walk about.", 0, 256)
    progress_reward: float = setting(1.0, "For each metre gained towards the target.", 0, 1_000_000)
    arrival_reward: float = setting(10.0, "For arriving.", 0, 1_000_000)
    contact_penalty: float = setting(10.0, "For touching anything.", 0, 1_000_000)
    time_penalty: float = setting(0.05, "For each second.", 0, 1_000_000)

    generate = staticmethod(_generate)
    begin = staticmethod(step.begin)
    steer = staticmethod(step.steer)
    after_move = staticmethod(step.after_move)
    animate = staticmethod(walk)
    observe = staticmethod(step.observe)
    reward = staticmethod(step.reward)
    info = staticmethod(step.info)

    def __post_init__(self) -> None:
        super().__post_init__()
        model, (least, most) = self.model, self.target_distance
        if model.min_range >= model.max_range:
            raise ValueError(
                f"max_range must be above the robot's min_range, {model.min_range:g} m"
            )
        if model.max_speed * self.dt > _LONGEST_STEP:
            raise ValueError(f"max_speed x dt must be at most {_LONGEST_STEP:g} m")
        if least > most or most <= self.target_radius:
            raise ValueError(
                f"target_distance must be (least, most), and reach past target_radius, "
                f"not {(least, most)}"
            )
        if len(self.maps) > 1 and any(map(_is_generated, self.maps)):
            raise ValueError(
                '"rooms" and "thicket" cannot be in a list: each has many worlds already'
            )
        if self._world and (self.scale or self.size or self.coverage):
            raise ValueError(f"scale, size and coverage do not apply to the map {self.map!r}")
        if self._world == worlds.THICKET and 2 * self.radius > _WIDEST_IN_THICKET:
            raise ValueError(
                f"the robot, {2 * self.radius:.3g} m across, is too wide for a thicket's gaps: "
                f"the most is {_WIDEST_IN_THICKET:g} m"
            )

    @property
    def model(self) -> Robot:
        """The robot, with the lidar's keywords applied."""
        robot = read_robot(self.robot)
        given = {name: value for name in ("fov", "max_range") if (value := getattr(self, name))}
        return dataclasses.replace(robot, **given) if given else robot

    @property
    def angles(self) -> Any:
        """Of the beams, from right to left."""
        fov = self.model.fov
        if fov > math.tau - 1e-3:
            return np.linspace(-math.pi, math.pi, self.beams, endpoint=False)
        return np.linspace(-fov / 2, fov / 2, self.beams) if self.beams > 1 else np.zeros(1)

    def body(self) -> Body:
        return self.model.body

    def rays(self) -> Rays:
        return Rays(self.angles, self.model.max_range, (self.model.lidar_offset, 0.0))

    def observation_space(self) -> spaces.Box:
        low = np.zeros(self.beams + step.OTHER_VALUES, np.float32)
        low[self.beams + step.BEARING_COS :] = -1
        return spaces.Box(low, np.ones_like(low))

    def action_space(self) -> spaces.Space[Any]:
        return spaces.Box(-1, 1, (2,), np.float32)

    def derived(self) -> dict[str, Any]:
        model = self.model
        least, most = self.target_distance
        return {
            "world": self._world,
            "drifts": bool(self.drift_every),
            "target_distance": (max(least, 1.01 * self.target_radius), most),
            "max_speed": model.max_speed,
            "max_turn_rate": model.max_turn_rate,
            "speed_change": model.acceleration * self.dt,
            "turn_change": model.turn_acceleration * self.dt,
            "track": model.track or model.width or 2 * self.radius,
            "nearest": np.float32(model.min_range),
            "farthest": np.float32(model.max_range),
            "lidar_noise": model.lidar_noise,
        }

    def read_map(self, source: Any) -> Map:
        if _is_generated(source):
            return worlds.bare_map(self._world, self.radius)
        arena = super().read_map(source)
        if self.disturbance or self.drift_every or self.coverage_of(source):
            return arena
        # Walls are quicker to scan than obstacles, and the floor then proves each way.
        return dataclasses.replace(arena, walls=[*arena.walls, *arena.obstacles], obstacles=())

    def is_built_in(self, source: Any) -> bool:
        return _is_generated(source) or super().is_built_in(source)

    def complete_map(self, arena: Map, floor: Floor) -> Map:
        if self._world == worlds.THICKET:
            worlds.check_thicket_ends(arena)
        elif not (self._world or (arena.start and arena.target)):
            check_floor(arena, floor, self.radius, self.target_distance[0])
        return arena

    def room_for_shapes(self) -> tuple[int, int]:
        return worlds.MOST_SHAPES[self._world] + self.people, NUMBERS * self.people

    def why_generate_fails(self) -> str | None:
        causes = [f"there is no room for {self.people} people"] * bool(self.people)
        if self._world:
            causes.append(f"the robot, {2 * self.radius:.3g} m across, never fits at a given place")
        return ", or ".join(causes) or None

    def gap_reach(self) -> float:
        """People and furniture are placed by their gaps, and may be larger than the robot."""
        return max(super().gap_reach(), 1.5 if self._world == worlds.ROOMS else 0.8)

    def sensors(self) -> range:
        return range(self.beams)

    def sensor_name(self, index: int) -> str:
        return f"beam {index}" if index < self.beams else _OTHER_NAMES[index - self.beams]

    def draw(self, canvas: "Canvas", world: World, robots: list[Record]) -> None:
        from gym_robust_nav.tasks.lidar.drawing import draw_people

        draw_people(canvas, world)

    def legend(self) -> dict[str, str]:
        model, angles, beams = self.model, self.angles, self.beams
        spacing = (angles[-1] - angles[0]) / max(beams - 1, 1)
        speed, turn = f"{model.max_speed:g} m/s", f"{model.max_turn_rate:g} rad/s"
        return {
            "step": f"It lasts {self.dt:g} s. Angles are 0 ahead, and positive to the left.",
            f"observation[0 to {beams - 1}]": f"The ranges, clipped to between {model.min_range:g} "
            f"and {model.max_range:g} m, over {model.max_range:g} m. A beam that meets nothing "
            f"reads 1. Beam i points at {angles[0]:.6f} + {spacing:.6f} i rad, from "
            f"{model.lidar_offset:g} m ahead of the robot's centre.",
            f"observation[{beams}]": "The distance from the robot's centre to the target, over "
            f"{step.FARTHEST:g} m, and at most 1.",
            f"observation[{beams + 1}], observation[{beams + 2}]": "The cosine and the sine of the "
            "target's bearing.",
            f"observation[{beams + 3}]": f"The forward speed by odometry, over {speed}.",
            f"observation[{beams + 4}]": f"The turn rate by odometry, over {turn}.",
            "action[0]": f"The forward speed to command, from -1 to 1. Multiply it by {speed}.",
            "action[1]": f"The turn rate to command, from -1 to 1. Multiply it by {turn}.",
            "reward": f"{self.progress_reward:g} a metre gained towards the target, and "
            f"{self.arrival_reward:g} for coming within {self.target_radius:g} m of it, less "
            f"{self.contact_penalty:g} for a contact and {self.time_penalty:g} a second.",
        }

    def render_fps(self) -> float:
        return 1 / self.dt

    def drive(self, keys: Mapping[str, int]) -> Any:
        if keys.keys().isdisjoint(["up", "down", "left", "right", "space"]):
            return None
        return np.array(
            [("up" in keys) - ("down" in keys), ("left" in keys) - ("right" in keys)]
        ) / (1, 2)

    def metrics(self, usual: list[Any]) -> list[Any]:
        from gym_robust_nav.tasks.lidar.metrics import METRICS

        return METRICS

    def suites(self, usual: dict[str, Any]) -> dict[str, Any]:
        from gym_robust_nav.tasks.lidar.suites import SUITES

        return usual | SUITES

    @staticmethod
    def baselines() -> list[type]:
        from gym_robust_nav.tasks.lidar.baseline import ScriptedDriver

        return [ScriptedDriver]

    @property
    def _world(self) -> int:
        return worlds.WORLDS[self.maps[0]] if _is_generated(self.maps[0]) else worlds.GIVEN


def _is_generated(source: Any) -> bool:
    return isinstance(source, str) and source in worlds.WORLDS
