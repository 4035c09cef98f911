"""A task, a reward and a fault as a user would write them, each a copy of a built-in one.

They use only the names that docs/extending.md documents.
"""

import math
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from gym_robust_nav import rng
from gym_robust_nav.faults import SensorFault, register_fault
from gym_robust_nav.tasks import Body, Rays, Task, register_task, setting
from gym_robust_nav.tasks.khepera import Khepera

AHEAD = 9.5, 18, 24.5, 24.5, 18, 9.5, -23, -23
LEFT = 23, 17.5, 5.5, -5.5, -17.5, -23, -9.5, 9.5
f32 = np.float32


def wall_reward(params, robot, observation):
    speed = (robot.left_speed + robot.right_speed) / 20
    straightness = 1 - math.sqrt(abs(robot.right_speed - robot.left_speed) / 20)
    return speed * straightness if robot.by_wall and not robot.bumped else 0.0


def read(distance, gain):
    closeness = max((f32(50) - distance) * f32(1 / 25), f32(0))
    return f32(1) if distance <= f32(25) else min(closeness * closeness * gain, f32(1))


@register_task
class OwnKhepera(Task):
    env_id, family = "OwnKhepera-v0", "khepera"
    robot_fields = {"left_speed": float, "right_speed": float, "by_wall": bool}
    info_keys = ("bumped",)
    has_wheels = hops = True

    map: object = setting("blocks", "The map.")
    start_by_wall: bool = setting(True, "The built-in task's `begin` reads this.")

    begin = staticmethod(Khepera.begin)  # So the two play the same episodes.
    baselines = staticmethod(Khepera.baselines)
    reward = staticmethod(wall_reward)

    def body(self):
        return Body.disc(27.5)

    def rays(self):
        angles = np.radians([90, 45, 0, 0, -45, -90, 180, 180])
        return Rays(angles, 50.01, np.transpose([AHEAD, LEFT]))

    def observation_space(self):
        return spaces.Box(0, 1, (8,))

    def action_space(self):
        return spaces.Box(-1, 1, (2,))

    def places(self, arena):
        return None, None

    @staticmethod
    def steer(params, robot, action):
        robot.left_speed = left = action[0] * f32(10) * robot.left_gain
        robot.right_speed = right = action[1] * f32(10) * robot.right_gain
        chance = rng.draw(robot.key, 2 * robot.steps + 1)
        turn = (right - left) * 0.01 * (1 + 0.05 * (2 * rng.uniform(chance) - 1))
        s = turn * turn  # These series vectorise, as math.cos and math.sin do not.
        cos = 1 - s * (1 / 2 - s * (1 / 24 - s * (1 / 720 - s * (1 / 40320))))
        sin = turn * (1 - s * (1 / 6 - s * (1 / 120 - s * (1 / 5040 - s * (1 / 362880)))))
        robot.cos, robot.sin = cos * robot.cos - sin * robot.sin, cos * robot.sin + sin * robot.cos
        robot.advance = (left + right) * 0.25 * (1 + 0.1 * (2 * rng.second_uniform(chance) - 1))

    @staticmethod
    def observe(params, robot, scan, observation):
        chance, near_wall, too_near = rng.draw(robot.key, 2 * robot.steps), False, False
        for sensor in range(8):
            gain = f32(1) + (rng.byte(chance, sensor) * f32(1 / 127.5) - f32(1)) * f32(0.1)
            observation[sensor] = reading = read(scan.ranges[sensor], gain)
            too_near |= reading >= f32(1000 / 1023)
            near_wall |= read(scan.without_robots[sensor], gain) > f32(100 / 1023)
        robot.by_wall = near_wall and not too_near

    @staticmethod
    def info(params, robot):
        return (robot.bumped,)


@register_task
class OwnReward(Khepera):
    env_id = "OwnReward-v0"
    reward = staticmethod(wall_reward)


@register_fault
@dataclass(frozen=True)
class OwnNoise(SensorFault):
    kind = "own_noise"
    value: float = setting(0.1, "The standard deviation.")

    @staticmethod
    def effect(reading, fault, now):
        return reading + fault.value * rng.normal(now.key)
