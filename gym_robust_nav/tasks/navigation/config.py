"""The task of `RobustNav-v0`, and its keywords."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from gymnasium import spaces

from gym_robust_nav import NAVIGATION
from gym_robust_nav.geometry.rays import Rays
from gym_robust_nav.geometry.robots import Body, Pose
from gym_robust_nav.geometry.scene import Floor
from gym_robust_nav.maps import Map
from gym_robust_nav.maps.places import choose_ends
from gym_robust_nav.settings import setting
from gym_robust_nav.task import Place, Point, Task
from gym_robust_nav.tasks.navigation import step

_SENSES = ("bumped", "nearer", "distance", "bearing cos", "bearing sin")
_FRAMES_A_TURN = 7  # A turn in each frame would spin the robot three times a second.


@dataclass(frozen=True, kw_only=True)
class Navigation(Task):
    env_id = NAVIGATION
    family = "navigation"
    step_limit = 10_000
    robot_fields = step.ROBOT_FIELDS
    has_target = True
    target_radius = step.ARRIVAL
    first_ray = step.FIRST_RAY
    idle_action = step.WAIT
    usual_disturbance = 0.2
    hops = True
    test_episodes = 2_000
    usual_suites = ("disturbance", "drift", "layouts", "dead-sensors", "faults", "arenas")

    observation: Literal["rays", "paper"] = setting(
        "rays", '"paper" is [bumped, nearer]; "rays" adds the target\'s place and five rays.'
    )
    start: Literal["anywhere"] | Place | None = setting(
        None,
        '(x, y), (x, y, heading), or "anywhere" for a random pose. By default, the map\'s own.',
    )
    target: tuple[float, float] | None = setting(None, "(x, y). By default, the map's own.")

    begin = staticmethod(step.begin)
    steer = staticmethod(step.steer)
    after_move = staticmethod(step.after_move)
    observe = staticmethod(step.observe)
    reward = staticmethod(step.reward)

    def body(self) -> Body:
        return Body.disc(step.RADIUS)

    def rays(self) -> Rays | None:
        angles = np.multiply(step.RAY_TURNS, math.tau / step.HEADINGS)
        rays = Rays(angles, step.SIGHT, sweep_radius=step.RADIUS, dtype=np.float64)
        return rays if self.observation == "rays" else None

    def observation_space(self) -> spaces.Box:
        low = np.zeros(step.FIRST_RAY + len(step.RAY_TURNS), np.float32)
        low[[step.BEARING_COS, step.BEARING_SIN]] = -1
        low = low if self.observation == "rays" else low[: step.DISTANCE]
        return spaces.Box(low, np.ones_like(low))

    def action_space(self) -> spaces.Space[Any]:
        return spaces.Discrete(step.ACTIONS)

    def complete_map(self, arena: Map, floor: Floor) -> Map:
        start, target = arena.start, arena.target
        if start is None or target is None:
            place, target = choose_ends(arena, self.radius, floor, start and start[:2], target)
            start = start or (*place, 0.0)
        return dataclasses.replace(arena, start=start, target=target)

    def places(self, arena: Map) -> tuple[Pose | None, Point | None]:
        return None if self.start == "anywhere" else arena.start, arena.target

    def neighbour_blocks(self) -> int:
        return 5 if self.observation == "rays" else 3

    def sensor_name(self, index: int) -> str:
        return _SENSES[index] if index < len(_SENSES) else super().sensor_name(index)

    def legend(self) -> dict[str, str]:
        rays = {
            "observation[2]": "The distance to the target, over the map's diagonal.",
            "observation[3], observation[4]": "The cosine and the sine of the target's bearing, "
            "which is 0 ahead and positive to the left.",
            "observation[5 to 9]": f"How far the robot could move, over {step.SIGHT:g} units and "
            "at most 1, at 0, 22.5, -22.5, 45 and -45 degrees to the left of ahead.",
        }
        return {
            "observation[0]": "1 if the last move that was tried hit something, and else 0.",
            "observation[1]": "1 if that move brought the robot nearer to the target, and else 0.",
            **(rays if self.observation == "rays" else {}),
            "action[0]": "0 moves one unit ahead, 1 turns 22.5 degrees left, 2 turns as far right, "
            f"and 3 waits. The robot is {2 * step.RADIUS:g} units across.",
            "reward": f"The units gained towards the target, less {step.MOVE_COST:g} for a move.",
        }

    def drive(self, keys: Mapping[str, int]) -> int | None:
        for name, turn in ("left", step.LEFT), ("right", step.RIGHT):
            if name in keys and keys[name] % _FRAMES_A_TURN == 0:
                return turn
        return step.MOVE if "up" in keys else step.WAIT if "space" in keys else None

    def metrics(self, usual: list[Any]) -> list[Any]:
        from gym_robust_nav.tasks.navigation.metrics import METRICS

        return METRICS

    def suites(self, usual: dict[str, Any]) -> dict[str, Any]:
        from gym_robust_nav.tasks.navigation.suites import SUITES

        return usual | SUITES

    @staticmethod
    def baselines() -> list[type]:
        from gym_robust_nav.tasks.navigation.baseline import ScriptedNavigator

        return [ScriptedNavigator]
