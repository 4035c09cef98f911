"""A task of your own: a cart with 16 rays must reach a target before its battery is flat.

Train it: robust-nav --import examples/own_task.py train gnp --env Delivery-v0
"""

import math

import gymnasium as gym
import numpy as np

from gym_robust_nav import evaluate, rng
from gym_robust_nav.robustness import Metric
from gym_robust_nav.tasks import Body, Rays, Task, free_place, register_task, set_heading, setting

RAYS, SIGHT = 16, 80.0
ARRIVAL = 15.0
TRACK = 8.0  # This is the distance between the wheels.


def distance_to_target(robot):
    return math.hypot(robot.target_x - robot.x, robot.target_y - robot.y)


@register_task
class Delivery(Task):
    env_id = "Delivery-v0"
    step_limit = 500
    has_target = has_wheels = True
    target_radius = ARRIVAL
    robot_fields = {"charge": float, "distance": float, "progress": float}

    # These become keywords of the env, options of the commands, and attributes of `params`.
    speed: float = setting(3.0, "How far a wheel rolls in a step.", 0, 10)
    battery: float = setting(1200.0, "How far the cart can go on one charge.", 1, 10_000)

    def body(self):
        return Body.rectangle(length=12, width=TRACK)

    def rays(self):
        return Rays(np.linspace(-math.pi / 2, math.pi / 2, RAYS), SIGHT)

    def observation_space(self):
        """The rays' lengths, the direction of the target (ahead, left), and the charge."""
        return gym.spaces.Box(np.float32([0] * RAYS + [-1, -1, 0]), 1)

    def action_space(self):
        return gym.spaces.Box(-1, 1, (2,))

    def sensors(self):
        return range(RAYS)

    def places(self, arena):
        return None, None  # `begin` draws both the start and the target.

    def metrics(self, usual):
        return [*usual, Metric("charge", lambda batch: batch.each("charge"), style=".0%")]

    @staticmethod
    def begin(params, robot, world, key):
        if math.isnan(robot.x):
            robot.x, robot.y = free_place(world, rng.draw(key, 0))
            set_heading(robot, math.tau * rng.uniform(rng.draw(key, 1)))
        if math.isnan(robot.target_x):
            robot.target_x, robot.target_y = free_place(world, rng.draw(key, 2))
        robot.charge, robot.distance = 1.0, distance_to_target(robot)
        return not math.isnan(robot.distance)

    @staticmethod
    def steer(params, robot, action):
        left = params.speed * action[0] * robot.left_gain
        right = params.speed * action[1] * robot.right_gain
        robot.advance, robot.turn = (left + right) / 2, (right - left) / TRACK
        robot.charge = max(robot.charge - (abs(left) + abs(right)) / 2 / params.battery, 0.0)

    @staticmethod
    def after_move(params, robot):
        distance = distance_to_target(robot)
        robot.progress, robot.distance = robot.distance - distance, distance
        robot.success = distance < ARRIVAL
        robot.terminated = robot.success or robot.charge == 0

    @staticmethod
    def observe(params, robot, scan, observation):
        for ray in range(RAYS):
            observation[ray] = scan.ranges[ray] / SIGHT
        dx, dy = robot.target_x - robot.x, robot.target_y - robot.y
        bearing = math.atan2(dy * robot.cos - dx * robot.sin, dx * robot.cos + dy * robot.sin)
        observation[RAYS], observation[RAYS + 1] = math.cos(bearing), math.sin(bearing)
        observation[RAYS + 2] = robot.charge

    @staticmethod
    def reward(params, robot, observation):
        return robot.progress / 100 + (1.0 if robot.success else 0.0)


def homing(observations):
    """A policy that heads for the target, and turns on the spot when something is in its way."""
    blocked = observations[:, 3 : RAYS - 3].min(axis=1) < 0.16
    left = observations[:, RAYS + 1]
    crowding = 0.02 / observations[:, :RAYS].clip(0.05) @ np.linspace(1, -1, RAYS)
    turn = np.where(blocked, 0.3, 0.3 * left + crowding)
    return np.stack([~blocked - turn, ~blocked + turn], axis=1)


if __name__ == "__main__":
    evaluate(homing, "Delivery-v0", "disturbance", episodes=100).show()
