"""A user's task in metres: a rectangular robot with many beams, among shapes of its own making."""

import math
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from gym_robust_nav import rng
from gym_robust_nav.geometry.capsules import EMPTY
from gym_robust_nav.maps import Map
from gym_robust_nav.tasks import Body, Rays, Task, setting

ROOM = Map((12, 8), start=(5, 4, 0.3))
MARK = (250, 0, 250)
POST, WALKER = (7.0, 2.5), (3.0, 5.5)
SQUARE = ((8.0, 5.0), (9.0, 5.0), (9.0, 6.0), (8.0, 6.0))


def put(world, slot, x, y, dx, dy, radius):
    block, length = world.variants.shapes.blocks[world.variant, slot // 8], math.hypot(dx, dy)
    ux, uy = (dx / length, dy / length) if length else (1.0, 0.0)
    for field, value in enumerate((x, y, ux, uy, length, radius, y + dy)):
        block[field, slot % 8] = value


@dataclass(frozen=True, kw_only=True)
class Scanner(Task):
    env_id = "Scanner-v0"
    has_wheels = True
    metres_per_unit = 1.0

    map: object = setting(ROOM, "The map.")
    beams: int = setting(64, "How many beams.", 1, 2048)
    fov: float = setting(1.5 * math.pi, "The angle that they span.", 0, 7)

    def body(self):
        return Body.rectangle(0.46, 0.42)

    def rays(self):
        return Rays(np.linspace(-self.fov / 2, self.fov / 2, self.beams), 5.0)

    def observation_space(self):
        return spaces.Box(0, 1, (self.beams + 1,))

    def action_space(self):
        return spaces.Box(-1, 1, (2,))

    def sensors(self):
        return range(self.beams)

    def room_for_shapes(self):
        return 8, 0

    def draw(self, canvas, world, robots):
        canvas.disc((11, 1), 0.2, MARK)

    @staticmethod
    def generate(params, world, key):
        put(world, 0, *WALKER, 0.0, 0.0, 0.25)
        put(world, 1, *POST, 0.0, 0.0, 0.2 + 0.2 * rng.uniform(key))
        put(world, 2, 2.0, 2.0, 3.0, 0.0, 0.1)
        for side in range(4):
            (x, y), (next_x, next_y) = SQUARE[side], SQUARE[(side + 1) % 4]
            put(world, 3 + side, x, y, next_x - x, next_y - y, 0.0)
        put(world, 7, EMPTY[0], EMPTY[1], 0.0, 0.0, 0.0)
        world.variants.shapes.counts[world.variant] = 7

    @staticmethod
    def animate(params, world, places, key):
        world.variants.shapes.blocks[world.variant, 0, 0, 0] += 0.1

    @staticmethod
    def steer(params, robot, action):
        robot.advance, robot.turn = 0.1 * action[0] * robot.left_gain, 0.2 * action[1]

    @staticmethod
    def observe(params, robot, scan, observation):
        for beam in range(params.beams):
            observation[beam] = scan.ranges[beam] / 5
        observation[params.beams] = 0.5

    @staticmethod
    def reward(params, robot, observation):
        return robot.advance
